package runner

import (
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. Error means that the scenario could not be carried out as
// written, so it tested nothing.
const (
	Pass  Outcome = "pass"
	Fail  Outcome = "fail"
	Skip  Outcome = "skip"
	Error Outcome = "error"
)

// The symptoms that are neither an invariant nor a drop reason.
const (
	SymptomExpect   = "expect"
	SymptomCheck    = "check"
	SymptomLivelock = "livelock"
	SymptomPanic    = "panic"
	SymptomError    = "error"
)

// Result is what a run found.
type Result struct {
	Outcome Outcome
	// Failure is set unless the run passed or was skipped.
	Failure *Failure
	Events  []trace.Event
	Steps   int
	Packets int
}

// Failure says where a run went wrong, and how.
type Failure struct {
	Symptom string
	// Step counts as in the trace; Line and Title are that step's.
	Step  int
	Line  int
	Title string
	// Problem is set for a broken invariant or an error; Want and Got otherwise,
	// or as well.
	Problem   string
	Want, Got string
	// Fate is the packet at fault, if any, and Packet its event.
	Fate   *kernel.Fate
	Packet int
	// Rows are the rows that the packet used or the invariant named, the most
	// telling last.
	Rows []Row
}

// Row names a row of a node's table. An empty Key stands for all of them.
type Row struct {
	Node, Table, Key string
}

// Error is the failure on one line.
func (f *Failure) Error() string {
	switch {
	case f.Want == "":
		return f.Problem
	case f.Problem == "":
		return "want " + f.Want + ", got " + f.Got
	}
	return f.Problem + ": want " + f.Want + ", got " + f.Got
}

// classify turns what ended a step into its failure.
func classify(err error) *Failure {
	var (
		failure  *Failure
		mismatch *sim.Mismatch
		panicked *sched.PanicError
	)
	switch {
	case errors.As(err, &failure):
		return failure
	case errors.As(err, &mismatch):
		return &Failure{Symptom: SymptomCheck, Want: mismatch.Want, Got: mismatch.Got}
	case errors.As(err, &panicked):
		return &Failure{Symptom: SymptomPanic, Problem: fmt.Sprintf("%v\n%s", panicked, panicked.Stack)}
	case errors.Is(err, sched.ErrLivelock):
		return &Failure{Symptom: SymptomLivelock, Problem: err.Error()}
	}
	return &Failure{Symptom: SymptomError, Problem: cluster.ExplainLimit(err).Error()}
}
