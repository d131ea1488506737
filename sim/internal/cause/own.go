package cause

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file finds the suspects that the failed run gives by itself.

// ownSuspects are those that the failed run gives by itself.
func (s *search) ownSuspects() (suspects []suspect) {
	add := func(x suspect, ok bool) {
		if ok {
			suspects = append(suspects, x)
		}
	}
	for _, item := range slices.SortedFunc(maps.Keys(s.failed.versions), trace.Item.Compare) {
		if !s.involves(item) || s.isRewritten(item) {
			continue
		}
		add(s.notRestored(item))
		if !item.IsRow() {
			add(s.leakedObject(item))
			continue
		}
		g := involved
		if s.names(item) {
			g = named
		}
		w, process := s.standingWrite(item, nil), ref.Agent(item.Node)
		if w != nil {
			add(s.rewrite(w, w.before, g))
		}
		if w == nil || w.before.Exists() || w.number < s.lastActing {
			add(s.supply(item, content.Content{}, nil, s.lastActing, g, s.remover(item, process)))
		}
	}
	for _, e := range s.failed.interruptions() {
		// The process has not got on with its work since.
		lacking := s.failed.versionAt(e.Item(), len(s.failed.events)).Event < e.ID && s.isHindered(e.Actor, s.failure.Step)
		for i := range s.writes {
			if w := &s.writes[i]; lacking && w.ID < e.ID && w.Actor == e.Actor && w.Cause == e.Cause {
				add(s.rewrite(w, w.before, interrupted))
			}
		}
	}
	return suspects
}

// notRestored suspects that a process should have put back what it had written, and a step then changed.
func (s *search) notRestored(item trace.Item) (suspect, bool) {
	changed := s.failed.lastChange(item, nil)
	before := s.failed.versionAt(item, changed-1)
	if before.Event == 0 || s.failed.events[changed-1].Actor != ref.Scenario || !s.failed.events[before.Event-1].Actor.IsProcess() || !item.IsRow() && !s.isDerived(item) {
		return suspect{}, false
	}
	var fields []string
	if final := s.failed.final(item); !item.IsRow() && final.Exists() && before.Exists() {
		fields = content.Differing(final, before.Content)
	}
	return s.supply(item, before.Content, fields, s.failed.stepOf(changed), involved, s.failed.informantOf(&s.failed.events[before.Event-1]))
}

// leakedObject suspects that an object which is the control plane's to make should have gone.
func (s *search) leakedObject(item trace.Item) (suspect, bool) {
	if s.failure.Symptom != scenario.NoLeaks || !s.isDerived(item) {
		return suspect{}, false
	}
	process := ref.Operator
	if w := s.standingWrite(item, nil); w != nil && slices.Contains(s.failed.after[s.failure.Step].nodes, w.informant.Name) {
		process = w.informant
	}
	return s.supply(item, content.Content{}, nil, s.lastActing, involved, process)
}

// isDerived reports whether an object is of a kind that the control plane makes.
func (s *search) isDerived(object trace.Item) bool {
	return slices.ContainsFunc(s.sc.Language.Kinds[object.Target.Name].Parts, func(part sim.Kind) bool { return part.Derived })
}

// isRewritten reports whether the failure is that a row was written at all, with what it held already.
func (s *search) isRewritten(item trace.Item) bool {
	return s.failure.Symptom == scenario.Quiet && s.failed.lastChange(item, nil) <= s.failed.endOf(len(s.sc.Steps))
}

// remover is the process that should take a row away: the CNI calls that put it, if they have
// been asked to tear their pod down, or else the node's agent.
func (s *search) remover(item trace.Item, agent ref.Ref) ref.Ref {
	w := s.standingWrite(item, nil)
	if w != nil && slices.ContainsFunc(s.failed.events[w.ID:], func(e trace.Event) bool { return e.Type == trace.Call && e.Actor == w.Actor }) {
		return w.Actor
	}
	return agent
}

// idleWrites suspects the writes that changed nothing, for each process that the failure is a complaint about.
func (s *search) idleWrites() (groups [][]suspect) {
	byProcess := map[ref.Ref][]suspect{}
	accused := map[ref.Ref]bool{}
	for i := range s.writes {
		w := &s.writes[i]
		if !w.changedNothing() || slices.ContainsFunc(byProcess[w.Actor], func(x suspect) bool { return x.Item == w.Item() }) {
			continue
		}
		x := suspect{
			Edit:    edit.Edit{Item: w.Item(), Wrong: w.after, Right: w.after, From: w.number, Until: forever},
			process: w.Actor, write: w, undoes: true, ground: named,
		}
		byProcess[w.Actor] = append(byProcess[w.Actor], x)
		accused[w.Actor] = accused[w.Actor] || s.names(w.Item()) || slices.Contains(s.failure.Objects, w.Actor)
	}
	for _, process := range slices.SortedFunc(maps.Keys(byProcess), ref.Ref.Compare) {
		if accused[process] {
			groups = append(groups, byProcess[process])
		}
	}
	return groups
}
