package ipam

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// vacated holds the blocks of deleted nodes, while pods of those nodes list addresses in them.
type vacated []grant

// leftBehind holds the blocks that pods lived in when their node was deleted.
type leftBehind []grant

// vacate notes the blocks of a node that has just been deleted.
func vacate(w sim.World, node *seam.Object) {
	v, left := sim.State[vacated](w), sim.State[leftBehind](w)
	for g := range grantsOf(node) {
		if inhabited(w, g) {
			*v, *left = append(*v, g), append(*left, g)
		}
	}
}

// givenBack reports whether a node gets a block for the pods that outlived an earlier node of
// its name. They may have left it since the operator read them, so an orphan needs no pod.
func givenBack(w sim.World, node *seam.Object, g grant) bool {
	wasLeft := func(left grant) bool { return left.node == g.node && left.block.Overlaps(g.block) }
	return inhabited(w, g) ||
		seam.Status[ipam.NodeStatus](node).Orphans.Has(g.pool, g.block) && slices.ContainsFunc(*sim.State[leftBehind](w), wasLeft)
}

// vacatedGrants forgets the blocks that have emptied.
func vacatedGrants(w sim.World) []grant {
	v := sim.State[vacated](w)
	*v = slices.DeleteFunc(*v, func(g grant) bool { return !inhabited(w, g) })
	return *v
}

// inhabited reports whether a pod of the grant's node lists an address in its block.
func inhabited(w sim.World, g grant) bool {
	return slices.ContainsFunc(w.List(seam.KindPod), func(pod *seam.Object) bool {
		return seam.Spec[seam.PodSpec](pod).Node == g.node && slices.ContainsFunc(ipam.AddressesOf(pod), g.block.Contains)
	})
}

// heldGrants are the blocks that no other node can have: the nodes' own, and the vacated.
func heldGrants(w sim.World) []grant {
	return append(slices.Collect(grantsOf(w.List(seam.KindNode)...)), vacatedGrants(w)...)
}

// takenFromSurvivor finds a pod of a deleted node that still runs in a block which another node has just got.
func takenFromSurvivor(w sim.World, g grant) error {
	if len(vacatedGrants(w)) == 0 {
		return nil
	}
	for _, pod := range w.Pods() {
		if pod.Node != g.node && pod.Network == "" && slices.ContainsFunc([]netip.Addr{pod.IP, pod.IPv6}, g.block.Contains) {
			err := kit.Errorf("%s was granted %s, in which %s of %s still runs", ref.Node(g.node), g.block, ref.Pod(pod.Name), ref.Node(pod.Node))
			return involving(err, poolRef(ipam.PoolOf(pod.Object)), poolRef(g.pool))
		}
	}
	return nil
}

// awaitsItsBlock reports whether a pod has outlived its node object, and there is no new
// one that the operator has had the chance to serve.
func awaitsItsBlock(w sim.World, pod *sim.Pod) bool {
	node := w.Get(seam.KindNode, pod.Node)
	return node == nil || node.Created > pod.Object.Created && !w.CaughtUp(operator)
}
