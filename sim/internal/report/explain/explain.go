// Package explain reads a trace backwards from a failure: which rows it involves,
// who wrote them, and what the writer did not know. It sees no bug switch.
package explain

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Account is what the trace says about a failure.
type Account struct {
	*Delays
	// Lookups are in the order in which the packet made them.
	Lookups []Lookup
	// Worked is the last packet between the same ends that arrived, or nil.
	Worked *trace.Event
	// Missing is the row that a dropped packet looked for last, if it was never written.
	Missing *Ref
	// Last is the latest write to the most telling rows, unless one is Missing.
	Last *trace.Event
	// Suspect is the write to look at first: one that was made while events were
	// held from its writer, or else Last. It is never to a row that is as it was
	// when the packet got through.
	Suspect *trace.Event
}

// Failure explains a failure. For none, or a scenario that could not be carried
// out, it finds only the delays.
func Failure(events []trace.Event, f *result.Failure) *Account {
	a := &Account{Delays: FindDelays(events)}
	if f == nil || f.Symptom == result.SymptomError {
		return a
	}
	a.Lookups = lookUp(events, involved(events, f))
	if len(a.Lookups) == 0 {
		return a
	}
	if f.Packet > 0 && f.Packet <= len(events) {
		a.compare(&events[f.Packet-1])
	}
	// The last lookup decided a drop, if it was made where the packet ended.
	telling, final := a.Lookups, &a.Lookups[len(a.Lookups)-1]
	decided := f.Fate != nil && !f.Fate.Delivered && (final.Node == "" || f.Fate.Place == ref.Node(final.Node).String())
	if decided {
		telling = []Lookup{*final}
	}
	if a.Last = latest(telling); a.Last == nil {
		if decided || f.Fate == nil {
			a.Missing = &final.Ref
		}
		return a
	}
	if a.Suspect = a.blindWrite(); a.Worked == nil || changed(telling) {
		a.Suspect = cmp.Or(a.Suspect, a.Last)
	} else if changed(a.Lookups) {
		a.Suspect = cmp.Or(a.Suspect, latest(a.Lookups))
	}
	return a
}

// compare marks the rows that have changed since such a packet last arrived.
func (a *Account) compare(failed *trace.Event) {
	for i := failed.ID - 2; i >= 0 && a.Worked == nil; i-- {
		if e := &a.events[i]; e.Fate != nil && e.Fate.Delivered && e.Actor == failed.Actor && e.Target == failed.Target {
			a.Worked = e
		}
	}
	if a.Worked == nil {
		return
	}
	for _, l := range a.Lookups {
		for _, h := range l.Rows {
			then, was := h.valueAt(a.Worked.ID)
			now, is := h.valueAt(failed.ID)
			h.Changed = then != now || was != is
		}
	}
}

func changed(lookups []Lookup) bool {
	return slices.ContainsFunc(lookups, func(l Lookup) bool {
		return slices.ContainsFunc(l.Rows, func(h *History) bool { return h.Changed })
	})
}

// latest prefers the rows that have changed.
func latest(lookups []Lookup) *trace.Event {
	var best *History
	for _, l := range lookups {
		for _, h := range l.Rows {
			if best == nil || h.Changed && !best.Changed || h.Changed == best.Changed && h.Last().ID > best.Last().ID {
				best = h
			}
		}
	}
	if best == nil {
		return nil
	}
	return best.Last()
}

// blindWrite goes back along the packet's path.
func (a *Account) blindWrite() *trace.Event {
	for _, l := range slices.Backward(a.Lookups) {
		l.Rows = slices.DeleteFunc(slices.Clone(l.Rows), func(h *History) bool {
			return a.Worked != nil && !h.Changed || len(a.UnseenBy(h.Last())) == 0
		})
		if w := latest([]Lookup{l}); w != nil {
			return w
		}
	}
	return nil
}

// UnseenBy returns the events that were held from the maker of a write.
func (d *Delays) UnseenBy(write *trace.Event) []*trace.Event {
	return d.Unseen(Informant(write), write.ID)
}

// Trigger is the event that an actor was answering when it made a write, or nil.
func (a *Account) Trigger(write *trace.Event) *trace.Event {
	if write.Cause == 0 {
		return nil
	}
	return &a.events[write.Cause-1]
}
