package explore

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// probe adds a probe of the cluster, unless the last step was one or too many packets have been sent.
func (g *generator) probe() {
	g.markCut()
	if len(g.draft.steps) > g.probed && len(g.World.Pods()) > 0 && g.run.Result().Packets < 2*packetBudget {
		if !g.isReal() {
			g.sendToFormerAddress()
			g.checkAPod()
		}
		g.do("probe: cluster")
		g.probed = len(g.draft.steps)
	}
}

// checkAPod now and then asks the plugin what it thinks of a pod, for the invariant plugin-check.
func (g *generator) checkAPod() {
	if pod := sim.Pick(g.Gen, g.World.Pods()...); pod.Running && g.chance(20) && scenario.PluginsOf(g.scenario.Settings) == nil && g.World.Calm() {
		g.do("cni: pod/%s, command: CHECK", pod.Name)
	}
}

// hasPair reports whether a probe would cross between two nodes. Without that,
// most faults go unseen.
func (g *generator) hasPair() bool {
	return slices.ContainsFunc(g.World.Nodes(), func(node sim.Node) bool { return len(g.peersOf(node.Name())) > 0 })
}

// sendToFormerAddress sends from a node whose agent is behind to an address that a pod has given
// up. A probe never does, and only such a node may still have a route there.
func (g *generator) sendToFormerAddress() {
	var sends []string
	for _, pod := range g.World.Pods() {
		if !pod.Running || g.World.CaughtUp(ref.Agent(pod.Node).String()) {
			continue
		}
		for _, t := range g.history.podAddresses {
			inUse := slices.ContainsFunc(g.World.Pods(), func(other *sim.Pod) bool { return addressOf(other) == t })
			if !inUse && t.network == pod.Network && pod.IP.IsValid() == t.addr.Is4() {
				sends = append(sends, fmt.Sprintf("send: pod/%s, to: %q", pod.Name, t.addr))
			}
		}
	}
	if len(sends) > 0 {
		// The latest is the likeliest to be remembered.
		g.do("%s", sim.Pick(g.Gen, sends[len(sends)-1], sim.Pick(g.Gen, sends...)))
	}
}
