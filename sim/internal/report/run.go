// Package report tells people and programs what a run found.
package report

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// KernelVariable tells a guest which --kernel booted it, for the command that
// repeats a run.
const KernelVariable = "NETCHURN_BOOTED_BY"

// Run is a scenario's result, with the conditions under which it ran.
type Run struct {
	result.Result
	Scenario *scenario.Scenario
	Bugs     seam.Bugs
	Kernel   string
	ESP      string
	// ForcedESP means that the engine was asked for by name.
	ForcedESP bool
	// Strict means that warnings were failures.
	Strict bool
	// Patience is how much longer than their periods the run would wait for real agents.
	Patience time.Duration
	// Program is the binary that has the run's systems, by a name or path that sudo can find.
	Program string
	// Again replaces the command that repeats the run.
	Again string
	// Page is the path of the run's time line, once that is written.
	Page string
}

// Command is a shell command that repeats the run.
func (r *Run) Command() string {
	if r.Again != "" {
		return r.Again
	}
	command := Quote(r.Binary()) + " run " + Quote(r.Scenario.File) + " " + r.Flags()
	if guest.Inside() {
		return command
	}
	return "sudo " + command
}

// Binary is the program that can repeat the run.
func (r *Run) Binary() string { return cmp.Or(r.Program, "netchurn") }

// Flags are those that make netchurn run repeat the run.
func (r *Run) Flags() string {
	words := []string{"--seed", strconv.FormatUint(r.Scenario.Seed, 10)}
	for _, bug := range slices.Sorted(maps.Keys(r.Bugs)) {
		words = append(words, "--bug", Quote(bug))
	}
	for _, name := range r.Scenario.ProgramNames() {
		if path, ok := tools.Overridden(name); ok {
			words = append(words, "--program", Quote(name+"="+path))
		}
	}
	if r.Strict {
		words = append(words, "--strict")
	}
	if r.Patience > 0 {
		words = append(words, "--patience", r.Patience.String())
	}
	if r.ForcedESP {
		words = append(words, "--esp", r.ESP)
	}
	if guest.Inside() {
		words = append(words, "--kernel", Quote(cmp.Or(os.Getenv(KernelVariable), guest.Auto)))
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./=:+@%-]+$`)

// Quote makes one shell word of any text.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

type jsonRun struct {
	File    string         `json:"file"`
	Name    string         `json:"name"`
	Result  result.Outcome `json:"result"`
	Trace   string         `json:"trace"`
	Seconds float64        `json:"seconds"`
	Kernel  string         `json:"kernel"`
	ESP     string         `json:"esp"`
	result.Tally
	Programs []result.Program `json:"programs,omitempty"`
	Waited   float64          `json:"waitedSeconds,omitempty"`
	Warnings []result.Warning `json:"warnings,omitempty"`
	Skipped  string           `json:"skipped,omitempty"`
	Page     string           `json:"page,omitempty"`
	Failure  *jsonFailure     `json:"failure,omitempty"`
}

type jsonFailure struct {
	Line    int    `json:"line"`
	Symptom string `json:"symptom"`
	Wanted  string `json:"wantedSymptom,omitempty"`
	Message string `json:"message"`
	// Cause is left out unless an experiment supports one.
	Cause *jsonCause `json:"cause,omitempty"`
}

type jsonCause struct {
	Process ref.Ref `json:"process"`
	trace.Item
	// Write is the event of the wrong write, and is left out for one that never came.
	Write   int          `json:"write,omitempty"`
	Step    int          `json:"step"`
	Line    int          `json:"line"`
	Proof   result.Proof `json:"proof"`
	Message string       `json:"message"`
}

// WriteJSON writes one line.
func (r *Run) WriteJSON(w io.Writer) error {
	line := jsonRun{
		File: r.Scenario.File, Name: r.Scenario.Name, Result: r.Outcome, Trace: trace.Hash(r.Events),
		Seconds: r.Took.Round(time.Microsecond).Seconds(), Kernel: r.Kernel, ESP: r.ESP, Skipped: r.Skipped, Page: r.Page,
		Tally: r.Tally, Warnings: r.Warnings, Programs: r.Programs, Waited: r.Waited.Round(time.Millisecond).Seconds(),
	}
	if f := r.Failure; f != nil {
		line.Failure = &jsonFailure{Line: f.Line, Symptom: f.Symptom, Wanted: f.WantedSymptom, Message: Message(f)}
	}
	if c := r.Cause(); c != nil {
		line.Failure.Cause = &jsonCause{c.Process, c.Item, c.Write, c.Step, r.stepEvent(c.Step).Line, c.Proof, Printable(r.accusation(c))}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}
