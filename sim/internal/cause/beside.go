package cause

import (
	"slices"

	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file finds suspects by comparing the failed run with one that passes.

// suspectsBeside compares the failed run with a passing one.
func (s *search) suspectsBeside(passing *replay) (suspects []suspect) {
	theirs := passing.writes()
	byItem := map[trace.Item][]*write{}
	for i := range theirs {
		byItem[theirs[i].Item()] = append(byItem[theirs[i].Item()], &theirs[i])
	}
	for i := range s.writes {
		suspects = append(suspects, s.madeOtherwise(&s.writes[i], passing, byItem[s.writes[i].Item()])...)
	}
	for i := range theirs {
		if x, ok := s.notMade(&theirs[i], passing); ok {
			suspects = append(suspects, x)
		}
	}
	for i := range suspects {
		if suspects[i].source = passing; s.isHarm() && (passing.omits(creates, changes) || passing.variation.Change == result.Swapped) {
			suspects[i].ground = involved
		}
	}
	if !passing.omits(creates) {
		// The first write that only the one run has, and the first that only the other has.
		for _, made := range []bool{true, false} {
			if i := slices.IndexFunc(suspects, func(x suspect) bool { return (x.write != nil) == made }); i >= 0 {
				suspects[i].parts = true
			}
		}
	}
	return suspects
}

// madeOtherwise suspects a write if the passing run, which had the same reason to make it, left the item otherwise.
func (s *search) madeOtherwise(w *write, passing *replay, theirs []*write) (suspects []suspect) {
	item, fields := w.Item(), w.fields()
	if w.changedNothing() || passing.lacksStep(w.number) || passing.lacksStep(s.failed.root(w.Event)) {
		return nil
	}
	beside := func(at int) (suspect, bool) {
		x, ok := s.rewrite(w, passing.contentAt(item, at), differs)
		x.source = passing
		if event := passing.versionAt(item, at).Event; event > 0 {
			if i := slices.IndexFunc(theirs, func(own *write) bool { return own.ID == event }); i >= 0 {
				x.model = theirs[i]
			}
		}
		// With less to do, a story has fewer writes, and in another order it has others.
		if x.undoes && passing.omits(creates, changes) || passing.variation.Change == result.Swapped && w.number < s.lastActing {
			x.ground = involved
		}
		// What a step or the kubelet wrote is no model for a process, nor is a field that another process set.
		isModel := x.model != nil && !slices.ContainsFunc(x.Fields, func(name string) bool {
			event := passing.lastChangeBy(item, []string{name}, at)
			return event > 0 && passing.informantOf(&passing.events[event-1]) != w.informant
		})
		return x, ok && (isModel || x.undoes || !x.Right.Exists())
	}
	alike := slices.ContainsFunc(theirs, func(own *write) bool { return own.number == w.number && content.Agree(own.after, w.after, fields) })
	if x, ok := beside(passing.endOf(w.number)); ok && !alike && passing.variation.Change != result.Swapped {
		suspects = append(suspects, x)
	}
	x, ok := beside(passing.point)
	switch {
	case !ok:
	case !s.failed.final(item).Exists() && w.after.Exists():
		// The process took it back, and the passing run keeps another.
		ok = x.Right.Exists()
	case x.isMended():
		// A later correction speaks against a write, unless the process has had no chance to make it.
		ok = s.standingWrite(item, fields) == w && !s.isHindered(informant(x), s.failure.Step) && !s.makesRoom(w)
	default:
		ok = s.standingWrite(item, fields) == w && (x.model == nil || x.model.number <= w.number)
	}
	if ok {
		suspects = append(suspects, x)
	}
	return suspects
}

// makesRoom reports whether a write deletes a row, and its process then puts others in that table.
func (s *search) makesRoom(w *write) bool {
	return !w.after.Exists() && slices.ContainsFunc(s.writes, func(later write) bool {
		return later.ID > w.ID && later.Cause != w.Cause && later.after.Exists() && later.Item().Whole() == w.Item().Whole() && later.Actor == w.Actor
	})
}

// notMade suspects that the failed run lacks a write of the passing one.
func (s *search) notMade(model *write, passing *replay) (suspect, bool) {
	item, fields := model.Item(), model.fields()
	if !item.IsRow() && model.after.Exists() && s.failed.final(item).Exists() {
		fields = slices.DeleteFunc(content.Differing(s.failed.final(item), model.after), func(name string) bool { return !slices.Contains(model.Provenance.Changed, name) })
		if len(fields) == 0 {
			return suspect{}, false
		}
	}
	since := s.failed.stepOf(s.failed.lastChange(item, fields))
	if model.changedNothing() || !content.Agree(model.after, passing.final(item), fields) || s.standingWrite(item, fields) != nil && since >= model.number && !model.added {
		return suspect{}, false
	}
	step := min(max(model.number, since), s.lastActing)
	x, ok := s.supply(item, model.after, fields, step, differs, model.Actor, model.informant, passing.varied.Subject)
	x.model = model
	return x, ok
}

// grouped gathers the suspects of one process in one step, which may mend the run only together.
func (s *search) grouped(suspects []suspect) (groups [][]suspect) {
	for _, x := range slices.SortedStableFunc(slices.Values(suspects), s.byPromise) {
		if x.ground == involved {
			continue
		}
		i := slices.IndexFunc(groups, func(g []suspect) bool { return informant(g[0]) == informant(x) && g[0].From == x.From })
		switch {
		case i < 0:
			groups = append(groups, []suspect{x})
		case !slices.ContainsFunc(groups[i], func(other suspect) bool { return other.Item == x.Item && other.write == x.write }):
			groups[i] = append(groups[i], x)
		}
	}
	return slices.DeleteFunc(groups, func(g []suspect) bool { return len(g) < 2 })
}

// mendedTogether gathers what several processes write only once a restart or a wait is added, as the two ends of a tunnel.
func (s *search) mendedTogether(suspects []suspect) [][]suspect {
	mended := slices.DeleteFunc(slices.Clone(suspects), func(x suspect) bool { return !x.isMended() })
	slices.SortStableFunc(mended, s.byPromise)
	var group []suspect
	for _, x := range mended {
		if !slices.ContainsFunc(group, func(other suspect) bool { return other.Item == x.Item }) {
			group = append(group, x)
		}
	}
	if !slices.ContainsFunc(group, func(x suspect) bool { return informant(x) != informant(group[0]) }) {
		return nil
	}
	return [][]suspect{group}
}
