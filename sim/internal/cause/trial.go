package cause

import (
	"fmt"
	"slices"
	"strings"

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
