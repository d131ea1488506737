package virtual

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// watches returns those of the running instance that are of the kinds.
func (p *process) watches(kinds []string) []*watch {
	if p.instance == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.instance.watches), func(w *watch) bool { return !slices.Contains(kinds, w.Kind) })
}

func (p *process) hold(kinds []string) {
	p.held = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.held, kinds))))
	for _, w := range p.watches(kinds) {
		w.Hold()
	}
}

func (p *process) release(o *scenario.Release) {
	in, watches := p.instance, p.watches(o.Kinds)
	all := o.Count == 0 && len(o.Objects) == 0
	for _, w := range watches {
		if all && len(w.Held()) > 0 {
			in.record(trace.Event{Cause: in.plane.trace.Cause, Type: trace.Released, Target: ref.API(w.Kind), Detail: o.As})
		}
		switch o.As {
		case "coalesced":
			w.Coalesce()
		case "relist":
			w.Relist(o.DeletesFirst)
		}
	}
	if all {
		p.held = slices.DeleteFunc(slices.Clone(p.held), func(kind string) bool { return slices.Contains(o.Kinds, kind) })
		for _, w := range watches {
			w.Release()
		}
	} else {
		releaseSome(watches, o)
	}
	if in != nil {
		in.wake()
	}
}

// releaseSome lets some events through and keeps the hold. It counts across kinds, in
// the order in which the events were queued.
func releaseSome(watches []*watch, o *scenario.Release) {
	var chosen []int
	for _, w := range watches {
		for _, c := range w.Held() {
			if c.Name != "" && (len(o.Objects) == 0 || slices.Contains(o.Objects, ref.Ref{Kind: w.Kind, Name: c.Name})) {
				chosen = append(chosen, c.Order)
			}
		}
	}
	slices.Sort(chosen)
	chosen = chosen[:min(len(chosen), cmp.Or(o.Count, len(chosen)))]
	for _, w := range watches {
		w.Let(func(c store.Change) bool {
			_, ok := slices.BinarySearch(chosen, c.Order)
			return ok
		})
	}
}
