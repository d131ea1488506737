package runner_test

import (
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/enginetest"
)

func TestEachInvariantFires(t *testing.T) {
	for name, c := range map[string]struct{ steps, bug, want string }{
		"unique-address": {steps: "- {create: pod/three, node: a, ip: 10.0.0.2}", want: "both have 10.0.0.2"},
		"tenant-isolation": {
			steps: "- {create: pod/three, node: a, ip: 10.0.0.3, network: red}\n- {send: pod/one, to: pod/three}",
			want:  "from pod/one, in the cluster network, reached pod/three, in red",
		},
		"undisturbed":         {steps: "- probe: cluster\n- advance: 5m\n- hold: agent/a\n- probe: cluster", bug: "prunes", want: "worked at line 6"},
		"reachable":           {steps: "- advance: 5m\n- probe: cluster", bug: "prunes", want: "pod/two -> pod/one"},
		"reachable, not run":  {steps: "- {create: pod/three, node: a}", want: "pod/three is Pending (NoAddress), with no excuse"},
		"reachable, tampered": {steps: "- probe: cluster\n- {tamper: node/a, table: routes, clear: true}\n- probe: cluster", want: "pod/one -> pod/two"},
		"no-leaks":            {steps: "- delete: pod/two", bug: "stuck", want: "links[two.1] outlives its pod"},
		"quiet":               {bug: "rewrites", want: "agent/a put routes[0 10.0.0.1/32]"},
		"livelock":            {steps: "- create: note/spin", want: "agent/a is still at work"},
		"panic":               {steps: "- create: note/panic", want: "agent/a panicked: a note"},
	} {
		t.Run(name, func(t *testing.T) {
			symptom, _, _ := strings.Cut(name, ",")
			failure := enginetest.Fails(t, parse(t, c.steps), symptom, c.bug)
			assert.Contains(t, failure.Error(), c.want)
		})
	}
}

func TestPluginCheckJudgesOnlyAnUntouchedPod(t *testing.T) {
	const check = "- {cni: pod/one, command: CHECK, expect: any}\n"
	failure := enginetest.Fails(t, parse(t, check+"version: 2"), "plugin-check", "fussy")
	assert.ErrorContains(t, failure, "CHECK fails: one.1 will not do")
	for _, steps := range []string{
		check + "version: 1",
		check + "version: 2\nallow: [plugin-check]",
		"- {cni: pod/one, command: CHECK, expect: error}\nversion: 2",
		"- stop: operator\n" + check + "version: 2",
		"- {update: pod/one, network: red}\n" + check + "version: 2",
		"- together: [{create: note/x}, " + check[2:] + "  ]\nversion: 2",
	} {
		enginetest.Passes(t, parse(t, steps), "fussy")
	}
	enginetest.Passes(t, parse(t, "- {fail: cni/one, read: table/links}\n"+check+"version: 2"))
}

func TestAllowWaivesAnInvariant(t *testing.T) {
	enginetest.Passes(t, parse(t, "allow: [quiet]"), "rewrites")
}

// A program that steals a packet leaves no trace of a drop.
func TestExplainedFateFires(t *testing.T) {
	live := enginetest.Start(t, parse(t, ""))
	thief, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.SchedCLS, License: "Dual BSD/GPL",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, int32(netlink.TC_ACT_STOLEN)), asm.Return()},
	})
	require.NoError(t, err)
	defer thief.Close()
	m := live.Node("a").Machine()
	link, _ := m.Interface("one.1")
	require.NoError(t, m.Netlink().FilterReplace(&netlink.BpfFilter{Fd: thief.FD(), DirectAction: true, FilterAttrs: netlink.FilterAttrs{
		LinkIndex: link.Index, Parent: netlink.HANDLE_MIN_INGRESS, Handle: 1, Priority: 1, Protocol: unix.ETH_P_ALL,
	}}))
	live.Lab.Prober.Limit /= 100
	require.False(t, live.Converge())
	failure := live.Result().Failure
	assert.Equal(t, "explained-fate", failure.Symptom)
	assert.Contains(t, failure.Error(), "neither delivered nor dropped")
}
