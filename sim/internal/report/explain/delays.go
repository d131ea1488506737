package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Delays says which watch events came late. Its maps go by event ID.
type Delays struct {
	events []trace.Event
	// Until gives, for a Held event, the event that ended its wait: its delivery,
	// a release that folded it away, or the end of its process.
	Until map[int]int
	// Overtaken gives, for a Watch event, the delivery of a younger change that
	// came before it.
	Overtaken map[int]int
	held      map[ref.Ref][]*trace.Event
}

// FindDelays reads a trace.
func FindDelays(events []trace.Event) *Delays {
	d := &Delays{events: events, Until: map[int]int{}, Overtaken: map[int]int{}, held: map[ref.Ref][]*trace.Event{}}
	// waiting is by process, and then by object.
	waiting := map[ref.Ref]map[ref.Ref][]*trace.Event{}
	youngest := map[ref.Ref]*trace.Event{}
	for i := range events {
		e := &events[i]
		switch o := e.Object(); e.Type {
		case trace.Held:
			if waiting[e.Actor] == nil {
				waiting[e.Actor] = map[ref.Ref][]*trace.Event{}
			}
			waiting[e.Actor][o] = append(waiting[e.Actor][o], e)
			d.held[e.Actor] = append(d.held[e.Actor], e)
		case trace.Watch:
			queue := waiting[e.Actor][o]
			// A real agent also hears of changes that are no event's, so causes give the order only of what was held.
			ordered := e.Actor.IsProcess() || len(queue) > 0
			for ; len(queue) > 0 && d.change(queue[0]) <= d.change(e); queue = queue[1:] {
				// What a release folded away may be followed by a change much later.
				if until := d.Until[queue[0].ID]; until == 0 || events[until-1].Step == e.Step {
					d.Until[queue[0].ID] = e.ID
				}
				waiting[e.Actor][o] = queue[1:]
			}
			// A first listing has no order to keep.
			if y := youngest[e.Actor]; y == nil || d.change(e) > d.change(y) {
				youngest[e.Actor] = e
			} else if ordered && d.change(e) != 0 && d.change(e) < d.change(y) {
				d.Overtaken[e.ID] = y.ID
			}
		case trace.Released, trace.Stop, trace.Crash:
			for o, queue := range waiting[e.Actor] {
				for _, held := range queue {
					if d.Until[held.ID] == 0 && (e.Type != trace.Released || o.Kind == e.Target.Name) {
						d.Until[held.ID] = e.ID
					}
				}
			}
			if e.Type != trace.Released {
				delete(waiting, e.Actor)
				delete(youngest, e.Actor)
			}
		}
	}
	return d
}

// change is the write that a Held or a Watch event tells of, or 0 if it is part of a listing.
func (d *Delays) change(e *trace.Event) int {
	if e.Cause == 0 || !d.events[e.Cause-1].IsWrite() {
		return 0
	}
	return e.Cause
}

// Informant is the process whose caches an event's actor works from: a CNI call
// is served by its node's agent. A plugin beside real agents has no such process, and
// nothing is ever held from the name that it gets here.
func Informant(e *trace.Event) ref.Ref {
	if e.Actor.Kind == ref.KindCNI && e.Node != "" {
		return ref.Agent(e.Node)
	}
	return e.Actor
}

// Unseen returns the events that were being kept from a process at an event.
func (d *Delays) Unseen(process ref.Ref, at int) (held []*trace.Event) {
	for _, e := range d.held[process] {
		if until := d.Until[e.ID]; e.ID < at && (until == 0 || until > at) {
			held = append(held, e)
		}
	}
	return held
}

// Objects names the objects of held events, and leaves out all but the first few.
func Objects(held []*trace.Event) string {
	const most = 4
	var names []string
	for _, e := range held {
		if name := e.Subject(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
