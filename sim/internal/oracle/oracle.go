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
	// deliveries is nil if every probe sends every packet.
	deliveries map[trial]delivery
	// podsChecked is for sim.ChangedPods: unique-address has looked at the changes before it.
	podsChecked    int
	reservedPorts  []uint16
	sparePortsUsed int
}

// Options are those of a search. The zero value judges a scenario as it is written.
type Options struct {
	// InvariantsOnly ignores expectations, checks, and faults that never fired.
	InvariantsOnly bool
	// SkipUnchanged has a probe leave out the packets that were delivered before, if nothing
	// that bears on them has changed since. The last probe of converging sends them all.
	SkipUnchanged bool
}

// New makes an oracle that has seen nothing yet.
func New(w *world.World, options Options) *Oracle {
	o := &Oracle{world: w, invariantsOnly: options.InvariantsOnly, history: history{
		worked: map[trial]int{}, disturbed: map[sandboxWay]int{}, effects: effects{unasked: map[*world.Sandbox][]podState{}},
	}}
	if options.SkipUnchanged {
		o.deliveries = map[trial]delivery{}
	}
	return o
}

// Allowed reports whether the scenario names an invariant or a warning in its allow.
func (o *Oracle) Allowed(name string) bool { return slices.Contains(o.world.Scenario.Allow, name) }

// Tally counts the packets so far.
func (o *Oracle) Tally() result.Tally {
	tally := o.tally
	tally.Judged = o.world.Trace.Packets - tally.Excused
	return tally
}
