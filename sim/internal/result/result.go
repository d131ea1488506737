// Package result is what a run gave. Reports and the explorer read nothing else of it.
package result

import (
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. Error means that the scenario could not be carried out as
// written, so it tested nothing. Known means that it failed just as its `fails` says.
const (
	Pass  Outcome = "pass"
	Known Outcome = "known"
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
	// SymptomWarning fails a strict run that would have passed with warnings.
	SymptomWarning = "warning"
	// SymptomPassed fails a run that passed although its scenario has `fails`.
	SymptomPassed = "passed"
)

// Result is what a run found.
type Result struct {
	Outcome Outcome
	// Failure is set unless the run passed or was skipped.
	Failure *Failure
	// Inquiry is set once the cause of the failure has been sought.
	Inquiry *Inquiry
	// Skipped is the reason for a skip, with the remedy.
	Skipped string
	Events  []trace.Event
	Steps   int
	Packets int
	Tally   Tally
	// Warnings are known once the run has converged.
	Warnings []Warning
	// Took is real time. Only Execute sets it.
	Took time.Duration
	// Waited is the real time for which converging waited for real agents.
	Waited time.Duration
	// Programs are the real programs of the run, the API server included.
	Programs []Program
	// Frames, Tables and Wireshark are there if the run was captured, and Tables also if real programs failed.
	Frames []trace.Frame
	Tables []Dump
	// Wireshark has what the systems add to the frames.
	Wireshark []sim.Wireshark
}

// Program is a real program that took part in a run.
type Program struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Path    string `json:"path"`
}

// Failure says where a run went wrong, and how.
type Failure struct {
	Symptom string
	// WantedSymptom is what the scenario's `fails` names, if the run failed in another way.
	WantedSymptom string
	// Origin tells apart failures that have one symptom: it is the check that broke,
	// the line that panicked, or the verb that could not be carried out. It names
	// nothing of the run, so two runs that fail alike have the same.
	Origin string
	// AfterEachStep means that the check which broke is made again after any further step.
	AfterEachStep bool
	// Defect says how traffic suffered, if it did.
	Defect Defect
	// MachineFault means that the machine could not carry the run, as when it is out of
	// descriptors. The symptom is then error, and says nothing of the code under test.
	MachineFault bool
	// Step counts as in the trace; Line and Title are that step's.
	Step  int
	Line  int
	Title string
	// Nth is what `nth: each` stood for in the run.
	Nth int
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
	// WrongRow is the one row that an invariant found fault with, or zero.
	WrongRow Row
	// Objects are the objects and processes that the failure is about.
	Objects []ref.Ref
	// Unnumbered is Problem in words that cite no line of the file, if Problem does.
	Unnumbered string
}

// ConvergeTitle is the Title of a failure that came after the last step.
const ConvergeTitle = "converge after the last step"

// Row names a row of a node's table. An empty Key stands for all of them.
type Row = sim.Row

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

// Dump is one table of one node, as the kernel has it.
type Dump struct {
	Node, Table string
	Columns     []string
	Rows        []*yamldoc.Value
	// Keys name the rows as the trace does.
	Keys []string
	Err  error
}
