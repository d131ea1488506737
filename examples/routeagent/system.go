package routeagent

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// System describes the network to netchurn.
func System() sim.System {
	return sim.System{
		Name:       "routeagent",
		PodNetwork: true,
		Kinds:      []sim.Kind{{Name: seam.KindNode, Spec: reflect.TypeFor[NodeSpec](), Admit: grantCIDR}},
		Agent:      func(p seam.Process, _ sim.World) { Start(p) },
		Invariants: []sim.Invariant{{Name: "no-leaks", When: sim.Converged, Check: noStaleRoutes}},
		Moves:      []sim.Move{{Name: "scale a node down and another up", Weight: 3, Make: replaceNode}},
		Bugs:       []sim.Bug{{Name: BugTrustsDelete, Description: "A deleted node's route goes, whoever has its CIDR now"}},
	}
}

func granted(w sim.World, cidr netip.Prefix) bool {
	return slices.ContainsFunc(w.List(seam.KindNode), func(node *seam.Object) bool { return podCIDR(node) == cidr })
}

// grantCIDR stands in for the controller manager, which gives a deleted node's
// CIDR to a later node.
func grantCIDR(w sim.World, node *seam.Object) *seam.Object {
	for n := 0; n < 256 && !podCIDR(node).IsValid(); n++ {
		if cidr := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(n), 0}), 24); !granted(w, cidr) {
			node = seam.WithSpec(node, NodeSpec{cidr})
		}
	}
	return node
}

// noStaleRoutes adds to what netchurn checks unasked, such as that every pod
// reaches every other.
func noStaleRoutes(w sim.World) error {
	for _, node := range w.Nodes() {
		rows, err := kernel.Routes.On(node).List()
		if err != nil {
			return err
		}
		for _, row := range rows {
			if row.Value.Link == kernel.Uplink && !granted(w, row.Key.To) {
				return &sim.AtRow{Node: node.Name(), Table: "routes", Key: row.Key.String(), Problem: "is no node's CIDR"}
			}
		}
	}
	return nil
}

// replaceNode adds to the explorer's own moves what an autoscaler does all day.
// The explorer brings the holds, crashes and restarts around it.
func replaceNode(g sim.Gen) []string {
	old, fresh, pod := g.Node(), sim.Pick(g, "x", "y", "z"), g.FreePod()
	if old == "" || pod == "" || g.World.Node(fresh) != nil {
		return nil
	}
	return []string{"delete: node/" + old, "create: node/" + fresh, "create: pod/" + pod + ", node: " + fresh}
}
