package kit

import (
	"github.com/netchurn/netchurn/internal/parts"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Affects makes a sim.Kind's Affects for a kind whose labels and finalizers mean nothing
// to traffic. concerns is asked of the object as it was, and as it will be.
func Affects(paths sim.Paths, concerns func(*seam.Object, *sim.Pod) bool) func(seam.Event, *sim.Pod) sim.Paths {
	return func(change seam.Event, pod *sim.Pod) sim.Paths {
		if (change.Old != nil && concerns(change.Old, pod) || change.New != nil && concerns(change.New, pod)) && changesSpec(change) {
			return paths
		}
		return 0
	}
}

func changesSpec(change seam.Event) bool {
	return change.Old == nil || change.New == nil || parts.Differing(change.Old.Spec, change.New.Spec) != nil
}

// BetweenNodes reports whether a probe goes from a pod to a pod on another node.
func BetweenNodes(p *sim.Probe) bool { return p.From != nil && p.To != nil && p.From.Node != p.To.Node }

// DroppedAtAnEnd reports whether a probe between nodes was dropped on one of the two.
func DroppedAtAnEnd(p *sim.Probe) bool {
	at := ref.Parse(p.Fate.Place)
	return BetweenNodes(p) && !p.Fate.Delivered && (at == ref.Node(p.From.Node) || at == ref.Node(p.To.Node))
}
