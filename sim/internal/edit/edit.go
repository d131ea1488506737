// Package edit changes what simulated processes write, for an experiment that asks whether a
// failure would have come without that. No run that gives a verdict has an edit.
package edit

import (
	"fmt"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Edit keeps a row or an object from holding what is suspected to be wrong.
type Edit struct {
	Item trace.Item
	// A write that would leave the item Wrong leaves it Right. The writer is told of success.
	Wrong, Right content.Content
	// Refuses has such a write fail instead, for a writer that would never rest after a success that was none.
	Refuses bool
	// Fields are those that are compared and replaced. None stands for the whole item.
	Fields []string
	// From and Until are the first and the last step in which the edit applies, as the trace counts.
	From, Until int
	// Supplier, if set, is the process in whose name Right is written at step From, unasked.
	Supplier ref.Ref
}

var errRefused = fmt.Errorf("refused for an experiment: %w", seam.ErrTimeout)

// isWrong holds any write to be wrong that makes a row which an undone write made.
func (e *Edit) isWrong(written content.Content) bool {
	undoesRow := e.Item.IsRow() && !e.Right.Exists() && e.Supplier == ref.Ref{}
	return undoesRow && written.Exists() || content.Agree(written, e.Wrong, e.Fields)
}

// List is the edits of one run.
type List []Edit

// Instead returns what takes the place of a write in a step, if an edit applies to it.
func (l List) Instead(step int, item trace.Item, written content.Content) (instead content.Content, edited bool, refusal error) {
	for _, e := range l {
		if e.Item == item && e.From <= step && step <= e.Until && e.isWrong(written) {
			if e.Refuses {
				return written, true, errRefused
			}
			written, edited = written.With(e.Right, e.Fields), true
		}
	}
	return written, edited, nil
}
