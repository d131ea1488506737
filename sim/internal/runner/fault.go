package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// armedFault is a fault with the step that armed it.
type armedFault struct {
	*backend.Fault
	step scenario.Step
}

func (r *Run) arm(step scenario.Step, fault *scenario.Fault) {
	f := &backend.Fault{Fault: fault, At: cmp.Or(fault.Nth, r.options.Nth, 1)}
	r.control.Arm(f)
	r.faults = append(r.faults, armedFault{f, step})
}

// checkFired fails a scenario whose fault never fired. The last round of
// `nth: each` is the one in which it does not.
func (r *Run) checkFired() error {
	for _, f := range r.faults {
		if f.Fired || r.options.InvariantsOnly || f.Nth == 0 && f.At > 1 {
			continue
		}
		operation := "writes"
		if f.Read {
			operation = "reads"
		}
		return &result.Failure{Symptom: result.SymptomError, Line: f.step.Value.Pos.Line, Title: f.step.Title(), Problem: fmt.Sprintf(
			"this %s never fired, so the scenario tested nothing: %s made %d %s (%s), and it waited for number %d",
			f.Type, f.Process, f.Seen, operation, f.Target, f.At)}
	}
	return nil
}

// eachFired reports whether the fault with `nth: each` has fired.
func (r *Run) eachFired() bool {
	return slices.ContainsFunc(r.faults, func(f armedFault) bool { return f.Nth == 0 && f.Fired })
}
