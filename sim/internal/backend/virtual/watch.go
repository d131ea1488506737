package virtual

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// watch is an instance's stream of one kind, which all systems in it share.
type watch struct {
	*store.Watch
	handlers []func(seam.Event)
	// delivered has, for a ledger, the last Watch event of each name, and under "" of any.
	delivered map[string]int
}

func (in *instance) watch(kind string) *watch {
	for _, w := range in.watches {
		if w.Kind == kind {
			return w
		}
	}
	return nil
}

func (in *instance) Watch(kind string, handle func(seam.Event)) seam.Cache {
	w := in.watch(kind)
	if in.started {
		panic("watch " + kind + ": a watch must be made while the process starts")
	}
	if w == nil {
		w = &watch{}
		state := store.WatchState{Held: slices.Contains(in.process.held, kind), Disconnected: in.cutOff, Origin: in.cause}
		w.Watch = in.plane.store.Watch(kind, state, func(c store.Change, held bool) {
			if !held {
				in.wake()
			} else if c.Name != "" {
				in.record(trace.Event{Cause: c.Origin, Type: trace.Held, Target: ref.API(kind), Key: c.Name})
			}
		})
		in.watches = append(in.watches, w)
		if !in.plane.Watched(kind) {
			in.plane.watched = append(in.plane.watched, kind)
		}
	}
	if handle != nil {
		w.handlers = append(w.handlers, handle)
	}
	if in.plane.trace.Ledger == nil {
		return w.Watch
	}
	w.delivered = map[string]int{}
	return notingCache{w.Watch, in.plane, w}
}

func (c *ControlPlane) Watched(kind string) bool { return slices.Contains(c.watched, kind) }

func (in *instance) deliver(w *watch) {
	change, _ := w.Peek()
	event, synced := w.Take()
	if change.Name != "" && event.Latest() == nil {
		return
	}
	in.progressed = true
	in.cause = in.record(trace.Event{Cause: change.Origin, Type: trace.Watch, Target: ref.API(w.Kind), Key: change.Name, Detail: eventName(event)})
	if w.delivered != nil {
		w.delivered[change.Name], w.delivered[""] = in.cause, in.cause
	}
	if change.Name != "" {
		for _, handle := range w.handlers {
			handle(event)
		}
	}
	for _, f := range synced {
		f()
	}
}

func eventName(e seam.Event) string {
	switch {
	case e.Latest() == nil:
		return "synced"
	case e.Old == nil:
		return "add"
	case e.New == nil:
		return "delete"
	}
	return "update"
}
