package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// story is what a replay plays. Steps are numbered as the failed run's trace has them: building
// the cluster is 0, and converging is one past the last.
type story struct {
	steps     []plannedStep
	seed      uint64
	converges bool
	// variation is zero for the scenario as it is written, and for a beginning of it.
	variation result.Variation
	// varied is the step that is left out, moved, split or added.
	varied plannedStep
}

type plannedStep struct {
	scenario.Step
	// number is that of the scenario's step. An added one has the number of the step before it.
	number int
	added  bool
}

// role is what a step does for a story.
type role int

const (
	// observes sends or checks, and changes nothing.
	observes role = iota
	// disturbs makes work harder, and leaves alone what the cluster should become.
	disturbs
	// restores ends a disturbance.
	restores
	creates
	changes
)

func roleOf(step scenario.Step) role {
	switch a := step.Action.(type) {
	case *scenario.Send, *scenario.Inject, *scenario.Probe, *scenario.Check:
		return observes
	case *scenario.Hold, *scenario.Fault, *scenario.Cut, *scenario.Flap, *scenario.Tamper, *scenario.CNI, *scenario.Advance:
		return disturbs
	case *scenario.Release, *scenario.Heal:
		return restores
	case *scenario.Signal:
		if a.Type == scenario.Start || a.Type == scenario.Resume {
			return restores
		}
		return disturbs
	case *scenario.Create:
		return creates
	case *scenario.Together:
		r := observes
		for _, inner := range a.Steps {
			r = max(r, roleOf(inner))
		}
		return r
	}
	return changes
}

// lastActing is the last step, up to a given one, in which processes may have had something to do.
func lastActing(sc *scenario.Scenario, step int) int {
	for step > 0 && step <= len(sc.Steps) && roleOf(sc.Steps[step-1]) == observes {
		step--
	}
	return step
}

// upTo is the scenario's story as far as a step.
func upTo(sc *scenario.Scenario, last int) story {
	s := story{seed: sc.Seed, converges: last > len(sc.Steps)}
	for i, step := range sc.Steps[:min(last, len(sc.Steps))] {
		s.steps = append(s.steps, plannedStep{Step: step, number: i + 1})
	}
	return s
}

// vary puts other steps in the place of those from i up to j.
func (s story) vary(change result.Change, varied plannedStep, i, j int, instead ...plannedStep) story {
	s.steps = slices.Concat(s.steps[:i], instead, s.steps[j:])
	s.varied, s.variation = varied, result.Variation{Change: change, Line: varied.Value.Pos.Line, Title: varied.Title()}
	return s
}

// adding puts a step in at an index.
func (s story) adding(step scenario.Step, i int) story {
	added := plannedStep{Step: step, added: true}
	if i > 0 {
		added.number = s.steps[i-1].number
	}
	longer := s.vary(result.Added, added, i, i, added)
	longer.variation.Afterwards = i == len(s.steps) && !s.converges
	return longer
}

// omits reports whether the story leaves out a step in one of the roles.
func (s story) omits(roles ...role) bool {
	return s.variation.Change == result.Without && slices.Contains(roles, roleOf(s.varied.Step))
}

// judged is the number of steps that come before the one that failed.
func (s story) judged() int {
	if s.converges {
		return len(s.steps)
	}
	return max(len(s.steps)-1, 0)
}

// omissions leave out each step that has one of the roles, the latest first.
func (s story) omissions(roles ...role) (stories []story) {
	for i, step := range slices.Backward(s.steps[:s.judged()]) {
		if slices.Contains(roles, roleOf(step.Step)) {
			stories = append(stories, s.vary(result.Without, step, i, i+1))
		}
	}
	return stories
}

// reorderings swap steps that are about different things, and split those that happen at once.
func (s story) reorderings() (stories []story) {
	for i, step := range slices.Backward(s.steps) {
		if together, ok := step.Action.(*scenario.Together); ok {
			var inTurn []plannedStep
			for _, inner := range together.Steps {
				inTurn = append(inTurn, plannedStep{Step: inner, number: step.number})
			}
			stories = append(stories, s.vary(result.Split, step, i, i+1, inTurn...))
		}
		if i == 0 {
			continue
		}
		if before := s.steps[i-1]; roleOf(step.Step) >= restores && roleOf(before.Step) >= creates && step.Subject != before.Subject {
			stories = append(stories, s.vary(result.Swapped, step, i-1, i+1, step, before))
		}
	}
	return stories
}

// reseedings let the processes run in other orders. Seed 0 has no races at all.
func (s story) reseedings() (stories []story) {
	for seed := range uint64(2) {
		if other := s; seed != s.seed {
			other.seed, other.variation = seed, result.Variation{Change: result.Reseeded, Seed: seed}
			stories = append(stories, other)
		}
	}
	return stories
}

// remedies add each step before the last one that does something, and then after that one.
func (s story) remedies(steps []scenario.Step) (stories []story) {
	end := len(s.steps)
	for end > 0 && roleOf(s.steps[end-1].Step) == observes {
		end--
	}
	for _, step := range steps {
		if end > 0 {
			stories = append(stories, s.adding(step, end-1))
		}
		stories = append(stories, s.adding(step, max(end, s.judged())))
	}
	return stories
}

func restartStep(process ref.Ref) scenario.Step {
	return addedStep("restart", process, &scenario.Signal{Process: process, Type: scenario.Restart})
}

// waitStep outlasts every retry, and two sweeps.
func waitStep() scenario.Step {
	const wait = 2*seam.SweepInterval + time.Minute
	return addedStep("advance", ref.Ref{Kind: strings.TrimSuffix(wait.String(), "0s")}, &scenario.Advance{By: wait})
}

func addedStep(verb string, subject ref.Ref, action scenario.Action) scenario.Step {
	text := "{" + verb + ": " + subject.String() + "}"
	return scenario.Step{Verb: verb, Subject: subject, Value: &yamldoc.Value{Text: text}, Text: text, Action: action}
}

// numberOf turns a step of the story's own trace into one of the scenario's.
func (s story) numberOf(sc *scenario.Scenario, traced int) (number int, added bool) {
	switch {
	case traced == 0:
		return 0, false
	case traced > len(s.steps):
		return len(sc.Steps) + 1, false
	}
	return s.steps[traced-1].number, s.steps[traced-1].added
}
