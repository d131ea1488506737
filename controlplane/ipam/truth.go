package ipam

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// This file works out from the API objects alone what the pools can give. It
// shares no logic with the allocator that it judges, only the container blocks.Index.

// grant is a block on a node's object.
type grant struct {
	node, pool string
	block      netip.Prefix
}

func grantsOf(nodes ...*seam.Object) iter.Seq[grant] {
	return func(yield func(grant) bool) {
		for _, node := range nodes {
			held := seam.Status[ipam.NodeStatus](node).Blocks
			for _, pool := range held.Pools() {
				for _, block := range held[pool] {
					if !yield(grant{node: node.Name, pool: pool, block: block}) {
						return
					}
				}
			}
		}
	}
}

// version is a version of a pool's spec. The zero value serves nothing.
type version blocks.Pool

func (v version) cidrs() []netip.Prefix { return slices.Concat(v[0].CIDRs, v[1].CIDRs) }

func (v version) covers(block netip.Prefix) bool {
	return slices.ContainsFunc(v.cidrs(), func(cidr netip.Prefix) bool { return blocks.Covers(cidr, block) })
}

func (v version) overlaps(p netip.Prefix) bool { return slices.ContainsFunc(v.cidrs(), p.Overlaps) }

func (v version) wellFormed() bool {
	var seen []netip.Prefix
	for f, r := range v {
		width := [2]int{32, 128}[f]
		if r.MaskSize < 0 || r.MaskSize > width {
			return false
		}
		for _, c := range r.CIDRs {
			if c != c.Masked() || c.Addr().BitLen() != width || c.Addr().Is4In6() ||
				r.MaskSize < max(1, c.Bits()) || slices.ContainsFunc(seen, c.Overlaps) {
				return false
			}
			seen = append(seen, c)
		}
	}
	return true
}

// accepted is the version on record, which only history can tell.
func accepted(pool *seam.Object) version {
	parsed, err := seam.Status[ipam.PoolStatus](pool).Accepted.Parse()
	if err != nil {
		return version{}
	}
	return version(parsed)
}

// serving returns the version of a pool that should serve: its spec, unless
// there is cause to refuse that.
func serving(w sim.World, name string) version {
	if spec, cause := causeToRefuse(w, name); cause == (ref.Ref{}) {
		return spec
	}
	return accepted(w.Get(ipam.KindPool, name))
}

// acceptedCIDRs has the CIDRs of the accepted version of each pool.
type acceptedCIDRs struct{ blocks.Index }

// causeToRefuse returns a pool's spec, and an object that stands in its way, if any does.
// That is the pool itself if its spec is wrong, or if it does not exist.
func causeToRefuse(w sim.World, name string) (spec version, cause ref.Ref) {
	pool := w.Get(ipam.KindPool, name)
	parsed, err := seam.Spec[ipam.PoolSpec](pool).Parse()
	if spec = version(parsed); err != nil || !spec.wellFormed() {
		return spec, poolRef(name)
	}
	for f, before := range accepted(pool) {
		if before.MaskSize != 0 && spec[f].MaskSize != 0 && before.MaskSize != spec[f].MaskSize {
			return spec, poolRef(name)
		}
	}
	for _, other := range sim.State[acceptedCIDRs](w).Overlapping(spec.cidrs()...) {
		if other != name && slices.ContainsFunc(accepted(w.Get(ipam.KindPool, other)).cidrs(), spec.overlaps) {
			return spec, poolRef(other)
		}
	}
	for _, g := range heldGrants(w) {
		if g.pool != name && spec.overlaps(g.block) {
			return spec, ref.Node(g.node)
		}
	}
	return spec, ref.Ref{}
}

// hasFreeBlock reports whether some block of the range overlaps nothing that a node holds.
func hasFreeBlock(w sim.World, r blocks.Range) bool {
	var held []netip.Prefix
	for _, g := range heldGrants(w) {
		held = append(held, g.block)
	}
	return slices.ContainsFunc(r.CIDRs, func(cidr netip.Prefix) bool { return roomIn(cidr, r.MaskSize, held) })
}

func roomIn(p netip.Prefix, maskSize int, held []netip.Prefix) bool {
	held = slices.DeleteFunc(slices.Clone(held), func(block netip.Prefix) bool { return !block.Overlaps(p) })
	if len(held) == 0 {
		return true
	}
	if p.Bits() == maskSize || blocks.Covers(held[0], p) {
		return false
	}
	upper := p.Addr().AsSlice()
	upper[p.Bits()/8] |= 0x80 >> (p.Bits() % 8)
	addr, _ := netip.AddrFromSlice(upper)
	return roomIn(netip.PrefixFrom(p.Addr(), p.Bits()+1), maskSize, held) || roomIn(netip.PrefixFrom(addr, p.Bits()+1), maskSize, held)
}

// usage is what one node has of one family of a pool, orphans aside.
type usage struct {
	blocks []netip.Prefix
	free   int
}

func usageOf(node *seam.Object, pods []*sim.Pod, pool string, v version, f blocks.Family) (u usage) {
	for g := range grantsOf(node) {
		if g.pool == pool && blocks.FamilyOf(g.block.Addr()) == f && v.covers(g.block) {
			u.blocks = append(u.blocks, g.block)
			u.free += blocks.Usable(g.block) - residents(pods, g.block)
		}
	}
	return u
}

func residents(pods []*sim.Pod, block netip.Prefix) (n int) {
	for _, pod := range pods {
		if pod.Running && (block.Contains(pod.IP) || block.Contains(pod.IPv6)) {
			n++
		}
	}
	return n
}

// clusterPods returns the pods of the cluster network, by node.
func clusterPods(w sim.World) map[string][]*sim.Pod {
	byNode := map[string][]*sim.Pod{}
	for _, pod := range w.Pods() {
		if pod.Network == "" {
			byNode[pod.Node] = append(byNode[pod.Node], pod)
		}
	}
	return byNode
}
