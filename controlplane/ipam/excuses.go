package ipam

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// noPool accepts a pod whose pool does not serve, or that names both a pool and a VPC.
func noPool(w sim.World, pod *sim.Pod) bool {
	if vpcapi.InVPC(pod.Object) {
		return seam.Spec[ipam.PodSpec](pod.Object).Pool != ""
	}
	return len(serving(w, ipam.PoolOf(pod.Object)).cidrs()) == 0
}

// noAddress accepts a pod for which neither its node nor its pool has an address.
func noAddress(w sim.World, pod *sim.Pod) bool {
	if vpcapi.InVPC(pod.Object) {
		return false
	}
	pool := ipam.PoolOf(pod.Object)
	v := serving(w, pool)
	node, neighbours := w.Get(seam.KindNode, pod.Node), clusterPods(w)[pod.Node]
	spec := seam.Spec[vpcapi.PodSpec](pod.Object)
	for f, wanted := range [2]netip.Addr{spec.IP, spec.IPv6} {
		u := usageOf(node, neighbours, pool, v, blocks.Family(f))
		if wanted.IsValid() && !available(wanted, u, neighbours) {
			return true
		}
		if v[f].MaskSize != 0 && u.free == 0 && !hasFreeBlock(w, v[f]) {
			return true
		}
	}
	return false
}

func available(addr netip.Addr, u usage, pods []*sim.Pod) bool {
	return residents(pods, netip.PrefixFrom(addr, addr.BitLen())) == 0 && usableIn(u.blocks, addr)
}

func usableIn(held []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(held, func(block netip.Prefix) bool {
		first, last := blocks.UsableRange(block)
		return !addr.Less(first) && !last.Less(addr)
	})
}
