// Package oracle judges a run. It holds packets and kernel state to the invariants, and
// to what the steps expect. Its evidence is the world, the trace and the kernel, so it
// serves every back end.
//
// A method that finds fault returns a *result.Failure. Any other error means that it
// could not judge.
package oracle

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Oracle judges one run.
type Oracle struct {
	world *world.World
	// invariantsOnly ignores what steps expect and check.
	invariantsOnly bool
	// worked has the event at which each path last carried a packet in a calm cluster,
	// and disturbed the event at which a step last did something to each sandbox.
	worked    map[path]int
	disturbed map[*world.Sandbox]int
}

// New makes an oracle that has seen nothing yet.
func New(w *world.World, invariantsOnly bool) *Oracle {
	return &Oracle{world: w, invariantsOnly: invariantsOnly, worked: map[path]int{}, disturbed: map[*world.Sandbox]int{}}
}

// Allowed reports whether the scenario breaks an invariant on purpose.
func (o *Oracle) Allowed(invariant string) bool {
	return slices.Contains(o.world.Scenario.Allow, invariant)
}

// SandboxDisturbed tells the invariant undisturbed that a step may have broken a sandbox's traffic.
func (o *Oracle) SandboxDisturbed(sb *world.Sandbox) { o.disturbed[sb] = o.world.Trace.Latest() }

// NodeDisturbed is SandboxDisturbed for all sandboxes of the nodes.
func (o *Oracle) NodeDisturbed(nodes ...*world.Node) {
	for _, n := range nodes {
		for _, sb := range n.Sandboxes {
			o.SandboxDisturbed(sb)
		}
	}
}

// ObjectWritten is SandboxDisturbed for the pods that a step's write of the object concerns.
func (o *Oracle) ObjectWritten(object *seam.Object) {
	if p := o.world.FindPod(object.Name); object.Kind == seam.KindPod && p != nil && p.Current != nil {
		o.SandboxDisturbed(p.Current)
	}
	for _, part := range o.world.Scenario.Language.Kinds[object.Kind].Parts {
		if part.Disturbs == nil {
			continue
		}
		for _, p := range o.world.AllPods() {
			if p.Current != nil && part.Disturbs(object, &p.Pod) {
				o.SandboxDisturbed(p.Current)
			}
		}
	}
}
