package systems_test

import (
	"cmp"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// innerFamily is that of an injected packet's last IP layer, or 0 for a capture.
func innerFamily(step scenario.Step) (family int) {
	if layers := step.Value.Get("packet"); layers != nil {
		for _, layer := range layers.Items {
			if layer.Get("ipv4") != nil {
				family = 4
			} else if layer.Get("ipv6") != nil {
				family = 6
			}
		}
	}
	return family
}

// expectedDrops adds to each family the reasons that a scenario expects of a node.
func expectedDrops(sc *scenario.Scenario, drops map[int][]string) {
	flows := map[string]int{}
	for _, step := range sc.Steps {
		var family int
		var loss scenario.Loss
		switch action := step.Action.(type) {
		case *scenario.Inject:
			family, loss = innerFamily(step), action.Expect.Loss
		case *scenario.Send:
			family, loss = cmp.Or(action.Family, flows[action.Flow], 4), action.Expect.Loss
			if to, _ := netip.ParseAddr(string(action.To)); to.Is6() {
				family = 6
			}
			if action.Flow != "" {
				flows[action.Flow] = family
			}
		}
		// The underlay has a no_route of its own.
		if loss.At != kernel.Underlay {
			drops[family] = append(drops[family], loss.Dropped)
		}
	}
}

func TestEveryReasonHasAScenario(t *testing.T) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	all, err := registry.Load("../../../scenarios")
	require.NoError(t, err)
	drops := map[int][]string{}
	for _, sc := range all {
		expectedDrops(sc, drops)
	}
	// SNAT is for IPv4 alone.
	drops[6] = append(drops[6], "no_nat_flow", "snat_exhausted")
	require.NotEmpty(t, datapath.Reasons())
	for _, reason := range datapath.Reasons() {
		for _, family := range []int{4, 6} {
			assert.True(t, slices.Contains(drops[family], reason), "no scenario drops an IPv%d packet as %s", family, reason)
		}
	}
}
