package console

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

func TestEachSideOfARealProcessHasACommand(t *testing.T) {
	run := enginetest.AgentsRun(t, 1)
	var out strings.Builder
	c := &console{world: &world.World{Scenario: run.Scenario, Trace: &trace.Recorder{Events: run.Events}}, out: &out}
	for command, want := range map[string]string{"log": "| I0101 line 0", "api": "asked to list node", "kernel": "put neighbors["} {
		out.Reset()
		require.NoError(t, c.do(command, "flannel/a"))
		assert.Contains(t, out.String(), want)
	}
	assert.ErrorContains(t, c.do("log", "flanel/a"), `did you mean "flannel/a"`)
}
