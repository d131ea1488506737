package cause

import "github.com/netchurn/netchurn/sim/internal/scenario"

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
		if last := &s.writes[len(s.writes)-1]; w.Actor != last.Actor {
			return nil
		}
		if x, ok := s.rewrite(w, s.failed.contentAt(w.Item(), s.phase.ID), named); ok {
			suspects = append(suspects, x)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	if t := s.try(suspects...); t.relief == passes {
		return t
	}
	return nil
}
