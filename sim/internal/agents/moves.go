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
	Steps  *yamldoc.Value              `yaml:"steps,required" help:"In them, ${KIND} is the name of some object of that kind, and ${podIP} and ${nodeIP} are the addresses of ${pod} and ${node}."`
	Choose map[string][]*yamldoc.Value `yaml:"choose" help:"Further placeholders, each with the values that it is drawn from. One that stands alone keeps its value's type."`
	Weight int                         `yaml:"weight" min:"1" max:"100" help:"How often it is drawn, against the explorer's own moves of 1 to 10; 3 if not given."`
}

// Uses reports whether the move's steps have a placeholder.
func (m Move) Uses(name string) bool {
	return slices.Contains(placeholder.Values{}.Unknown(m.Steps.String()), "${"+name+"}")
}

// Filled returns the steps with each placeholder replaced: by its name in names, or else by the
// value of choose that pick takes.
func (m Move) Filled(names map[string]string, pick func([]*yamldoc.Value) *yamldoc.Value) *yamldoc.Value {
	steps := m.Steps
	for _, name := range slices.Sorted(maps.Keys(m.Choose)) {
		value := pick(m.Choose[name])
		steps = replaceWhole(steps, "${"+name+"}", value).Replace("${"+name+"}", value.Text)
	}
	for name, text := range names {
		steps = steps.Replace("${"+name+"}", text)
	}
	return steps
}

// replaceWhole puts a value in the place of each scalar that is only the placeholder. Such a
// scalar mostly needs quotes, which would make text of a number.
func replaceWhole(v *yamldoc.Value, placeholder string, value *yamldoc.Value) *yamldoc.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == yamldoc.Scalar && v.Text == placeholder:
		return value
	}
	out := *v
	out.Items, out.Entries = slices.Clone(v.Items), slices.Clone(v.Entries)
	for i, item := range v.Items {
		out.Items[i] = replaceWhole(item, placeholder, value)
	}
	for i, e := range v.Entries {
		out.Entries[i].Value = replaceWhole(e.Value, placeholder, value)
	}
	return &out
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
		switch choices := m.Choose[name]; {
		case values[name] != "":
			return nil, m.Steps.Errorf("choose: ${%s} has a meaning already, so give yours another name", name)
		case len(choices) == 0:
			return nil, m.Steps.Errorf("choose gives no value for %s", name)
		case slices.ContainsFunc(choices, func(v *yamldoc.Value) bool { return v.IsNull() || v.Kind != yamldoc.Scalar }):
			return nil, m.Steps.Errorf("choose: each value for %s is a word or a number", name)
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
		all = append(all, m.Filled(values, func(choices []*yamldoc.Value) *yamldoc.Value { return choices[round%len(choices)] }))
	}
	return all, nil
}

// WeightOrDefault is the weight with its default.
func (m Move) WeightOrDefault() int { return cmp.Or(m.Weight, 3) }
