package cause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// trial is a replay of the whole scenario with some suspects put right.
type trial struct {
	// suspects has the most telling first.
	suspects []suspect
	run      *replay
	relief   relief
}

// relief is what became of the failure.
type relief int

const (
	stays relief = iota
	// goes means that the run got past the failure, and then failed in another way.
	goes
	passes
)

func editsOf(suspects []suspect) (edits edit.List) {
	for _, x := range suspects {
		edits = append(edits, x.Edit)
	}
	return edits
}

// try plays each set of edits once.
func (s *search) try(suspects ...suspect) *trial {
	var key strings.Builder
	for _, x := range suspects {
		fmt.Fprintln(&key, x.Item.Node, x.Item, x.From, x.Until, x.Supplier, x.RefusedAfter, x.Fields, x.Wrong.Exists(), x.Wrong.Text(x.Fields), x.Right.Exists(), x.Right.Text(x.Fields))
	}
	run, known := s.tried[key.String()]
	if !known {
		run = s.play(experiment{story: upTo(s.sc, len(s.sc.Steps)+1), edits: editsOf(suspects)})
		s.tried[key.String()] = run
	}
	t := &trial{suspects: suspects, run: run}
	if run != nil {
		t.relief = s.reliefOf(t)
	}
	debug(t)
	if x := suspects[0]; run != nil && len(suspects) == 1 && x.undoes && x.ground > involved && x.RefusedAfter == 0 && run.livelockedBy(s.failure.Step) {
		x.RefusedAfter = x.write.ID - 1
		return s.try(x)
	}
	if x := suspects[0]; run != nil && len(suspects) == 1 && x.ground == named && x.Until < forever && s.isPutOff(t) {
		x.Until = forever
		return s.try(x)
	}
	return t
}

func (s *search) reliefOf(t *trial) relief {
	f, own := s.failure, t.run.failure()
	switch {
	case own != nil && (own.Step < f.Step || own.Step == f.Step && !s.gotFurther(t, own)):
		return stays
	case own != nil && own.Symptom == result.SymptomError, t.suspects[0].ground == interrupted && !slices.Equal(interruptionsOf(t.run, f.Step), interruptionsOf(s.failed, f.Step)):
		// The edit has kept a fault from firing, or a step from being taken, so this is another story.
		return stays
	case s.isPutOff(t), s.idlesAPod(t), s.wasRefused(t):
		return stays
	case own != nil:
		return goes
	}
	return passes
}

// isPutOff reports whether the very same failure came later, once an undone write was made after all.
func (s *search) isPutOff(t *trial) bool {
	own := t.run.failure()
	return own != nil && own.Step > s.failure.Step && own.Error() == s.failure.Error() && t.suspects[0].undoes
}

// wasRefused reports whether the kernel or the API did not take what an edit wrote.
func (s *search) wasRefused(t *trial) bool {
	x := t.suspects[0]
	failed := func(e trace.Event) bool { return e.Type == trace.Failed && e.Item() == x.Item }
	return !x.undoes && x.write != nil && slices.ContainsFunc(t.run.events[:t.run.point], failed) && !slices.ContainsFunc(s.failed.events, failed)
}

// interruptionsOf says in which steps processes crashed or paused, up to a step.
func interruptionsOf(r *replay, last int) (steps []int) {
	for _, e := range r.interruptions() {
		if e.Step <= last {
			steps = append(steps, e.Step)
		}
	}
	return steps
}

// gotFurther reports whether a trial that failed in the same step was past the failure by then.
func (s *search) gotFurther(t *trial, own *result.Failure) bool {
	f := s.failure
	if isWreck(own) {
		return false
	}
	if f.WrongRow != (result.Row{}) && slices.ContainsFunc(t.suspects, func(x suspect) bool { return rowOf(x.Item) == f.WrongRow }) {
		return own.WrongRow != f.WrongRow
	}
	return own.Error() != f.Error() && judgements(t.run, f.Step) > judgements(s.failed, f.Step)
}

// judgements counts the packets and phases of a step, which come in the same order in every replay.
func judgements(r *replay, step int) (n int) {
	for i := range r.events {
		if e := &r.events[i]; e.Step == step && (e.Type == trace.Packet || e.Type == trace.Step) {
			n++
		}
	}
	return n
}

// idlesAPod reports whether the trial only got past the failure because a pod did not run. That is
// no objection if the pod does not run in the passing story either.
func (s *search) idlesAPod(t *trial) bool {
	step, source := s.failure.Step, t.suspects[0].source
	return slices.ContainsFunc(s.failed.after[step].pods, func(pod string) bool {
		rightly := source != nil && !source.omits(creates) && !slices.Contains(source.after[len(source.after)-1].pods, pod)
		return !rightly && !slices.Contains(t.run.after[step].pods, pod)
	})
}

// convicts reports whether the trial supports its suspect as the cause.
func (t *trial) convicts() bool {
	return t.relief == passes || t.relief == goes && t.suspects[0].ground > involved
}

// mostRows bounds the rows that extend puts right.
const mostRows = 24

// extend goes on where a trial has put right the row that an invariant found fault with, and the
// invariant then finds fault with the next. Only if that comes to an end was the first row at fault.
func (s *search) extend(t *trial, known []suspect) *trial {
	for first := t; t.relief == goes; {
		own := t.run.failure()
		if own.Step != s.failure.Step || own.Symptom != s.failure.Symptom || s.failure.WrongRow == (result.Row{}) {
			break
		}
		x := first.suspects[0]
		item := trace.ItemOn(own.WrongRow.Node, ref.Table(own.WrongRow.Table), own.WrongRow.Key)
		next, ok := s.alike(x, item, known)
		if !ok || len(t.suspects) == mostRows || slices.ContainsFunc(t.suspects, func(y suspect) bool { return y.Item == item }) {
			if x.ground < differs {
				first.relief = stays
			}
			return first
		}
		if t = s.try(append(slices.Clone(t.suspects), next)...); !t.convicts() && x.ground == differs {
			return first
		}
	}
	return t
}

// alike suspects a row as x does its own.
func (s *search) alike(x suspect, row trace.Item, known []suspect) (suspect, bool) {
	if i := slices.IndexFunc(known, func(y suspect) bool { return y.Item == row && x.source != nil && y.source == x.source }); i >= 0 {
		return known[i], true
	}
	if w := s.standingWrite(row, nil); x.write != nil && w != nil {
		return s.rewrite(w, w.before, x.ground)
	}
	return s.supply(row, content.Content{}, nil, x.From, x.ground, s.remover(row, ref.Agent(row.Node)))
}

// widen makes a stronger proof, if the scenario passes once the like writes to that table are put right too.
func (s *search) widen(t *trial, known []suspect) *trial {
	x, all := t.suspects[0], slices.Clone(t.suspects)
	if t.relief == passes || x.source == nil {
		return t
	}
	for _, y := range known {
		alike := y.source == x.source && y.From == x.From && y.Item.Whole() == x.Item.Whole() && (y.write == nil) == (x.write == nil)
		if alike && !slices.ContainsFunc(all, func(other suspect) bool { return other.Item == y.Item }) {
			all = append(all, y)
		}
	}
	if wider := s.try(all...); wider.relief == passes {
		return wider
	}
	return t
}

// narrow drops from a trial that convicts the suspects that it can do without, whole tables first.
func (s *search) narrow(t *trial) *trial {
	drop := func(unwanted func(suspect) bool) {
		if rest := slices.DeleteFunc(slices.Clone(t.suspects), unwanted); len(rest) > 0 && len(rest) < len(t.suspects) {
			if smaller := s.try(rest...); smaller.convicts() && smaller.relief >= t.relief {
				t = smaller
			}
		}
	}
	var targets []string
	for _, x := range slices.Backward(t.suspects) {
		if target := x.Item.Target; !slices.Contains(targets, target.String()) {
			targets = append(targets, target.String())
			drop(func(other suspect) bool { return other.Item.Target == target })
		}
	}
	for _, x := range slices.Backward(t.suspects) {
		drop(func(other suspect) bool { return other.Item == x.Item })
	}
	return t
}

// shows reports whether a replay has what a suspect is accused of.
func (s *search) shows(r *replay, x suspect) bool {
	if x.write == nil || content.Agree(s.failed.final(x.Item), x.Wrong, x.Fields) {
		return content.Agree(r.final(x.Item), x.Wrong, x.Fields)
	}
	return slices.ContainsFunc(r.versions[x.Item], func(v trace.Version) bool {
		return r.stepOf(v.Event) == x.From && content.Agree(v.Content, x.Wrong, x.Fields)
	})
}

// leadsTo reports whether the suspect of later is a consequence of that of earlier: putting
// that one right puts the other right too, and no passing story has the one without the other.
func (s *search) leadsTo(earlier, later *trial) bool {
	a, b := earlier.suspects[0], later.suspects[0]
	if a.Item == b.Item && slices.Equal(a.Fields, b.Fields) || earlier.relief < later.relief {
		return false
	}
	if slices.ContainsFunc(earlier.suspects, func(x suspect) bool { return x.Item == b.Item && x.write == b.write }) && len(earlier.suspects) > 1 {
		return false
	}
	if s.shows(earlier.run, b) || !s.shows(later.run, a) && s.position(a) > s.position(b) {
		return false
	}
	stands := func(r *replay, x suspect) bool { return content.Agree(r.final(x.Item), x.Wrong, x.Fields) }
	return !stands(s.failed, a) || !stands(s.failed, b) || !slices.ContainsFunc(s.passing, func(r *replay) bool {
		return !r.omits(creates) && !(r.omits(changes) && r.varied.number == b.From) && stands(r, a) && !stands(r, b)
	})
}

// earliest chooses among the trials that convict. Of two writes that only clash, the later is at
// fault, since the first was harmless when it was made. From there it walks back to what led to it.
func (s *search) earliest(convicted []*trial) *trial {
	isNear := func(x suspect) bool { return x.ground > involved && s.involves(x.Item) }
	slices.SortStableFunc(convicted, func(a, b *trial) int {
		x, y := a.suspects[0], b.suspects[0]
		switch {
		case isNear(x) != isNear(y):
			// Any change may dodge a race, so one that bears on the failure comes first.
			return map[bool]int{true: -1, false: 1}[isNear(x)]
		case a.relief != b.relief:
			return int(b.relief - a.relief)
		case (x.ground == involved) != (y.ground == involved):
			return int(y.ground - x.ground)
		case x.From != y.From:
			return y.From - x.From
		case len(a.suspects) != len(b.suspects):
			return len(a.suspects) - len(b.suspects)
		}
		return s.position(y) - s.position(x)
	})
	// A restart mends things in its own way, so what it writes yields to a wrong write of the same step.
	best := convicted[0]
	if x := best.suspects[0]; x.write == nil && x.isMended() {
		if i := slices.IndexFunc(convicted, func(t *trial) bool {
			y := t.suspects[0]
			return y.write != nil && y.ground > involved && y.From == x.From && informant(y) == informant(x)
		}); i > 0 {
			best = convicted[i]
		}
	}
	for rest := convicted; ; {
		i := slices.IndexFunc(rest, func(t *trial) bool { return t.suspects[0].ground >= interrupted && s.leadsTo(t, best) })
		if i < 0 {
			return best
		}
		best, rest = rest[i], slices.Delete(slices.Clone(rest), i, i+1)
	}
}
