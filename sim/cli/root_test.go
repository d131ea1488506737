package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
)

func TestOnlyAPodNetworkReplacesTheBuiltInSystems(t *testing.T) {
	for _, podNetwork := range []bool{false, true} {
		own := sim.System{Name: "own", PodNetwork: podNetwork, Bugs: []sim.Bug{{Name: "own-bug"}}}
		var out strings.Builder
		require.Zero(t, program{name: "mine", systems: []sim.System{own}}.execute([]string{"bugs"}, &out, &out), out.String())
		assert.Contains(t, out.String(), "own-bug")
		assert.Equal(t, !podNetwork, strings.Contains(out.String(), "nodeid-from-pod-events"))
	}
}
