package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tally says how much a run's verdict is worth.
type Tally struct {
	// Judged packets had to have the fate that they had. Excused ones were lost, and
	// the trace says why that is no fault. Together they are all that were sent.
	Judged  int `json:"judged"`
	Excused int `json:"excused"`
	// NotTried packets were due and not sent: an end was pending, an excuse already
	// covered the path, or the network was too large to try every pair.
	NotTried int `json:"notTried"`
	// Excuses splits Excused by the name of the excuse.
	Excuses map[string]int `json:"excuses,omitempty"`
}

// Excuse counts packets under an excuse.
func (t *Tally) Excuse(name string, packets int) {
	if t.Excuses == nil {
		t.Excuses = map[string]int{}
	}
	t.Excused += packets
	t.Excuses[name] += packets
}

// Add counts the packets of another run too.
func (t *Tally) Add(other Tally) {
	t.Judged += other.Judged
	t.NotTried += other.NotTried
	for name, packets := range other.Excuses {
		t.Excuse(name, packets)
	}
}

func (t Tally) String() string {
	var excuses []string
	for _, name := range slices.Sorted(maps.Keys(t.Excuses)) {
		excuses = append(excuses, fmt.Sprintf("%d %s", t.Excuses[name], name))
	}
	detail := ""
	if len(excuses) > 0 {
		detail = " (" + strings.Join(excuses, ", ") + ")"
	}
	return fmt.Sprintf("%d packets judged, %d excused%s, %d not tried", t.Judged, t.Excused, detail, t.NotTried)
}

// Warning is something that a run left untested.
type Warning struct {
	// Name is what a scenario's allow calls it.
	Name    string `json:"name"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (w Warning) String() string { return w.Name + ": " + w.Message }

// FailOnWarnings turns a pass with warnings into a failure, as a strict run wants.
func (r *Result) FailOnWarnings() {
	if r.Outcome != Pass || len(r.Warnings) == 0 {
		return
	}
	var problems []string
	for _, w := range r.Warnings {
		problems = append(problems, w.String())
	}
	r.Outcome = Fail
	r.Failure = &Failure{
		Symptom: SymptomWarning, Origin: r.Warnings[0].Name, Step: r.Steps + 1, Line: r.Warnings[0].Line,
		Title: "a strict run has warnings", Problem: strings.Join(problems, "\n"),
	}
}
