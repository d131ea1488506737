package cause

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file deals with the trials that put several writes right at once.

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
