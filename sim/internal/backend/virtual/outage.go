package virtual

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

var errUnreachable = fmt.Errorf("the API is out of reach: %w", seam.ErrTimeout)

func (c *ControlPlane) FollowReach() {
	for _, p := range slices.SortedFunc(slices.Values(c.active), byName) {
		if in := p.instance; in != nil && in.cutOff == c.world.ReachesAPI(in.node) {
			in.setCutOff(!in.cutOff)
		}
	}
}

func (in *instance) setCutOff(cutOff bool) {
	in.cutOff = cutOff
	for _, w := range in.watches {
		if cutOff {
			w.Disconnect()
			continue
		}
		if w.Behind() && !slices.Contains(in.process.held, w.Kind) {
			in.record(trace.Event{Cause: in.plane.trace.Cause, Type: trace.Released, Target: ref.API(w.Kind), Detail: "relist"})
		}
		w.Reconnect(in.plane.world.Scenario.Defaults().DeletesFirst)
		in.wake()
	}
}

// outOfReach reports whether an actor's operation on a target fails for want of the API.
func (c *ControlPlane) outOfReach(a *actor, target ref.Ref) bool {
	return target.Kind == ref.KindAPI && !c.world.ReachesAPI(c.world.Machine(a.node))
}
