// Package oracle judges a run. It holds packets and kernel state to the invariants, and
// to what the steps expect. Its evidence is the world, the trace and the kernel, so it
// serves every back end.
//
// A packet that a probe of the cluster loses is a failure, unless it has an excuse:
//
//  1. A standing excuse is a cause that fits the drop, such as a cut link or a missing key.
//  2. A process on the packet's own path may have a backlog. That counts only until the
//     path has once been calm since a step last changed it, and not at all once converged.
//
// A method that finds fault returns a *result.Failure. Any other error means that it
// could not judge.
package oracle

import (
	"slices"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Oracle judges one run.
type Oracle struct {
	world *world.World
	// invariantsOnly ignores what steps expect and check.
	invariantsOnly bool
	tally          result.Tally
	history
	// podsChecked is for sim.ChangedPods: unique-address has looked at the changes before it.
	podsChecked    int
	reservedPorts  []uint16
	sparePortsUsed int
}

// New makes an oracle that has seen nothing yet.
func New(w *world.World, invariantsOnly bool) *Oracle {
	return &Oracle{world: w, invariantsOnly: invariantsOnly, history: history{
		worked: map[trial]int{}, disturbed: map[sandboxWay]int{}, effects: effects{unasked: map[*world.Sandbox][]podState{}},
	}}
}

// Allowed reports whether the scenario names an invariant or a warning in its allow.
func (o *Oracle) Allowed(name string) bool { return slices.Contains(o.world.Scenario.Allow, name) }

// Tally counts the packets so far.
func (o *Oracle) Tally() result.Tally {
	tally := o.tally
	tally.Judged = o.world.Trace.Packets - tally.Excused
	return tally
}
