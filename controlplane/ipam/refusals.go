package ipam

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// refusals is what rightlyRefused remembers. A refusal that was right stays so until the
// pool changes, or the object that was found in its way does.
type refusals struct {
	unchecked map[string]bool
	// blocked has the names of the pools that each object was found to stand in the way of.
	blocked map[ref.Ref][]string
}

func (r *refusals) changed(object ref.Ref) {
	if object.Kind == ipam.KindPool {
		r.unchecked = lazymap.Put(r.unchecked, object.Name, true)
	}
	for _, pool := range r.blocked[object] {
		r.unchecked = lazymap.Put(r.unchecked, pool, true)
	}
	delete(r.blocked, object)
}

// rightlyRefused finds a pool that is still refused after its obstacle has gone.
func rightlyRefused(w sim.World) error {
	r := sim.State[refusals](w)
	if len(r.unchecked) == 0 || !w.CaughtUp(operator) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.unchecked)) {
		pool := w.Get(ipam.KindPool, name)
		if status := seam.Status[ipam.PoolStatus](pool); pool != nil && !status.Ready {
			_, cause := causeToRefuse(w, name)
			if cause == (ref.Ref{}) {
				return kit.Errorf("%s is not ready (reason %q), though nothing stands in its way", kit.Ref(pool), status.Reason)
			}
			r.blocked = lazymap.Put(r.blocked, cause, append(r.blocked[cause], name))
		}
	}
	r.unchecked = nil
	return nil
}
