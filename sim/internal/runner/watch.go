package runner

import (
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

type watch struct {
	*store.Watch
	target   string
	handlers []func(seam.Event)
}

func (l *life) watch(kind string) *watch {
	for _, w := range l.watches {
		if w.Kind == kind {
			return w
		}
	}
	return nil
}

func (l *life) Watch(kind string, handle func(seam.Event)) seam.Cache {
	w := l.watch(kind)
	if l.started {
		panic("watch " + kind + ": a watch must be made while the process starts")
	}
	if w == nil {
		w = &watch{target: "api/" + kind}
		w.Watch = l.run.store.Watch(kind, l.process.holds[kind], func(c store.Change, held bool) {
			if !held {
				l.wake()
			} else if c.Name != "" {
				l.record(trace.Event{Cause: c.Origin, Type: trace.Held, Target: w.target, Key: c.Name})
			}
		})
		l.watches = append(l.watches, w)
	}
	if handle != nil {
		w.handlers = append(w.handlers, handle)
	}
	return w.Watch
}

func (l *life) deliver(w *watch) {
	change, _ := w.Peek()
	event, synced := w.Take()
	if change.Name != "" && event.Latest() == nil {
		return
	}
	l.stirred = true
	l.cause = l.record(trace.Event{Cause: change.Origin, Type: trace.Watch, Target: w.target, Key: change.Name, Detail: eventName(event)})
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
