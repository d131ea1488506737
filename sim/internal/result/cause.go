package result

import (
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Inquiry is what replays of a failed run showed.
type Inquiry struct {
	// Cause is nil if no experiment supports one.
	Cause *Cause
	// Needs are the changes to the story, one at a time, with which the failure does not come.
	Needs []Variation
	// Lead, if there is no Cause, is a row that the kernel has otherwise than in a passing story.
	Lead *Cause
	// Replays counts the experiments. Ended says why there were no more, or is empty if none was left.
	Replays int
	Ended   Ending
}

// Cause is nil unless one has been sought and found.
func (r *Result) Cause() *Cause {
	if r.Inquiry == nil {
		return nil
	}
	return r.Inquiry.Cause
}

// Ending is a reason to stop replaying.
type Ending string

// The endings.
const (
	OutOfReplays Ending = "out-of-replays"
	NotRepeated  Ending = "not-repeated"
	CannotReplay Ending = "cannot-replay"
)

// Cause is a write that was wrong, or that never came.
type Cause struct {
	Process ref.Ref
	Item    trace.Item
	// Write is the event of a wrong write, and 0 for one that never came.
	Write int
	// Step is the one in which it was made or was due, as the trace counts.
	Step int
	// Made is what a wrong update changed.
	Made string
	// Right is what the item should have held, as in "id=2". Absent means that it should
	// not have existed, and Unchanged that it should have stayed as it was.
	Right             string
	Absent, Unchanged bool
	// Refused means that the writer was told of a failure, since it would not rest if told of success.
	Refused bool
	// Race is zero unless the write that never came would have corrected one that lost a race.
	Race Race
	// Others counts the further writes that the experiment had to change with it.
	Others int
	// Source is the passing story that has the item right, if one has.
	Source *Variation
	// Proof says what became of the run with the write put right.
	Proof Proof
	// Later is the failure that such a run had instead, or nil.
	Later *Failure
	// Failing and Passing are the two runs around the point where they part.
	Failing, Passing []Moment
}

// Race names two writes by their events. Lost was made on a read that To had overtaken.
type Race struct{ Lost, To int }

// Proof is the experiment that supports a cause.
type Proof string

// The proofs. The first two replay the story with the write put right.
const (
	ScenarioPasses Proof = "scenario-passes"
	FailureGoes    Proof = "failure-goes"
	// LoopEnds is for a livelock: the process comes to rest once the write is refused.
	LoopEnds Proof = "loop-ends"
	// NeverComes is for a row for want of which an invariant broke: no other story has it
	// either, and no change to another write does without it.
	NeverComes Proof = "never-comes"
	// StateDiffers is for writes that cannot be changed, such as those of real agents: the
	// failure involves the row, and the kernel has it otherwise in a passing story.
	StateDiffers Proof = "state-differs"
)

// Moment is an event of one of two runs that are compared.
type Moment struct {
	trace.Event
	// Shared means that the other run has such an event there too, and Decisive that this is the write in question.
	Shared, Decisive bool
}

// Variation is one change to a scenario's story.
type Variation struct {
	Change Change
	// Line and Title are those of the step that is left out, moved, split or added.
	Line  int
	Title string
	Seed  uint64
	// Afterwards means that the added step comes after the one that failed, and can only mend.
	Afterwards bool
}

// Change is a way to vary a story.
type Change string

// The changes.
const (
	Without Change = "without"
	// Swapped takes the step before the one that comes before it.
	Swapped Change = "swapped"
	// Split takes the steps of a together in turn.
	Split    Change = "split"
	Added    Change = "added"
	Reseeded Change = "reseeded"
)
