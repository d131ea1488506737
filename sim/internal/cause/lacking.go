package cause

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// lackingRow is the row for want of which an invariant broke, if nothing has ever written it: one
// that the invariant names, or the last that a lost packet looked for on a node of its own path.
// A step's expectation does not count, since it may be the mistake.
func (s *search) lackingRow() (row trace.Item) {
	f := s.failure
	wanted := f.WrongRow
	if lost := f.Symptom == scenario.Reachable || f.Symptom == scenario.Undisturbed; lost && f.Fate != nil && !f.Fate.Delivered && len(f.Rows) > 0 {
		last := f.Rows[len(f.Rows)-1]
		if node := ref.Node(last.Node); node.String() == f.Fate.Place && slices.Contains(f.Objects, node) {
			wanted = last
		}
	}
	if item := trace.ItemOn(wanted.Node, ref.Table(wanted.Table), wanted.Key); wanted.Key != "" && len(s.failed.versions[item]) == 0 && !s.failed.has(item) {
		return item
	}
	return row
}

// neverWritten returns the lacking row as the cause, if every story has been played, and none has
// it or does the same work without it. Its content is then unknown, so no trial can supply it.
func (s *search) neverWritten() *result.Cause {
	row := s.wantedRow
	needless := slices.ContainsFunc(s.passing, func(r *replay) bool { return !r.omits(creates, changes) })
	if row == (trace.Item{}) || needless || s.ended != "" || s.budget.cut || len(s.failed.after[s.failure.Step].hindered) > 0 {
		return nil
	}
	return &result.Cause{Process: ref.Agent(row.Node), Item: row, Step: min(s.lastActing, lastActing(s.sc, len(s.sc.Steps))), Proof: result.NeverComes}
}
