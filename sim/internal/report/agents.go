package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// AgentFacts say how long the run waited for real agents, and which programs it ran.
func (r *Run) AgentFacts() (facts []Fact) {
	var text string
	if r.Waited > 0 {
		text = fmt.Sprintf("waited %.1fs for the agents' periods", r.Waited.Seconds())
	}
	if r.mayNeedPatience() {
		text = cmp.Or(text, "waited for no period") + "; --patience waits longer"
	}
	if text != "" {
		facts = append(facts, Fact{"time", text})
	}
	var programs []string
	for _, p := range r.Programs {
		programs = append(programs, p.Name+" "+version(p))
	}
	if programs != nil {
		facts = append(facts, Fact{"ran", strings.Join(programs, ", ")})
	}
	return facts
}

// mayNeedPatience reports whether real agents were found at fault when the run converged.
func (r *Run) mayNeedPatience() bool {
	f := r.Failure
	return len(r.Scenario.Agents) > 0 && f != nil && f.Title == result.ConvergeTitle && f.Symptom != result.SymptomError && f.Symptom != result.SymptomPassed
}

// version identifies a program that has no version by its path.
func version(p result.Program) string {
	if p.Version == "" {
		return "(" + Printable(p.Path) + ")"
	}
	return Printable(p.Version)
}
