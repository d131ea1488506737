package runner_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func parseVersion(t *testing.T, version int, steps string) *scenario.Scenario {
	return enginetest.Parse(t, []sim.System{toySystem()}, fmt.Sprintf(`
version: %d
cluster: {nodes: [a]}
steps:
- {create: pod/one, node: a, ip: 10.0.0.1}
- {create: pod/two, node: a, ip: 10.0.0.2}
%s`, version, steps))
}

// matches returns the first group of each match in the run's events, in their order.
func matches(events []trace.Event, pattern string) (found []string) {
	for _, e := range events {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(e.Text()); m != nil {
			found = append(found, m[1])
		}
	}
	return found
}

func TestCNICallsOfEachVersion(t *testing.T) {
	for steps, want := range map[string][2][]string{
		"- reboot: node/a":               {{"ADD two.2"}, {"DEL two.1", "ADD two.2"}},
		"- {reboot: node/a, del: true}":  {{"DEL two.1", "ADD two.2"}, {"DEL two.1", "ADD two.2"}},
		"- {reboot: node/a, del: false}": {{"ADD two.2"}, {"ADD two.2"}},
		"- kill: pod/two":                {{"DEL two.1", "ADD two.2"}, {"DEL two.1", "ADD two.2"}},
		"- finish: pod/two":              {{"DEL two.1"}, {"DEL two.1"}},
		"- {fail: cni/two, times: 2}\n- kill: pod/two": {
			{"DEL two.1", "DEL two.1", "DEL two.1", "ADD two.2"}, {"DEL two.1", "DEL two.1", "DEL two.1", "ADD two.2"},
		},
		"- {fail: cni/two, write: table/routes}\n- {reboot: node/a, del: false}": {
			{"ADD two.2", "ADD two.2"}, {"ADD two.2", "DEL two.2", "ADD two.3"},
		},
		"- {fail: cni/two, write: table/links, times: 2}\n- {reboot: node/a, del: false}": {
			{"ADD two.2", "ADD two.2", "ADD two.2"}, {"ADD two.2", "DEL two.2", "ADD two.3"},
		},
	} {
		for i, calls := range want {
			t.Run(fmt.Sprintf("%s in version %d", steps, i+1), func(t *testing.T) {
				run := enginetest.Passes(t, parseVersion(t, i+1, steps+"\n- advance: 5s"))
				served := slices.DeleteFunc(run.Events, func(e trace.Event) bool { return strings.Contains(e.Detail, "AgentDown") })
				assert.Equal(t, calls, matches(served, `return (\w+ two\.\d)`)[1:])
			})
		}
	}
}

// Each story holds in version 2 alone, and its last step is where version 1 differs.
func TestDefaultsOfVersion2(t *testing.T) {
	for name, steps := range map[string]string{
		"a deleted pod stays until its DEL, and is never pending": `
- stop: agent/a
- delete: pod/two
- {check: pod/two, status: {phase: Running}}`,
		"a deleted node's pods wait for collection": `
- {delete: node/a, keepMachine: true}
- advance: 39s
- create: node/a
- advance: 1m
- {check: pod/two, status: {phase: Running, sandbox: two.1}}`,
		"collection respects finalizers": `
- {update: pod/two, finalizers: [keep]}
- delete: node/a
- advance: 40s
- {check: pod/one, exists: false}
- {check: pod/two, status: {phase: Failed}}`,
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Passes(t, parseVersion(t, 2, steps))
			old := parseVersion(t, 1, steps)
			assert.Equal(t, old.Steps[len(old.Steps)-1].Value.Pos.Line, enginetest.Fails(t, old, result.SymptomCheck).Line)
		})
	}
}

func TestATerminatingObjectOfEachVersion(t *testing.T) {
	const steps = "- {create: note/n, finalizers: [keep]}\n- delete: note/n\n"
	const another = steps + "- {update: note/n, finalizers: [keep, late]}"
	assert.EqualValues(t, 1, enginetest.Start(t, parseVersion(t, 1, another)).Get("note", "n").Generation)
	assert.EqualValues(t, 2, enginetest.Start(t, parseVersion(t, 2, steps)).Get("note", "n").Generation)
	refused := enginetest.Execute(t, parseVersion(t, 2, another))
	assert.Equal(t, result.Error, refused.Outcome)
	assert.Contains(t, refused.Text(), "finalizer")
}

func TestWhereARelistPutsItsDeletes(t *testing.T) {
	const story = "- create: note/old\n- hold: agent/a\n- create: note/new\n- delete: note/old\n"
	const outage = "- create: note/old\n- stop: api\n- create: note/new\n- delete: note/old\n- start: api"
	first, last := []string{"old", "new"}, []string{"new", "old"}
	for steps, want := range map[string][2][]string{
		story + "- {release: agent/a, as: relist}":                 {last, first},
		story + "- {release: agent/a, as: relist, deletes: first}": {first, first},
		story + "- {release: agent/a, as: relist, deletes: last}":  {last, last},
		outage: {last, first},
	} {
		for i, order := range want {
			run := enginetest.Passes(t, parseVersion(t, i+1, steps))
			assert.Equal(t, order, matches(run.Events, `saw (\w+)`)[1:], "version %d: %s", i+1, steps)
		}
	}
}

func TestIncidents(t *testing.T) {
	for name, steps := range map[string]string{
		"the grace begins when the kubelet hears of it": `
- {cut: node/a, from: api}
- {delete: pod/two, grace: 30s}
- advance: 1m
- heal: node/a
- advance: 29s
- {send: pod/one, to: pod/two}
- advance: 1s
- {check: pod/two, exists: false}`,
		"a second delete shortens the grace, and cannot lengthen it": `
- {delete: pod/two, grace: 1h}
- {delete: pod/two, grace: 10s}
- {delete: pod/two, grace: 2h}
- advance: 10s
- {check: pod/two, exists: false}`,
		"a kubelet without the API hears of no shorter grace": `
- {delete: pod/two, grace: 1h}
- stop: api
- {delete: pod/two, grace: 1s}
- advance: 1m
- {send: pod/one, to: pod/two}
- start: api
- advance: 1s
- {check: pod/two, exists: false}`,
		"a forced delete does not wait for DEL": `
- stop: agent/a
- {delete: pod/two, force: true}
- {check: pod/two, exists: false}
- {check: node/a, table: links, has: {name: two.1}}`,
		"a pod finishes once its DEL has succeeded, and no reboot brings it back": `
- {fail: cni/two}
- finish: pod/two
- {check: pod/two, status: {phase: Running}}
- advance: 1s
- reboot: node/a
- {check: pod/two, status: {phase: Succeeded, ip: 10.0.0.2}}
- {check: node/a, table: links, rows: [{name: one.2}]}`,
		"a kubelet without the API replaces a dead sandbox, and reports that later": `
- stop: api
- kill: pod/two
- {check: node/a, table: links, has: {name: two.2}}
- {check: pod/two, status: {sandbox: two.1}}
- start: api
- {check: pod/two, status: {sandbox: two.2}}`,
		"collection waits for the API": `
- delete: node/a
- stop: api
- advance: 1m
- {check: pod/two, exists: true}
- start: api
- {check: pod/two, exists: false}`,
		"a read fails, and is tried again": `
- {fail: agent/a, read: api/note}
- create: note/touch
- {check: agent/a, logged: timed out}`,
	} {
		t.Run(name, func(t *testing.T) { enginetest.Passes(t, parseVersion(t, 2, steps)) })
	}
}

func TestCallsFailWhileTheAPIIsOutOfReach(t *testing.T) {
	var got []error
	caller := sim.System{Name: "caller", Agent: func(p seam.Process, _ sim.World) {
		p.Sweep("call", func() error {
			_, get := p.Client().Get(seam.KindNode, "a")
			_, list := p.Client().List(seam.KindNode, nil)
			_, write := seam.Mutate(p.Client(), seam.KindNode, "a", func(o *seam.Object) *seam.Object { return o })
			got = []error{get, list, write}
			return nil
		})
	}}
	for begin, end := range map[string]string{"stop: api": "start: api", "cut: node/a, from: api": "heal: node/a"} {
		live := enginetest.Start(t, enginetest.Parse(t, []sim.System{plain.System(), caller}, "{cluster: {nodes: [a]}, steps: []}"))
		live.Do(begin, "advance: 5m")
		require.Len(t, got, 3)
		for _, err := range got {
			require.ErrorIs(t, err, seam.ErrTimeout, begin)
		}
		live.Do(end, "advance: 5m")
		assert.Equal(t, make([]error, 3), got, end)
	}
}

func TestNodesSendAndReceive(t *testing.T) {
	enginetest.Passes(t, enginetest.Parse(t, []sim.System{plain.System()}, `
cluster: {nodes: [a, b]}
steps:
- {create: pod/web, node: a}
- {send: node/a, to: pod/web, reply: true}
- {send: node/b, to: pod/web, protocol: tcp, reply: true, expect: {src: node/b}}
- {send: pod/web, to: node/b, family: 6, reply: true, expect: {delivered: node/b}}
- {send: internet, to: node/a, reply: true}`))
}

func TestExcusesOfIncidents(t *testing.T) {
	for steps, want := range map[string]string{
		"- {cut: node/a, from: node/b}\n- probe: cluster":                          "link-cut",
		"- {update: node/b, mtu: 1400}\n- probe: cluster":                          "mtu-mismatch",
		"- {cut: node/a, from: api}\n- {create: pod/x, node: a}\n- probe: cluster": "api-unreachable",
		"- {delete: node/b, keepMachine: true}\n- probe: cluster":                  "node-deleted",
	} {
		t.Run(want, func(t *testing.T) {
			run := enginetest.Passes(t, enginetest.Parse(t, enginetest.Systems(), `
version: 2
cluster: {nodes: [a, b], ipsec: true}
steps:
- {create: pod/web, node: a}
- {create: pod/db, node: b}
`+steps))
			assert.Contains(t, matches(run.Events, `excused.*(`+want+`)`), want)
		})
	}
}

func parsePlain(t *testing.T, steps string) *scenario.Scenario {
	return enginetest.Parse(t, enginetest.Systems(), `
version: 2
cluster: {nodes: [a, b], datapath: false}
steps:
- {create: pod/web, node: a}
- {create: pod/db, node: b}
`+steps)
}

func TestAnIncidentExcusesNoLossThatItCannotCause(t *testing.T) {
	const flap = "- {exec: node/a, command: [ip, route, add, 192.0.2.0/24, dev, uplink]}\n- flap: node/a\n"
	for steps, lost := range map[string]string{
		"- {delete: node/b, keepMachine: true}":                 "10.0.2.1",
		"- stop: api\n- kill: pod/web":                          "10.0.1.1",
		flap + "- delete: pod/db\n- {create: pod/new, node: a}": "10.0.1.2",
	} {
		sc := parsePlain(t, steps+"\n- {exec: node/a, command: [ip, route, replace, blackhole, "+lost+"]}\n- probe: cluster")
		assert.Equal(t, "probe cluster", enginetest.Fails(t, sc, "reachable").Title, steps)
	}
}

func TestAMachineKeepsItsChosenRange(t *testing.T) {
	enginetest.Passes(t, parsePlain(t, `
- {create: node/c, podCIDR: 10.5.0.0/24}
- {create: node/d, machine: node/c}
- {create: pod/far, node: d}
- {delete: node/d, keepMachine: true}
- kill: pod/far
- create: node/d
- {check: pod/far, status: {ip: 10.5.0.1, sandbox: far.2}}`))
}

func TestAnUplinkWithoutIPv6FlapsAndGainsPeers(t *testing.T) {
	enginetest.Start(t, parsePlain(t, `
- {exec: node/b, command: [sysctl, -w, net.ipv6.conf.uplink.disable_ipv6=1]}
- flap: node/b
- create: node/c
- {send: pod/web, to: pod/db, reply: true}
- {send: node/c, to: pod/db, reply: true}`))
}

func TestOnlyAPodThatRunsCanFinish(t *testing.T) {
	for steps, want := range map[string]string{
		"- together: [{create: pod/x, node: a}, finish: pod/x]": "pod/x has not started",
		"- stop: agent/a\n- finish: pod/web\n- finish: pod/web": "pod/web is finishing",
		"- finish: pod/web\n- kill: pod/web":                    "pod/web has finished",
	} {
		assert.Contains(t, enginetest.Execute(t, parsePlain(t, steps)).Text(), want)
	}
}
