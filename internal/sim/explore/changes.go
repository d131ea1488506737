package explore

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// crowd is the number of pods from which deleting one is likelier than creating
// one. A probe's cost grows with its square, and few faults need more.
const crowd = 5

func nodeNames() []string { return []string{"a", "b", "c", "d"} }

// changeMoves are the changes that every cluster can undergo.
func (g *generator) changeMoves() []sim.Move {
	return []sim.Move{
		{Name: "delete a pod", Weight: 5, Make: deletePod},
		{Name: "replace a pod", Weight: 3, Make: replacePod},
		{Name: "create a node", Weight: 4, Make: g.createNode},
		{Name: "delete a node", Weight: 3, Make: deleteNode},
		{Name: "replace a node", Weight: 3, Make: g.replaceNode},
		{Name: "readdress a node", Weight: 2, Make: g.readdressNode},
		{Name: "register a node anew", Weight: 2, Make: registerAnew},
		{Name: "create an object again", Weight: 3, Make: g.createAgain},
		{Name: "repeat a CNI call", Weight: 2, Make: g.repeatCall},
		{Name: "reboot", Weight: 2, Make: reboot},
		{Name: "advance", Weight: 3, Make: advance},
	}
}

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func createPod(g sim.Gen) []string {
	pod, node := g.FreePod(), g.Node()
	if pod == "" || node == "" || len(g.World.Pods()) >= crowd {
		return nil
	}
	// A node with no pod shows nothing.
	if slices.ContainsFunc(g.World.Pods(), func(p *sim.Pod) bool { return p.Node == node }) {
		node = g.Node()
	}
	return step("create: pod/%s, node: %s", pod, node)
}

// livePod returns a pod that goes as soon as it is deleted, or nil.
func livePod(g sim.Gen) *sim.Pod {
	if pod := sim.Pick(g, g.World.Pods()...); pod != nil && len(pod.Object.Finalizers) == 0 {
		return pod
	}
	return nil
}

func deletePod(g sim.Gen) []string {
	pod := livePod(g)
	if pod == nil || len(g.World.Pods()) <= g.Rand.IntN(crowd-1) {
		return nil
	}
	return step("delete: pod/%s", pod.Name)
}

func replacePod(g sim.Gen) []string {
	pod, node := livePod(g), g.Node()
	if pod == nil || node == "" {
		return nil
	}
	return oneOrTwo(g, "delete: pod/"+pod.Name, fmt.Sprintf("create: pod/%s, node: %s", pod.Name, node))
}

// oneOrTwo takes two steps in turn, or faster than anything can follow.
func oneOrTwo(g sim.Gen, first, second string) []string {
	if g.Rand.IntN(3) == 0 {
		return step("together: [{%s}, {%s}]", first, second)
	}
	return []string{first, second}
}

// liveNode returns a node that goes as soon as it is deleted, or nil.
func liveNode(g sim.Gen) sim.Node {
	if node := g.World.Node(g.Node()); node != nil && len(node.Object().Finalizers) == 0 {
		return node
	}
	return nil
}

func freeNodeName(g sim.Gen) string {
	return sim.Pick(g, slices.DeleteFunc(nodeNames(), func(name string) bool { return g.World.Get(seam.KindNode, name) != nil })...)
}

// populated mostly follows the creation of a node with that of a pod on it.
func populated(g sim.Gen, node string, steps []string) []string {
	if pod := g.FreePod(); pod != "" && len(g.World.Pods()) <= crowd && g.Rand.IntN(3) > 0 {
		return append(steps, step("create: pod/%s, node: %s", pod, node)...)
	}
	return steps
}

func (g *generator) createNode(sim.Gen) []string {
	name := freeNodeName(g.Gen)
	if name == "" {
		return nil
	}
	create := "create: node/" + name
	if g.World.Node(name) == nil && g.chance(60) {
		create += g.someOf(sim.Pick(g.Gen, g.ledger.addresses...), nil)
	}
	return populated(g.Gen, name, []string{create})
}

func deleteNode(g sim.Gen) []string {
	node := liveNode(g)
	if node == nil || len(g.World.List(seam.KindNode)) <= 1+g.Rand.IntN(2) {
		return nil
	}
	return step("delete: node/%s%s", node.Name(), sim.Pick(g, "", "", "", ", keepMachine: true"))
}

// replaceNode brings a new machine, with the old one's name or addresses or both.
func (g *generator) replaceNode(sim.Gen) []string {
	old := liveNode(g.Gen)
	if old == nil {
		return nil
	}
	name := freeNodeName(g.Gen)
	if name == "" || g.World.Node(name) != nil || g.chance(50) {
		name = old.Name()
	}
	create := "create: node/" + name
	if g.chance(75) {
		create += g.someOf(old.Machine().Addresses(), old)
	}
	return populated(g.Gen, name, oneOrTwo(g.Gen, "delete: node/"+old.Name(), create))
}

func registerAnew(g sim.Gen) []string {
	node := liveNode(g)
	if node == nil {
		return nil
	}
	ref := "node/" + node.Name()
	return populated(g, node.Name(), oneOrTwo(g, "delete: "+ref+", keepMachine: true", "create: "+ref))
}

func (g *generator) readdressNode(sim.Gen) []string {
	node := g.Node()
	addresses := sim.Pick(g.Gen, g.ledger.addresses...)
	if g.chance(40) {
		// No node of a run gets these by default.
		n := byte(g.between(201, 202))
		addresses = kernel.Addresses{
			IP: netip.AddrFrom4([4]byte{198, 18, 0, n}), RouterIP: netip.AddrFrom4([4]byte{198, 19, 0, n}),
			IPv6: netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 15: n}),
		}
	}
	fields := g.someOf(addresses, nil)
	if node == "" || fields == "" {
		return nil
	}
	return step("update: node/%s%s", node, fields)
}

// someOf returns all of the addresses or one, as fields of a step. It leaves out
// those of any machine but the one that is leaving: no control plane could serve
// two machines with one address.
func (g *generator) someOf(a kernel.Addresses, leaving sim.Node) string {
	var fields strings.Builder
	only := g.Rand.IntN(5)
	for i, addr := range []netip.Addr{a.IP, a.IPv6, a.RouterIP} {
		taken := slices.ContainsFunc(g.World.Nodes(), func(n sim.Node) bool {
			has := n.Machine().Addresses()
			return n != leaving && (addr == has.IP || addr == has.IPv6 || addr == has.RouterIP)
		})
		if addr.IsValid() && !taken && (only == i || only > 2) {
			fmt.Fprintf(&fields, ", %s: %q", [...]string{"ip", "ipv6", "routerIP"}[i], addr)
		}
	}
	return fields.String()
}

// createAgain repeats an earlier create of any kind but node, after a delete if
// the object is still there. The name and the fields return under a new UID.
func (g *generator) createAgain(sim.Gen) []string {
	create := sim.Pick(g.Gen, g.ledger.creates...)
	if create == nil {
		return nil
	}
	ref := subjectOf(create)
	kind := classOf(ref)
	if kind == seam.KindPod {
		if node := g.World.Get(seam.KindNode, create.Get("node").Text); node == nil || node.Terminating {
			return nil
		}
	}
	switch o := g.World.Get(kind, nameOf(ref)); {
	case o == nil && (kind != seam.KindPod || len(g.World.Pods()) <= crowd):
		return []string{inside(create)}
	case o == nil || len(o.Finalizers) > 0:
		return nil
	}
	return oneOrTwo(g.Gen, "delete: "+ref, inside(create))
}

func (g *generator) repeatCall(sim.Gen) []string {
	create := sim.Pick(g.Gen, g.ledger.creates...)
	if create == nil || classOf(subjectOf(create)) != seam.KindPod {
		return nil
	}
	call := "DEL, sandbox: previous"
	if pod := g.World.Pod(nameOf(subjectOf(create))); pod != nil && (strings.HasSuffix(pod.Sandbox, ".1") || g.chance(30)) {
		call = sim.Pick(g.Gen, "ADD", "ADD", "CHECK", "DEL")
	}
	return step("cni: %s, command: %s", subjectOf(create), call)
}

func reboot(g sim.Gen) []string {
	node := sim.Pick(g, g.World.Nodes()...)
	if node == nil {
		return nil
	}
	return step("reboot: node/%s", node.Name())
}

// advance goes past a retry, past every retry, past one sweep or past two.
func advance(g sim.Gen) []string {
	return step("advance: %s", sim.Pick(g, "1s", "1s", "1m", "1m", "5m", "5m", "6m", "11m"))
}
