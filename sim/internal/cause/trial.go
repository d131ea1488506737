package cause

import (
	"fmt"
	"slices"
	"strings"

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
	// goes means that the run got past the failure, and then failed in another way, or that a pod did not run.
	goes
	passes
)

// try plays each set of edits once.
func (s *search) try(suspects ...suspect) *trial {
	var edits edit.List
	var key strings.Builder
	for _, x := range suspects {
		edits = append(edits, x.Edit)
		fmt.Fprintln(&key, x.Item.Node, x.Item, x.From, x.Until, x.Supplier, x.Refuses, x.Fields, x.Wrong.Exists(), x.Wrong.Text(x.Fields), x.Right.Exists(), x.Right.Text(x.Fields))
	}
	run, known := s.tried[key.String()]
	if !known {
		run = s.play(experiment{story: upTo(s.sc, len(s.sc.Steps)+1), edits: edits})
		s.tried[key.String()] = run
	}
	t := &trial{suspects: suspects, run: run}
	if run != nil {
		t.relief = s.reliefOf(t)
	}
	debug(t)
	if x := suspects[0]; run != nil && len(suspects) == 1 && x.undoes && x.ground > involved && !x.Refuses && run.livelocked() {
		x.Refuses = true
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
	case own != nil && own.Symptom == f.Symptom && own.Error() == f.Error() && t.suspects[0].undoes:
		// It was only put off.
		return stays
	case own != nil, s.idlesAPod(t):
		return goes
	}
	return passes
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

// idlesAPod reports whether a pod that ran at the failure did not in the trial.
func (s *search) idlesAPod(t *trial) bool {
	step := s.failure.Step
	return slices.ContainsFunc(s.failed.after[step].pods, func(pod string) bool { return !slices.Contains(t.run.after[step].pods, pod) })
}

// convicts reports whether the trial supports its suspect as the cause.
func (t *trial) convicts() bool {
	return t.relief == passes || t.relief == goes && t.suspects[0].ground > involved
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
	if x.write == nil {
		return content.Agree(r.contentAt(x.Item, r.endOf(s.failure.Step)), x.Wrong, x.Fields)
	}
	return slices.ContainsFunc(r.versions[x.Item], func(v trace.Version) bool {
		return r.stepOf(v.Event) == x.From && content.Agree(v.Content, x.Wrong, x.Fields)
	})
}

// leadsTo reports whether the suspect of later is a consequence of that of earlier: putting
// that one right puts the other right too, and no passing story has the one without the other.
func (s *search) leadsTo(earlier, later *trial) bool {
	a, b := earlier.suspects[0], later.suspects[0]
	if a.Item == b.Item && slices.Equal(a.Fields, b.Fields) && (a.write == nil || b.write == nil || a.write == b.write) {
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
	slices.SortStableFunc(convicted, func(a, b *trial) int {
		x, y := a.suspects[0], b.suspects[0]
		switch {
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
	if x := convicted[0].suspects[0]; x.write == nil && x.isMended() {
		if i := slices.IndexFunc(convicted, func(t *trial) bool {
			y := t.suspects[0]
			return y.write != nil && y.ground > involved && y.From == x.From && informant(y) == informant(x)
		}); i > 0 {
			convicted = convicted[i:]
		}
	}
	for best, rest := convicted[0], convicted[1:]; ; {
		i := slices.IndexFunc(rest, func(t *trial) bool { return t.suspects[0].ground >= interrupted && s.leadsTo(t, best) })
		if i < 0 {
			return best
		}
		best, rest = rest[i], slices.Delete(slices.Clone(rest), i, i+1)
	}
}
