package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// This file turns what moves return into steps. One that cannot be read ends the run.

func checkMoves(systems []sim.System) error {
	for _, system := range systems {
		for _, move := range system.Moves {
			if (move.Make == nil) == (move.Steps == nil) {
				return fmt.Errorf("the move %q of system %s needs one of Make and Steps", move.Name, system.Name)
			}
		}
	}
	return nil
}

// make returns the steps of a move, without taking them.
func (g *generator) make(move *sim.Move) []scenario.Step {
	if move.Steps == nil {
		return g.parse(move.Make(g.Gen)...)
	}
	return g.stepsOf(valuesOf(move.Steps(g.Gen))...)
}

func valuesOf(typed []sim.Step) (values []*yamldoc.Value) {
	for _, step := range typed {
		values = append(values, scenario.ValueOf(step))
	}
	return values
}

func (g *generator) parse(texts ...string) (steps []scenario.Step) {
	for _, text := range texts {
		parsed, err := g.scenario.ParseStep(text)
		if err != nil {
			g.ended, g.invalid = true, fmt.Errorf("{%s}: %w", text, err)
			return nil
		}
		steps = append(steps, parsed...)
	}
	return g.admit(steps)
}

func (g *generator) stepsOf(values ...*yamldoc.Value) (steps []scenario.Step) {
	for _, value := range values {
		parsed, err := g.scenario.StepsOf(value)
		if err != nil {
			g.ended, g.invalid = true, fmt.Errorf("%s: %w", value, err)
			return nil
		}
		steps = append(steps, parsed...)
	}
	return g.admit(steps)
}

// admit returns no steps if any of them needs a feature that the kernel lacks.
func (g *generator) admit(steps []scenario.Step) []scenario.Step {
	for _, name := range g.scenario.Language.Features(steps) {
		if features.Check(name) != nil {
			include(&g.lacking, name)
			return nil
		}
	}
	if spelt := spellOutDeletes(steps); spelt != nil {
		return g.stepsOf(spelt...)
	}
	return steps
}

// createsOf returns a move's steps if each is a create, and otherwise nil. A step that
// is not valid is reported when its move is drawn as a change.
func (g *generator) createsOf(move *sim.Move) (steps []scenario.Step) {
	if move.Steps == nil {
		return g.parseCreates(move.Make(g.Gen))
	}
	for _, value := range valuesOf(move.Steps(g.Gen)) {
		parsed, err := g.scenario.StepsOf(value)
		if err != nil || verbOf(value) != "create" {
			return nil
		}
		steps = append(steps, parsed[0])
	}
	return steps
}

func (g *generator) parseCreates(texts []string) (steps []scenario.Step) {
	// Most moves do something else, and parsing them all would slow the search down.
	if slices.ContainsFunc(texts, func(text string) bool { return !strings.HasPrefix(text, "create: ") }) {
		return nil
	}
	for _, text := range texts {
		parsed, err := g.scenario.ParseStep(text)
		if err != nil {
			return nil
		}
		steps = append(steps, parsed[0])
	}
	return steps
}

// inside returns a step without its braces, which is how moves and ParseStep spell it.
func inside(step *yamldoc.Value) string {
	text := step.String()
	return text[1 : len(text)-1]
}

func insides(steps []*yamldoc.Value) (texts []string) {
	for _, step := range steps {
		texts = append(texts, inside(step))
	}
	return texts
}
