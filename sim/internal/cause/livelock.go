package cause

import (
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	// endlessWrites is how often one item is written in the step of a livelock, at least, if it is part of the loop.
	endlessWrites  = 20
	mostLoopTrials = 3
)

// endlessWrite looks for the cause of a livelock: the first write to have come round many times. The
// stories next to it are not played, since each would take the whole budget to fail.
func (s *search) endlessWrite() *trial {
	total := map[trace.Item]int{}
	for _, w := range s.writes {
		if w.number == s.failure.Step {
			total[w.Item()]++
		}
	}
	seen, trials := map[trace.Item]int{}, 0
	for i := range s.writes {
		w := &s.writes[i]
		if w.number != s.failure.Step || total[w.Item()] < endlessWrites {
			continue
		}
		if seen[w.Item()]++; seen[w.Item()] != endlessWrites/2 {
			continue
		}
		e := edit.Edit{Item: w.Item(), Wrong: w.after, Right: w.before, From: w.number, Until: w.number, RefusedAfter: w.ID - 1}
		if t := s.try(suspect{Edit: e, process: w.Actor, write: w, undoes: true, ground: named}); t.run != nil && len(t.run.after) > w.number && !t.run.wreckedBy(w.number) {
			return t
		}
		if trials++; trials == mostLoopTrials {
			break
		}
	}
	return nil
}
