package kit

import (
	"reflect"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Affects makes a sim.Kind's Affects for a kind of which only the part S of the spec means
// something to traffic. concerns is asked of the object as it was, and as it will be.
func Affects[S any](paths sim.Paths, concerns func(*seam.Object, *sim.Pod) bool) func(seam.Event, *sim.Pod) sim.Paths {
	return func(change seam.Event, pod *sim.Pod) sim.Paths {
		if (change.Old != nil && concerns(change.Old, pod) || change.New != nil && concerns(change.New, pod)) && changesSpec[S](change) {
			return paths
		}
		return 0
	}
}

func changesSpec[S any](change seam.Event) bool {
	return change.Old == nil || change.New == nil || !reflect.DeepEqual(seam.Spec[S](change.Old), seam.Spec[S](change.New))
}

// BetweenNodes reports whether a probe goes from a pod to a pod on another node.
func BetweenNodes(p *sim.Probe) bool { return p.From != nil && p.To != nil && p.From.Node != p.To.Node }
