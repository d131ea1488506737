package explore

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim"
)

// probe looks at the cluster, unless nothing has happened since it last did.
func (g *generator) probe() {
	if len(g.story.steps) > g.probed && len(g.World.Pods()) > 0 && g.run.Result().Packets < 2*packetBudget {
		g.haunt()
		g.do("probe: cluster")
		g.probed = len(g.story.steps)
	}
}

// hasPair reports whether a probe would cross between two nodes. Without that,
// most faults go unseen.
func (g *generator) hasPair() bool {
	return slices.ContainsFunc(g.World.Nodes(), func(node sim.Node) bool { return len(g.peersOf(node.Name())) > 0 })
}

// haunt sends to an address that a pod of the sender's network has given up. A
// probe never does, and only a node that is behind still has a way there.
func (g *generator) haunt() {
	var sends []string
	for _, pod := range g.World.Pods() {
		if !pod.Running || g.World.CaughtUp("agent/"+pod.Node) {
			continue
		}
		for _, ghost := range g.ledger.ghosts(pod.Network, g.World) {
			if pod.IP.IsValid() == ghost.Is4() {
				sends = append(sends, fmt.Sprintf("send: pod/%s, to: %q", pod.Name, ghost))
			}
		}
	}
	if len(sends) > 0 {
		// The latest is the likeliest to be remembered.
		g.do("%s", sim.Pick(g.Gen, sends[len(sends)-1], sim.Pick(g.Gen, sends...)))
	}
}
