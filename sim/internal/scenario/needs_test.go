package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestFeaturesFollowFromTheSteps(t *testing.T) {
	const (
		vpc    = "{create: vpc/red, subnets: [10.1.0.0/24]}"
		app    = "{create: bpfapp/f, bytecode: 'builtin:portfilter', programs: [{name: filter_tc, type: tc}]}"
		update = "{update: bpfapp/f, programs: [{name: filter_tcx, type: tcx}]}"
	)
	for steps, want := range map[string][]string{
		app:                             nil,
		"[" + app + ", " + update + "]": {"tcx"},
		"[" + app + ", {update: bpfapp/f, namespace: other}]": nil,
		vpc:                         {"fib-table"},
		"{together: [" + vpc + "]}": {"fib-table"},
		"[" + vpc + ", {create: vpc/blue, subnets: [10.2.0.0/24]}, " + app + ", " + update + "]":                      {"fib-table", "tcx"},
		"{send: pod/web, to: internet, expect: {dropped: kernel/NO_SOCKET}}":                                          nil,
		"{send: pod/web, to: internet, expect: {dropped: kernel/TCP_MINTTL}}":                                         {"drop-reasons"},
		"{inject: node/a, packet: [{ipv4: {src: 192.0.2.1, dst: pod/web}}, udp], expect: {dropped: kernel/DUP_FRAG}}": {"drop-reasons"},
	} {
		read, err := registry(t).Read("s.yaml", []byte(prelude+steps))
		require.NoError(t, err)
		assert.Equal(t, want, read[0].Features(), steps)
	}
}

func TestAFeatureThatASystemMisspellsIsRefused(t *testing.T) {
	own := sim.System{Name: "own", Kinds: []sim.Kind{{Name: "tenant", Requires: func(*seam.Object) []string { return []string{"vrff"} }}}}
	r, err := scenario.NewRegistry(systems.Extend(systems.All(), []sim.System{own})...)
	require.NoError(t, err)
	_, err = r.Read("s.yaml", []byte(prelude+"{create: tenant/red}"))
	assert.ErrorContains(t, err, `s.yaml:4:12: its system says that tenant/red needs an unknown kernel feature "vrff" (did you mean "vrf"?)`)
}
