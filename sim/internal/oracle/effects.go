package oracle

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// effects holds the steps' changes of which a system can say what paths they affect. Asking
// about every pod at every step would cost their product. So a system is asked only when
// the answer matters, as after a lost packet, and is shown the pod as it was at that step.
type effects struct {
	changes []change
	// unasked has, for each sandbox, the states of its pod during the changes that
	// no system has been asked about, oldest first.
	unasked map[*world.Sandbox][]podState
	// podsSeen is for sim.ChangedPods.
	podsSeen int
}

type change struct {
	seam.Event
	part *sim.Kind
	at   int
}

// podState is a pod as it was from one of the changes on.
type podState struct {
	from int
	pod  sim.Pod
}

// noteChange records a step's change for a part of a kind that has Affects or Disturbs.
func (o *Oracle) noteChange(part *sim.Kind, event seam.Event) {
	e := &o.effects
	var names []string
	names, e.podsSeen = o.world.ChangedPods(e.podsSeen)
	for _, name := range names {
		if p := o.world.FindPod(name); p != nil && p.Current != nil {
			e.unasked[p.Current] = append(e.unasked[p.Current], podState{len(e.changes), p.Pod})
		}
	}
	e.changes = append(e.changes, change{event, part, o.world.Trace.Latest()})
}

// askEffects brings the times at which a pod's current sandbox was disturbed up to date.
func (o *Oracle) askEffects(sb *world.Sandbox) {
	e := &o.effects
	states, end := e.unasked[sb], len(e.changes)
	if len(states) == 0 {
		return
	}
	for i, state := range slices.Backward(states) {
		for _, c := range e.changes[state.from:end] {
			o.disturbAt(c.at, c.affects(&states[i].pod), sb)
		}
		end = state.from
	}
	e.unasked[sb] = states[len(states)-1:]
	e.unasked[sb][0].from = len(e.changes)
}

func (c change) affects(pod *sim.Pod) sim.Paths {
	switch {
	case c.part.Affects != nil:
		return c.part.Affects(c.Event, pod)
	case c.Old != nil && c.part.Disturbs(c.Old, pod), c.New != nil && c.part.Disturbs(c.New, pod):
		return sim.AllPaths
	}
	return 0
}
