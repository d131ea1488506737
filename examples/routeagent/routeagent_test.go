package routeagent_test

import (
	"net/netip"
	"testing"

	"example.com/routeagent"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/simtest"
)

var alone = simtest.Only(routeagent.System())

func TestScenarios(t *testing.T) {
	simtest.Run(t, "scenarios", alone)
}

func TestExplore(t *testing.T) {
	simtest.Explore(t, 100, alone)
}

func TestExplorerFindsTheBug(t *testing.T) {
	failure := simtest.Find(t, routeagent.BugTrustsDelete, 1000, alone)
	if failure.Steps > 8 {
		t.Errorf("it was shrunk to %d steps, and 8 are enough", failure.Steps)
	}
}

func TestNewNodeIsUnreachableUntilItsEventArrives(t *testing.T) {
	c := simtest.Start(t, "nodes: [a]", alone)
	c.Create("pod/web", seam.PodSpec{Node: "a"})
	c.Do("hold: agent/a, kinds: [node]")
	c.Create("node/b", routeagent.NodeSpec{PodCIDR: netip.MustParsePrefix("10.9.0.0/24")})
	c.Create("pod/db", seam.PodSpec{Node: "b"})
	if fate := c.Send("pod/web", "10.9.0.1"); fate.Reason != "no_route" {
		t.Errorf("want no_route, got %q at %s", fate.Reason, fate.Place)
	}
	c.Do("release: agent/a")
	if fate := c.Send("pod/web", "10.9.0.1"); !fate.Delivered {
		t.Errorf("dropped at %s: %s", fate.Place, fate.Reason)
	}
}
