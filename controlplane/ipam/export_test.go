package ipam

import (
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

var RightlyRefused, AddressesInBlocks = rightlyRefused, addressesInBlocks

func AllAddressesInBlocks(w sim.World) error { return allInBlocks(w, w.Pods()) }

// AllRightlyRefused compares every pool with every other, and uses no index to find a cause.
func AllRightlyRefused(w sim.World) error {
	pools := w.List(ipam.KindPool)
	for _, pool := range pools {
		spec, cause := causeToRefuse(w, pool.Name)
		rightly := cause == kit.Ref(pool) || slices.ContainsFunc(pools, func(other *seam.Object) bool {
			return other != pool && slices.ContainsFunc(accepted(other).cidrs(), spec.overlaps)
		})
		for g := range grantsOf(w.List(seam.KindNode)...) {
			rightly = rightly || g.pool != pool.Name && spec.overlaps(g.block)
		}
		if status := seam.Status[ipam.PoolStatus](pool); !status.Ready && !rightly && w.CaughtUp(operator) {
			return kit.Errorf("%s is not ready (reason %q), though nothing stands in its way", kit.Ref(pool), status.Reason)
		}
	}
	return nil
}
