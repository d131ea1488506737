package runner

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const lostReply = "lost-reply"

// fault is an armed crash, pause or failure.
type fault struct {
	*scenario.Fault
	verb  string
	line  int
	title string
	nth   int
	seen  int
	armed bool
	fired bool
}

func (r *Run) arm(step scenario.Step, o *scenario.Fault) {
	f := &fault{Fault: o, verb: step.Verb, line: step.Value.Pos.Line, title: title(step), nth: o.Nth, armed: true}
	if o.Nth == 0 {
		f.nth = max(r.options.Nth, 1)
	}
	p := r.process(o.Process)
	p.faults = append(p.faults, f)
	r.faults = append(r.faults, f)
}

func (p *process) disarm(verb string) {
	for _, f := range p.faults {
		if f.verb == verb {
			f.armed = false
		}
	}
}

// trips counts an operation, and reports whether the fault fires on it.
func (f *fault) trips(read bool, target string) bool {
	class, _, _ := strings.Cut(target, "/")
	if !f.armed || f.Read != read || f.Target != scenario.Any && f.Target != class && f.Target != target {
		return false
	}
	if f.seen++; f.seen < f.nth {
		return false
	}
	f.fired, f.armed = true, f.seen < f.nth+f.Times-1
	return true
}

func (f *fault) err(target, key string) error {
	cause := seam.ErrTimeout
	switch f.Error {
	case "full":
		cause = seam.ErrFull
	case "conflict":
		cause = seam.ErrConflict
	}
	return fmt.Errorf("write %s %s: %w", target, key, cause)
}

// checkFired fails a scenario whose fault never fired. The last round of
// `nth: each` is the one in which it does not.
func (r *Run) checkFired() error {
	for _, f := range r.faults {
		if f.fired || r.options.InvariantsOnly || f.Nth == 0 && f.nth > 1 {
			continue
		}
		operation := "writes"
		if f.Read {
			operation = "reads"
		}
		return &Failure{Symptom: SymptomError, Line: f.line, Title: f.title, Problem: fmt.Sprintf(
			"this %s never fired, so the scenario tested nothing: %s made %d %s (%s), and it waited for number %d",
			f.verb, f.Process, f.seen, operation, f.Target, f.nth)}
	}
	return nil
}

func (r *Run) eachFired() bool {
	for _, f := range r.faults {
		if f.Nth == 0 && f.fired {
			return true
		}
	}
	return false
}
