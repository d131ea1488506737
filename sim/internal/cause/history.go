package cause

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// write is a process's write in a replay.
type write struct {
	*trace.Event
	before, after content.Content
	// number is the scenario's step, and added means that the write came in one that was put in after it.
	number int
	added  bool
	// informant is the process whose memory the writer works from.
	informant ref.Ref
}

// fields are those of an object that an update changed. For any other write, the whole item counts.
func (w write) fields() []string {
	if w.Item().IsRow() || !w.before.Exists() || !w.after.Exists() {
		return nil
	}
	return w.Provenance.Changed
}

func (w write) changedNothing() bool { return content.Agree(w.before, w.after, nil) }

// writes returns those of the processes up to the place of the failure, oldest first.
func (r *replay) writes() (writes []write) {
	for i := range r.events[:r.point] {
		if e := &r.events[i]; e.Provenance != nil && e.Actor.IsProcess() {
			w := write{Event: e, before: r.contentAt(e.Item(), e.ID-1), after: r.versionAt(e.Item(), e.ID).Content}
			w.number, w.added = r.numberOf(r.sc, e.Step)
			w.informant = r.informantOf(e)
			writes = append(writes, w)
		}
	}
	return writes
}

// informantOf is the agent of the node for an event of a CNI call, and otherwise its actor.
func (r *replay) informantOf(e *trace.Event) ref.Ref {
	if e.Actor.Kind == ref.KindCNI && e.Node == "" {
		// A write to the API names no node, but its call does.
		e = &r.events[e.Cause-1]
	}
	return explain.Informant(e)
}

// interruptions are the crashes and pauses.
func (r *replay) interruptions() (events []*trace.Event) {
	for i := range r.events {
		if e := &r.events[i]; e.Type == trace.Crash || e.Type == trace.Pause {
			events = append(events, e)
		}
	}
	return events
}

// versionAt is the one that an item had just after an event.
func (r *replay) versionAt(item trace.Item, event int) trace.Version {
	versions := r.versions[item]
	i, _ := slices.BinarySearchFunc(versions, event+1, func(v trace.Version, id int) int { return v.Event - id })
	if i == 0 {
		return trace.Version{}
	}
	return versions[i-1]
}

func (r *replay) contentAt(item trace.Item, event int) content.Content {
	return r.versionAt(item, event).Content
}

// endOf is the last event up to the end of one of the scenario's steps, without any step that was added after it.
func (r *replay) endOf(number int) int {
	for i := len(r.events); i > 0; i-- {
		if own, added := r.numberOf(r.sc, r.events[i-1].Step); own < number || own == number && !added {
			return i
		}
	}
	return 0
}

// endOfPhase is the last event of the failed run's last step or phase, in this replay. A step that
// is added after that one counts as part of it.
func (r *replay) endOfPhase(phase trace.Event) int {
	begun := false
	for i := range r.events {
		e := &r.events[i]
		if e.Type != trace.Step {
			continue
		}
		number, _ := r.numberOf(r.sc, e.Step)
		if number > phase.Step && r.variation.Change != result.Swapped || begun && number > len(r.sc.Steps) {
			return i
		}
		begun = number == phase.Step && e.Detail == phase.Detail
	}
	return len(r.events)
}

// final is what an item held at the place of the failure.
func (r *replay) final(item trace.Item) content.Content { return r.contentAt(item, r.point) }

// lastChange is the event after which the fields of an item were as they are in the end, or 0.
func (r *replay) lastChange(item trace.Item, fields []string) int {
	return r.lastChangeBy(item, fields, len(r.events))
}

// lastChangeBy is the like for a run that ends with an event.
func (r *replay) lastChangeBy(item trace.Item, fields []string, last int) (event int) {
	var held content.Content
	for _, v := range r.versions[item] {
		if v.Event <= last && !content.Agree(held, v.Content, fields) {
			held, event = v.Content, v.Event
		}
	}
	return event
}

// stepOf is the scenario's step in which an event came. Event 0 is before all.
func (r *replay) stepOf(event int) (number int) {
	if event > 0 {
		number, _ = r.numberOf(r.sc, r.events[event-1].Step)
	}
	return number
}

// root is the scenario's step to which an event's chain of causes leads.
func (r *replay) root(e *trace.Event) int {
	for e.Cause != 0 {
		e = &r.events[e.Cause-1]
	}
	return r.stepOf(e.ID)
}

// ancestry returns the events that the given ones came from, by any chain of causes and reads.
func (r *replay) ancestry(events []int) map[int]bool {
	found := map[int]bool{0: true}
	for len(events) > 0 {
		id := events[len(events)-1]
		if events = events[:len(events)-1]; found[id] {
			continue
		}
		found[id] = true
		e := &r.events[id-1]
		if events = append(events, e.Cause); e.Provenance != nil {
			events = append(events, e.Provenance.Events...)
			for _, read := range e.Provenance.Reads {
				events = append(events, read.Saw)
			}
		}
	}
	return found
}
