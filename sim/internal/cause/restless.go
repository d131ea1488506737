package cause

import (
	"slices"

	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// restlessWrite is the last resort for a converged cluster that is not quiet: the writes of the sweep that showed
// it, if they are all by one process. Of two processes that undo each other's work, either may be right.
func (s *search) restlessWrite() *trial {
	if s.failure.Symptom != scenario.Quiet {
		return nil
	}
	var suspects []suspect
	for i := range s.writes {
		w := &s.writes[i]
		if w.ID < s.phase.ID {
			continue
		}
		if x, ok := s.rewrite(w, s.failed.contentAt(w.Item(), s.phase.ID), named); ok {
			suspects = append(suspects, x)
		}
	}
	if len(suspects) == 0 || slices.ContainsFunc(s.writes, func(w write) bool { return w.ID > s.phase.ID && w.Actor != suspects[0].process }) {
		return nil
	}
	if t := s.try(suspects...); t.relief == passes {
		return t
	}
	return nil
}
