package cause

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// suspect is a write that may be wrong or lacking, with the edit that puts it right.
type suspect struct {
	edit.Edit
	process ref.Ref
	// write is nil for one that never came.
	write *write
	// undoes means that the edit leaves the item as it was before the write.
	undoes bool
	ground ground
	// source is the passing replay that has the item right, or nil, and model its write.
	source *replay
	model  *write
	// parts means that this is where the two first differ.
	parts bool
}

// isMended reports whether the passing story has the item right because of a step that it adds.
func (x suspect) isMended() bool {
	return x.model != nil && x.source.variation.Change == result.Added && (x.model.added || x.model.number > len(x.source.sc.Steps))
}

// ground is the reason to suspect a write, the weakest first. Undoing any write that the
// failure needs makes it go, so all but the weakest say that the write is wrong in itself.
type ground int

const (
	// involved means only that the failure used the item.
	involved ground = iota
	// named means that the failure is a complaint about that very row.
	named
	// interrupted means that the writer was stopped before it had finished that piece of work.
	interrupted
	// differs means that a passing story has the item otherwise.
	differs
)

const forever = math.MaxInt

// rewrite suspects a write of the failed run, and has right in its place.
func (s *search) rewrite(w *write, right content.Content, g ground) (_ suspect, ok bool) {
	fields := w.fields()
	if !w.Item().IsRow() && w.after.Exists() && right.Exists() {
		// The other fields of an object may be another process's.
		fields = slices.DeleteFunc(content.Differing(w.after, right), func(name string) bool { return !slices.Contains(w.Provenance.Changed, name) })
		if len(fields) == 0 {
			return suspect{}, false
		}
	} else if fields != nil {
		return suspect{}, false
	}
	x := suspect{
		Edit:    edit.Edit{Item: w.Item(), Wrong: w.after, Right: right, Fields: fields, From: w.number, Until: forever},
		process: w.Actor, write: w, undoes: content.Agree(right, w.before, fields), ground: g,
	}
	if x.undoes {
		// The same write may be right later on.
		x.Until = s.failure.Step
	}
	return x, !content.Agree(right, w.after, fields)
}

// supply suspects that a process should have made an item right by a step. The write is due once
// the scenario lets that process work, and any other that it waits for. If it never does, they are not at fault.
func (s *search) supply(item trace.Item, right content.Content, fields []string, step int, g ground, process ref.Ref, waitsFor ...ref.Ref) (_ suspect, ok bool) {
	waitsFor = append(waitsFor, process, ref.Agent(item.Node))
	for ; step <= s.failure.Step; step++ {
		if !slices.ContainsFunc(s.failed.after[step].hindered, func(p ref.Ref) bool { return slices.Contains(waitsFor, p) }) {
			break
		}
	}
	wrong := s.failed.final(item)
	x := suspect{
		Edit:    edit.Edit{Item: item, Wrong: wrong, Right: right, Fields: fields, From: step, Until: forever, Supplier: process},
		process: process, ground: g,
	}
	return x, step <= s.lastActing && !content.Agree(wrong, right, fields) && (len(fields) == 0 || wrong.Exists())
}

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
	return s.supply(item, before.Content, fields, s.failed.stepOf(changed), involved, explain.Informant(&s.failed.events[before.Event-1]))
}

// isDerived reports whether an object is of a kind that the control plane makes.
func (s *search) isDerived(object trace.Item) bool {
	return slices.ContainsFunc(s.sc.Language.Kinds[object.Target.Name].Parts, func(part sim.Kind) bool { return part.Derived })
}

// isHarm reports whether the failure is a packet that arrived. Whatever breaks its path ends such a failure.
func (s *search) isHarm() bool { return s.failure.Fate != nil && s.failure.Fate.Delivered }

// leakedObject suspects that an object which is the control plane's to make should have gone.
func (s *search) leakedObject(item trace.Item) (suspect, bool) {
	if s.failure.Symptom != scenario.NoLeaks || !s.isDerived(item) {
		return suspect{}, false
	}
	process := ref.Operator
	if w := s.standingWrite(item, nil); w != nil && slices.Contains(s.failed.after[s.failure.Step].nodes, w.Node) {
		process = explain.Informant(w.Event)
	}
	return s.supply(item, content.Content{}, nil, s.lastActing, involved, process)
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

// standingWrite is the one that left the fields of an item as they were at the failure, or nil if no process's did.
func (s *search) standingWrite(item trace.Item, fields []string) *write {
	event := s.failed.lastChange(item, fields)
	if i, ok := slices.BinarySearchFunc(s.writes, event, func(w write, id int) int { return w.ID - id }); ok && s.writes[i].Item() == item {
		return &s.writes[i]
	}
	return nil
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
		// What a step or the kubelet wrote is no model for a process.
		return x, ok && (x.model != nil || x.undoes || !x.Right.Exists())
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

func (s *search) isHindered(process ref.Ref, step int) bool {
	return slices.Contains(s.failed.after[step].hindered, process)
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
	x, ok := s.supply(item, model.after, fields, step, differs, model.Actor, explain.Informant(model.Event), passing.varied.Subject)
	x.model = model
	return x, ok
}

// involves reports whether the failure used an item, or names it.
func (s *search) involves(item trace.Item) bool {
	return slices.ContainsFunc(s.involved, func(used trace.Item) bool { return explain.Writes(item, used) })
}

// names reports whether the failure is a complaint about a row, or about the table that a step checks.
func (s *search) names(item trace.Item) bool {
	return rowOf(item) == s.failure.WrongRow || s.failure.Symptom == result.SymptomCheck && item.IsRow() && s.involves(item)
}

func rowOf(item trace.Item) result.Row {
	return result.Row{Node: item.Node, Table: item.Target.Name, Key: item.Key}
}

// distance is 0 for a suspect that the failure involves or at which two runs part, 1 for one that an involved write came from, and otherwise 2.
func (s *search) distance(x suspect) int {
	switch {
	case s.involves(x.Item), x.parts:
		return 0
	case x.write != nil && s.ancestry[x.write.ID], x.write == nil && s.ancestry[s.failed.lastChange(x.Item, nil)] && x.Wrong.Exists():
		return 1
	}
	return 2
}

// position orders suspects in time. A write that never came is at the end of its step.
func (s *search) position(x suspect) int {
	if x.write != nil {
		return 2 * x.write.ID
	}
	return 2*s.failed.endOf(x.From) + 1
}

// byPromise puts first the suspects that are nearest to the failure.
func (s *search) byPromise(a, b suspect) int {
	return cmp.Or(s.distance(a)-s.distance(b), int(b.ground-a.ground), s.position(b)-s.position(a))
}
