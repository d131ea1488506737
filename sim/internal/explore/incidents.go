package explore

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// podIncidents are the ways, besides a delete, in which a pod loses its sandbox.
func (g *generator) podIncidents() []sim.Move {
	return []sim.Move{
		{Name: "finish a pod", Weight: 2, Make: g.finishPod},
		{Name: "kill a sandbox", Weight: 2, Make: func(sim.Gen) []string { return g.coreStep("kill", g.runningPod()) }},
		{Name: "delete what is left over", Weight: 2, Make: deleteLeftover},
	}
}

// linkIncidents are what can befall a node's uplink, besides a cut.
func (g *generator) linkIncidents() []sim.Move {
	return []sim.Move{
		{Name: "flap an uplink", Weight: 1, Make: func(sim.Gen) []string { return g.coreStep("flap", ref.Node(g.Node())) }},
		{Name: "change MTUs", Weight: 1, Make: g.changeMTUs},
		{Name: "send from or to a node", Weight: 1, Make: g.sendWithNode},
	}
}

// coreStep returns no step if the subject has no name, or if a system has taken the verb.
func (g *generator) coreStep(verb string, subject ref.Ref) []string {
	if _, taken := g.scenario.Language.Verbs[verb]; taken || subject.Name == "" {
		return nil
	}
	return step("%s: %s", verb, subject)
}

// nodesHave reports whether nodes have a part of the core's, which a system's own field may hide.
func nodesHave[Part any](g *generator) bool {
	return slices.Contains(g.scenario.Language.Kinds[seam.KindNode].Spec, reflect.TypeFor[Part]())
}

// runningPod has no name if no pod runs.
func (g *generator) runningPod() ref.Ref {
	if pod := sim.Pick(g.Gen, g.World.Pods()...); pod != nil && pod.Running {
		return ref.Pod(pod.Name)
	}
	return ref.Ref{}
}

// finishPod mostly follows it with a pod that may get the address.
func (g *generator) finishPod(sim.Gen) []string {
	pod := g.runningPod()
	steps := g.coreStep("finish", pod)
	if steps == nil || g.World.Get(seam.KindNode, g.World.Pod(pod.Name).Node) == nil {
		return steps
	}
	return g.withPod(g.World.Pod(pod.Name).Node, steps)
}

// deleteLeftover deletes a pod for which nothing runs, or a node that has no machine.
func deleteLeftover(g sim.Gen) []string {
	var left []string
	for _, o := range g.World.List(seam.KindPod) {
		if g.World.Pod(o.Name) == nil {
			left = append(left, o.Ref()+sim.Pick(g, "", ", force: true"))
		}
	}
	for _, o := range g.World.List(seam.KindNode) {
		if g.World.Node(o.Name) == nil {
			left = append(left, o.Ref())
		}
	}
	if len(left) == 0 {
		return nil
	}
	return step("delete: %s", sim.Pick(g, left...))
}

// changeMTUs gives one node, or all, another MTU. The least leaves room for IPv6 in a tunnel.
func (g *generator) changeMTUs(sim.Gen) []string {
	mtu, one := sim.Pick(g.Gen, 1400, 1400, 1440, 1500, 3000), g.Node()
	if one == "" || !nodesHave[seam.NodeLink](g) {
		return nil
	}
	if g.chance(50) {
		return step("update: node/%s, mtu: %d", one, mtu)
	}
	var all []string
	for _, o := range g.World.List(seam.KindNode) {
		all = append(all, fmt.Sprintf("{update: %s, mtu: %d}", o.Ref(), mtu))
	}
	return step("together: [%s]", strings.Join(all, ", "))
}

func (g *generator) sendWithNode(sim.Gen) []string {
	ends := []ref.Ref{ref.Node(g.Node()), sim.Pick(g.Gen, g.runningPod(), g.runningPod(), ref.Node(g.Node()))}
	if ends[0].Name == "" || ends[1].Name == "" || ends[0] == ends[1] {
		return nil
	}
	from := g.Rand.IntN(2)
	return step("send: %s, to: %s, protocol: %s, reply: true", ends[from], ends[1-from], sim.Pick(g.Gen, "udp", "tcp", "icmp"))
}

// looseNodes reports whether every system copes when a machine and its node object part.
func (g *generator) looseNodes() bool {
	return !slices.ContainsFunc(g.scenario.Language.Systems, func(s sim.System) bool {
		return !s.LooseNodes && (s.Agent != nil || s.Boot != nil || len(s.Invariants)+len(s.Moves) > 0)
	})
}

// keptMachine returns the options of a delete that keeps the machine, and now and then its pods.
func (g *generator) keptMachine() string {
	return fmt.Sprintf(", keepMachine: true, keepPods: %t", g.looseNodes() && g.chance(60))
}

// renameNode has a machine register under a new name. Its old object mostly stays for now.
func (g *generator) renameNode(sim.Gen) []string {
	old, name := g.Node(), freeNodeName(g.Gen)
	if old == "" || name == "" || g.World.Node(name) != nil || !g.looseNodes() || g.scenario.Language.Kinds[seam.KindNode].HasField("machine") {
		return nil
	}
	create := step("create: node/%s, machine: node/%s", name, old)
	// An allocator gives each node object a range of its own.
	if g.isReal() {
		create[0] += g.freshRange()
	}
	steps := g.withPod(name, create)
	if g.chance(40) {
		steps = append(steps, "probe: cluster", "delete: node/"+old)
	}
	return steps
}

// rangeField now and then returns a range that the run has not used, as a field of a step.
func (g *generator) rangeField() string {
	cidr := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(g.between(201, 202)), 0}), 24)
	if !g.chance(20) || !nodesHave[seam.NodeRanges](g) || slices.Contains(g.history.ranges, cidr) {
		return ""
	}
	g.history.ranges = append(g.history.ranges, cidr)
	return ", podCIDR: " + cidr.String()
}

// freshRange returns a range that the run has not used, as a field of a step.
func (g *generator) freshRange() string {
	var cidr netip.Prefix
	for third := byte(211); !cidr.IsValid() || slices.Contains(g.history.ranges, cidr); third++ {
		cidr = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, third, 0}), 24)
	}
	g.history.ranges = append(g.history.ranges, cidr)
	return ", podCIDR: " + cidr.String()
}

// partition cuts a node from the underlay, from another node or from the API.
func (g *generator) partition() {
	node, other := g.Node(), g.Node()
	if node == "" {
		return
	}
	from := sim.Pick(g.Gen, "", ", from: api", ", from: api")
	if other != node && g.chance(40) {
		from = ", from: node/" + other
	}
	g.do("cut: node/%s%s", node, from)
	g.someTurns(1, 3)
	g.finishPattern(untilHeal, ref.Node(node))
}

// apiOutage stops the API while processes restart, time passes and machines change.
func (g *generator) apiOutage() {
	if g.chance(25) {
		g.do("restart: api")
		g.probe()
		return
	}
	g.probe()
	g.do("stop: api")
	if g.chance(50) {
		g.do("restart: %s", g.watcher())
	}
	g.someTurns(0, 2)
	if g.chance(30) {
		g.take(g.parse(g.advance(g.Gen)...)...)
	}
	g.probe()
	g.finishPattern(untilStart, ref.APIServer)
}
