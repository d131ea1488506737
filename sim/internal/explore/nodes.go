package explore

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func nodeNames() []string { return []string{"a", "b", "c", "d"} }

func (g *generator) nodeMoves() []sim.Move {
	moves := append([]sim.Move{
		{Name: "create a node", Weight: 4, Make: g.createNode},
		{Name: "delete a node", Weight: 3, Make: g.deleteNode},
		{Name: "replace a node", Weight: 3, Make: g.replaceNode},
		{Name: "readdress a node", Weight: 3, Make: g.readdressNode},
		{Name: "register a node anew", Weight: 2, Make: g.registerAnew},
		{Name: "reboot", Weight: 2, Make: g.reboot},
		{Name: "rename a node", Weight: 2, Make: g.renameNode},
	}, g.linkIncidents()...)
	if g.isReal() {
		return append(moves, g.realMoves()...)
	}
	return moves
}

func (g *generator) reboot(sim.Gen) []string {
	node := sim.Pick(g.Gen, g.World.Nodes()...)
	if node == nil {
		return nil
	}
	// Real plugins keep their records on disk, and count on a DEL or a GC for each.
	if scenario.PluginsOf(g.scenario.Settings) != nil {
		return step("reboot: node/%s, del: true", node.Name())
	}
	return step("reboot: node/%s%s", node.Name(), sim.Pick(g.Gen, "", ", del: false"))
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

// withPod mostly follows the creation of a node with that of a pod on it.
func (g *generator) withPod(node string, steps []string) []string {
	if g.chance(65) {
		return append(steps, g.podOn(node)...)
	}
	return steps
}

func (g *generator) createNode(sim.Gen) []string {
	name := freeNodeName(g.Gen)
	if name == "" || g.isReal() && g.World.Node(name) == nil && len(g.World.Nodes()) >= mostRealNodes {
		return nil
	}
	create := "create: node/" + name
	// Real plugins leave pods with the addresses that they have.
	if g.World.Node(name) == nil || scenario.PluginsOf(g.scenario.Settings) == nil {
		create += g.rangeField()
	}
	if g.World.Node(name) == nil && g.chance(60) {
		create += g.addressFields(sim.Pick(g.Gen, g.history.addresses...), nil)
	}
	return g.withPod(name, []string{create})
}

func (g *generator) deleteNode(sim.Gen) []string {
	node := liveNode(g.Gen)
	if node == nil || len(g.World.List(seam.KindNode)) <= 1+g.Rand.IntN(2) {
		return nil
	}
	return step("delete: node/%s%s", node.Name(), sim.Pick(g.Gen, "", "", ", keepPods: false", g.keptMachine()))
}

func (g *generator) replaceNode(sim.Gen) []string { return g.replaceMachine(liveNode(g.Gen)) }

// replaceMachine brings a new machine, with the old one's name or addresses or both.
func (g *generator) replaceMachine(old sim.Node) []string {
	if old == nil || old.Object() == nil || len(old.Object().Finalizers) > 0 {
		return nil
	}
	name := freeNodeName(g.Gen)
	if name == "" || g.World.Node(name) != nil || g.chance(50) {
		name = old.Name()
	}
	create := "create: node/" + name + g.rangeField()
	if g.chance(75) {
		create += g.addressFields(old.Machine().Addresses(), old)
	}
	return g.withPod(name, oneOrTwo(g.Gen, "delete: node/"+old.Name()+sim.Pick(g.Gen, "", ", keepPods: false"), create))
}

func (g *generator) registerAnew(sim.Gen) []string {
	node := liveNode(g.Gen)
	if node == nil {
		return nil
	}
	name := ref.Node(node.Name()).String()
	return g.withPod(node.Name(), g.withRestarts(node.Name(), oneOrTwo(g.Gen, "delete: "+name+g.keptMachine(), "create: "+name)))
}

func (g *generator) readdressNode(sim.Gen) []string {
	node := g.Node()
	addresses := sim.Pick(g.Gen, g.history.addresses...)
	if g.chance(40) {
		// No node of a run gets these by default.
		n := byte(g.between(201, 202))
		addresses = kernel.Addresses{
			IP: netip.AddrFrom4([4]byte{198, 18, 0, n}), RouterIP: netip.AddrFrom4([4]byte{198, 19, 0, n}),
			IPv6: netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 15: n}),
		}
	}
	fields := g.addressFields(addresses, nil)
	if node == "" || fields == "" {
		return nil
	}
	return g.withRestarts(node, step("update: node/%s%s", node, fields))
}

// addressFields returns all of the addresses or one, as fields of a step. It leaves out
// those of any machine or node but the one that is leaving: no control plane could serve
// two machines with one address.
func (g *generator) addressFields(a kernel.Addresses, leaving sim.Node) string {
	var fields strings.Builder
	only := g.Rand.IntN(5)
	for i, addr := range []netip.Addr{a.IP, a.IPv6, a.RouterIP} {
		taken := slices.ContainsFunc(g.World.Nodes(), func(n sim.Node) bool {
			has := n.Machine().Addresses()
			return n != leaving && (addr == has.IP || addr == has.IPv6 || addr == has.RouterIP)
		})
		taken = taken || slices.ContainsFunc(g.World.List(seam.KindNode), func(o *seam.Object) bool {
			has := seam.Spec[seam.NodeSpec](o)
			return g.World.Node(o.Name) == nil && (addr == has.IP || addr == has.IPv6 || addr == has.RouterIP)
		})
		if addr.IsValid() && !taken && (only == i || only > 2) {
			fmt.Fprintf(&fields, ", %s: %q", [...]string{"ip", "ipv6", "routerIP"}[i], addr)
		}
	}
	return fields.String()
}
