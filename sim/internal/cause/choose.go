package cause

import (
	"slices"

	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file chooses the cause among the trials that convict.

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
		lacksReason := r.omits(creates) || r.omits(changes) && r.varied.number == b.From
		return !lacksReason && stands(r, a) && !stands(r, b)
	})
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

// isCleared reports whether the trial's write was right when it was made. A story that ends with
// its step has to pass. Then it is right if that story fails once the write is changed, if a later
// step can be blamed for that item instead, or if one has replaced it and its model is a story that creates less.
func (s *search) isCleared(t *trial, convicted []*trial) bool {
	x := t.suspects[0]
	if x.write == nil || x.From >= lastActing(s.sc, min(s.failure.Step, len(s.sc.Steps))) || x.write.changedNothing() {
		return false
	}
	beginning := experiment{story: upTo(s.sc, x.From), invariantsOnly: true}
	beginning.converges = true
	if r := s.play(beginning); r == nil || r.failure() != nil {
		return false
	}
	if x.source != nil && x.source.omits(creates) && s.failed.stepOf(s.failed.lastChange(x.Item, x.Fields)) > x.From {
		return true
	}
	if slices.ContainsFunc(convicted, func(other *trial) bool { return other.suspects[0].From > x.From && other.suspects[0].Item == x.Item }) {
		return true
	}
	beginning.edits = editsOf(t.suspects)
	r := s.play(beginning)
	return r != nil && r.failure() != nil
}

// onlyBlocks reports whether nothing speaks against the trial's write but that the packet which did
// harm used its row: a story that ends before the packet is sent breaks no invariant.
func (s *search) onlyBlocks(t *trial) bool {
	x := t.suspects[0]
	return s.isHarm() && x.ground == involved && !s.isWrongAfter(s.lastActing, x, false)
}

// uncorrected does not blame a write that lost a race: another process wrote to its table or kind
// after the writer had looked there. Its writer could not have known, and should have checked afterwards.
func (s *search) uncorrected(t *trial) *trial {
	x := t.suspects[0]
	if x.write == nil || x.undoes || len(t.suspects) > 1 {
		return t
	}
	for _, read := range x.write.Provenance.Reads {
		i := slices.IndexFunc(s.writes, func(other write) bool {
			return read.Saw < other.ID && other.ID < x.write.ID && other.Actor != x.process && other.Item().Whole() == read.Item
		})
		if i < 0 || read.Cached || read.Item != x.Item.Whole() {
			continue
		}
		fields := x.Fields
		if !s.failed.final(x.Item).Exists() {
			fields = nil
		}
		y, ok := s.supply(x.Item, x.Wrong.With(x.Right, x.Fields), fields, x.From, x.ground, x.process)
		if y.source, y.model, y.race = x.source, x.model, (result.Race{Lost: x.write.ID, To: s.writes[i].ID}); ok {
			if corrected := s.try(y); corrected.relief >= t.relief {
				return corrected
			}
		}
	}
	return t
}
