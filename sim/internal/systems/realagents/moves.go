package realagents

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// describedMoves returns those of the agents' descriptions. kinds may have placeholders.
func describedMoves(list agents.List, kinds []string) (moves []sim.Move) {
	for _, a := range list {
		for i, m := range a.Moves {
			moves = append(moves, sim.Move{
				Name: fmt.Sprintf("move %d of %s", i+1, a.Name), Weight: m.WeightOrDefault(),
				Make: func(g sim.Gen) []string { return makeDescribed(g, m, kinds) },
			})
		}
	}
	return moves
}

// makeDescribed returns no steps if a placeholder has nothing to stand for, or if a step would
// create what exists or change what does not.
func makeDescribed(g sim.Gen, m agents.Move, kinds []string) (texts []string) {
	values := map[string]string{ref.KindNode: g.Node()}
	for _, kind := range kinds {
		if o := sim.Pick(g, g.World.List(kind)...); o != nil && kind != ref.KindNode {
			values[kind] = o.Name
		}
	}
	if n := g.World.Node(values[ref.KindNode]); n != nil {
		values["nodeIP"] = n.Machine().Addresses().IP.String()
	}
	if p := g.World.Pod(values[seam.KindPod]); p != nil && p.IP.IsValid() {
		values["podIP"] = p.IP.String()
	}
	if slices.ContainsFunc(slices.Concat(kinds, []string{"nodeIP", "podIP"}), func(name string) bool { return values[name] == "" && m.Uses(name) }) {
		return nil
	}
	pick := func(choices []*yamldoc.Value) *yamldoc.Value { return sim.Pick(g, choices...) }
	exists := map[ref.Ref]bool{}
	for _, step := range m.Filled(values, pick).Items {
		if !isPossible(g.World, step, exists) {
			return nil
		}
		text := step.String()
		texts = append(texts, text[1:len(text)-1])
	}
	return texts
}

// isPossible notes in exists what the step creates or deletes, for the steps that follow it.
func isPossible(w sim.World, step *yamldoc.Value, exists map[ref.Ref]bool) bool {
	for _, verb := range []string{"create", "update", "delete"} {
		subject := step.Get(verb)
		if subject == nil || subject.Kind != yamldoc.Scalar {
			continue
		}
		object := ref.Parse(subject.Text)
		there, changed := exists[object]
		if !changed {
			there = w.Get(object.Kind, object.Name) != nil
		}
		exists[object] = verb != "delete"
		return there == (verb != "create")
	}
	return true
}
