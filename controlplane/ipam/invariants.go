package ipam

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

const operator = "operator"

func poolRef(name string) ref.Ref { return ref.Ref{Kind: ipam.KindPool, Name: name} }

// involving adds objects, which need not exist any more, to an error whose text does not name them.
func involving(err error, objects ...ref.Ref) error {
	involved := &sim.Involving{Err: err}
	for _, o := range objects {
		involved.Objects = append(involved.Objects, &seam.Object{Kind: o.Kind, Name: o.Name})
	}
	return involved
}

// findings holds the first bad grant of each kind. Grants are judged as they
// are written, because the block may be given back before the step ends.
type findings struct {
	twice, outside error
}

func uniqueBlocks(w sim.World) error  { return sim.State[findings](w).twice }
func grantedInPool(w sim.World) error { return sim.State[findings](w).outside }

func observe(w sim.World, _ string, e seam.Event) {
	switch o := e.Latest(); o.Kind {
	case seam.KindPod:
		sim.State[barred](w).podChanged(w, e)
		if len(*sim.State[vacated](w)) > 0 {
			sim.State[refusals](w).changed(ref.Node(seam.Spec[seam.PodSpec](o).Node))
		}
	case ipam.KindPool:
		sim.State[acceptedCIDRs](w).Set(o.Name, accepted(e.New).cidrs())
		sim.State[refusals](w).changed(kit.Ref(o))
	case seam.KindNode:
		if e.Old == nil {
			sim.State[unusedRanges](w).note(w, o)
		}
		if losesBlock(e) {
			sim.State[checkedPods](w).blockLost = true
			sim.State[refusals](w).changed(kit.Ref(o))
		}
		if e.New == nil {
			vacate(w, e.Old)
		} else {
			sim.State[barred](w).nodeChanged(e.New)
			judgeGrants(w, e)
		}
	}
}

func judgeGrants(w sim.World, e seam.Event) {
	found, before := sim.State[findings](w), seam.Status[ipam.NodeStatus](e.Old).Blocks
	for g := range grantsOf(e.New) {
		if before.Has(g.pool, g.block) {
			continue
		}
		if found.twice == nil {
			found.twice = cmp.Or(heldElsewhere(w, g), takenFromSurvivor(w, g))
		}
		if found.outside == nil && w.Informed(operator, ipam.KindPool) && !givenBack(w, e.New, g) {
			found.outside = outsidePool(w, g)
		}
	}
}

func heldElsewhere(w sim.World, g grant) error {
	for other := range grantsOf(w.List(seam.KindNode)...) {
		if other != g && other.block.Overlaps(g.block) {
			return kit.Errorf("%s was granted %s of %s, while %s holds %s of %s",
				ref.Node(g.node), g.block, poolRef(g.pool), ref.Node(other.node), other.block, poolRef(other.pool))
		}
	}
	return nil
}

// outsidePool lets the accepted version serve after a refusal, even one whose
// cause has just gone: the operator may not have heard of that.
func outsidePool(w sim.World, g grant) error {
	pool := w.Get(ipam.KindPool, g.pool)
	if seam.Status[ipam.PoolStatus](pool).Reason != "" && accepted(pool).covers(g.block) {
		return nil
	}
	if spec, err := seam.Spec[ipam.PoolSpec](pool).Parse(); err == nil && version(spec).covers(g.block) {
		return nil
	}
	return kit.Errorf("%s was granted %s, which %s does not cover", ref.Node(g.node), g.block, poolRef(g.pool))
}

// checkedPods is what addressesInBlocks has already seen.
type checkedPods struct {
	// since is for sim.ChangedPods.
	since int
	// blockLost means that a node has lost a block since, which any of its pods may be in.
	blockLost bool
}

func losesBlock(e seam.Event) bool {
	kept := seam.Status[ipam.NodeStatus](e.New).Blocks
	for g := range grantsOf(e.Old) {
		if !kept.Has(g.pool, g.block) {
			return true
		}
	}
	return false
}

// addressesInBlocks finds the cause of a duplicate address before another node is granted the block.
func addressesInBlocks(w sim.World) error {
	checked := sim.State[checkedPods](w)
	names, now := sim.ChangedPods(w, checked.since)
	var pods []*sim.Pod
	for _, name := range names {
		pods = append(pods, w.Pod(name))
	}
	if checked.blockLost {
		pods = w.Pods()
	}
	judged := slices.DeleteFunc(slices.Clone(pods), func(pod *sim.Pod) bool { return pod != nil && awaitsItsBlock(w, pod) })
	if err := allInBlocks(w, judged); err != nil {
		return err
	}
	*checked = checkedPods{since: now, blockLost: len(judged) < len(pods)}
	return nil
}

// allInBlocks passes over a pod that is nil.
func allInBlocks(w sim.World, pods []*sim.Pod) error {
	for _, pod := range pods {
		if pod == nil || pod.Network != "" || !pod.Running {
			continue
		}
		pool := ipam.PoolOf(pod.Object)
		held := seam.Status[ipam.NodeStatus](w.Get(seam.KindNode, pod.Node)).Blocks[pool]
		for _, addr := range [2]netip.Addr{pod.IP, pod.IPv6} {
			if addr.IsValid() && !usableIn(held, addr) {
				return kit.Errorf("%s has %s, which is not a usable address of %s's blocks of %s: %v", ref.Pod(pod.Name), addr, ref.Node(pod.Node), poolRef(pool), held)
			}
		}
	}
	return nil
}

// noStrayRows holds every row of local_pods to a running pod with that address and link.
func noStrayRows(w sim.World) error {
	for _, node := range w.Nodes() {
		var owner string
		err := kit.EveryRow(node, datapath.LocalPods, "belongs to no running pod", func(key datapath.AddrKey, row datapath.LocalPod) bool {
			owner = vpcapi.PodOf(row.Link)
			pod := w.Pod(owner)
			return pod != nil && pod.Network == "" && pod.Node == node.Name() &&
				pod.Running && pod.Sandbox == row.Link && (pod.IP == key.IP || pod.IPv6 == key.IP)
		})
		if err != nil {
			return involving(err, ref.Node(node.Name()), ref.Pod(owner))
		}
	}
	return nil
}

// noSpareBlocks finds an empty block that its node could do without.
func noSpareBlocks(w sim.World) error {
	pods := clusterPods(w)
	for g := range grantsOf(w.List(seam.KindNode)...) {
		if residents(pods[g.node], g.block) > 0 {
			continue
		}
		v := serving(w, g.pool)
		u := usageOf(w.Get(seam.KindNode, g.node), pods[g.node], g.pool, v, blocks.FamilyOf(g.block.Addr()))
		if !v.covers(g.block) || u.free-blocks.Usable(g.block) >= headroom(pods[g.node], g.pool) {
			return kit.Errorf("%s keeps %s of %s, which is empty and not needed", ref.Node(g.node), g.block, poolRef(g.pool))
		}
	}
	return nil
}

// headroom is how many free addresses of the pool a node has reason to keep.
func headroom(pods []*sim.Pod, pool string) (n int) {
	if pool == ipam.DefaultPool {
		n = ipam.DefaultBuffer
	}
	for _, pod := range pods {
		if !pod.Running && ipam.PoolOf(pod.Object) == pool {
			n++
		}
	}
	return n
}
