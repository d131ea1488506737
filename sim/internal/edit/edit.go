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
	// RefusedAfter, if set, is an event after which every write to the item fails instead. It is
	// for a writer that would never rest after a success.
	RefusedAfter int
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

// Instead returns what takes the place of the run's next write, if an edit applies to it.
func (l List) Instead(run *trace.Recorder, item trace.Item, written content.Content) (instead content.Content, edited bool, refusal error) {
	for _, e := range l {
		switch {
		case e.Item != item || run.Step < e.From || run.Step > e.Until:
		case e.RefusedAfter > 0 && run.Latest() >= e.RefusedAfter:
			return written, true, errRefused
		case e.RefusedAfter == 0 && e.isWrong(written):
			written, edited = written.With(e.Right, e.Fields), true
		}
	}
	return written, edited, nil
}
