package report

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// AgentFacts say how long the run waited for real agents, and which programs it ran.
func (r *Run) AgentFacts() (facts []Fact) {
	if r.Waited > 0 {
		text := fmt.Sprintf("waited %.1fs for the agents' periods", r.Waited.Seconds())
		if r.Failure != nil && r.Failure.Symptom != result.SymptomPassed {
			text += "; --patience waits longer"
		}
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

// version identifies a program that has no version by its path.
func version(p result.Program) string {
	if p.Version == "" {
		return "(" + Printable(p.Path) + ")"
	}
	return Printable(p.Version)
}
