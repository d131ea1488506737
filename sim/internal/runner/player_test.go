package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

func TestASearchRepeatsThePacketsThatAChangeMayBearOn(t *testing.T) {
	testenv.Privileged(t)
	const each, small = 2 * 3, 2
	for change, want := range map[string]int{
		"create: note/x":   each,
		"restart: agent/a": 0,
		"advance: 5m":      0,
		"{create: pod/three, node: a, ip: 10.0.0.3}":                           small + 2*each,
		"{tamper: node/a, table: routes, put: {to: 10.0.0.0/24, link: one.1}}": each,
		"{cni: pod/one, command: ADD}":                                         each,
		"{update: node/a, mtu: 1600}":                                          each,
	} {
		sc := parse(t, "- probe: cluster\n- "+change+"\n- probe: cluster")
		p := runner.NewPlayer(sc.Capacity)
		run, err := p.Start(t.Context(), sc, nil, nil)
		require.NoError(t, err)
		for _, step := range sc.Steps {
			require.True(t, run.Step(step), "%s: %v", change, run.Result().Failure)
		}
		assert.Equal(t, each+want, run.Result().Packets, change)
		require.True(t, run.Converge())
		assert.GreaterOrEqual(t, run.Result().Packets, each+want+each, "the last probe sends everything")
		run.Close()
		require.NoError(t, p.Close())
	}
}
