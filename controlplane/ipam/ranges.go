package ipam

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// unusedRanges tells of each range that a node chose and the default pool could not give.
type unusedRanges []string

func (u *unusedRanges) note(w sim.World, node *seam.Object) {
	ranges := seam.Spec[seam.NodeRanges](node)
	for _, chosen := range []netip.Prefix{ranges.PodCIDR, ranges.PodCIDRv6} {
		if chosen.IsValid() && !serving(w, ipam.DefaultPool).covers(chosen) {
			*u = append(*u, fmt.Sprintf("%s chose %s, which is no part of %s", node.Ref(), chosen, poolRef(ipam.DefaultPool)))
		}
	}
}
