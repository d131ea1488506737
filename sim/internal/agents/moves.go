package agents

import (
	"cmp"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Move is something that the explorer may do to an agent's own kinds.
type Move struct {
	Steps  *yamldoc.Value      `yaml:"steps,required" help:"In them, ${KIND} is the name of some object of that kind, and ${podIP} and ${nodeIP} are the addresses of ${pod} and ${node}."`
	Choose map[string][]string `yaml:"choose" help:"Further placeholders, each with the values that it is drawn from."`
	Weight int                 `yaml:"weight" min:"1" max:"100" help:"How often it is drawn, against the explorer's own moves of 1 to 10; 3 if not given."`
}

// Uses reports whether the move's steps have a placeholder.
func (m Move) Uses(name string) bool {
	return slices.Contains(placeholder.Values{}.Unknown(m.Steps.String()), "${"+name+"}")
}

// Filled returns the steps, each placeholder replaced by its value.
func (m Move) Filled(values map[string]string) *yamldoc.Value {
	steps := m.Steps
	for name, value := range values {
		steps = steps.Replace("${"+name+"}", value)
	}
	return steps
}

// Samples returns the steps once for each value of choose, so that they can be checked when
// the file is read. kinds are all that the cluster has.
func (m Move) Samples(kinds []string) (all []*yamldoc.Value, _ error) {
	if m.Steps.Kind != yamldoc.List || len(m.Steps.Items) == 0 {
		return nil, m.Steps.Errorf("the steps of a move are a list of one or more")
	}
	values, rounds := map[string]string{ref.KindPod + "IP": "10.0.1.2", ref.KindNode + "IP": "198.18.0.1"}, 1
	for _, kind := range kinds {
		values[kind] = "x"
	}
	for _, name := range slices.Sorted(maps.Keys(m.Choose)) {
		if len(m.Choose[name]) == 0 {
			return nil, m.Steps.Errorf("choose gives no value for %s", name)
		}
		values[name], rounds = "", max(rounds, len(m.Choose[name]))
	}
	known := placeholder.Values{}
	for name := range values {
		known["${"+name+"}"] = ""
	}
	if err := known.Check(m.Steps.String()); err != nil {
		return nil, m.Steps.Errorf("%v", err)
	}
	for round := range rounds {
		for name, choices := range m.Choose {
			values[name] = choices[round%len(choices)]
		}
		all = append(all, m.Filled(values))
	}
	return all, nil
}

// WeightOrDefault is the weight with its default.
func (m Move) WeightOrDefault() int { return cmp.Or(m.Weight, 3) }
