package explore

import (
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// draft is a scenario in a form that is easy to edit. Its values are shared, and
// never changed in place. Each step has its verb first, and expects nothing.
type draft struct {
	// file is where the paths in the steps start from.
	file string
	// header holds requires and allow.
	header  *yamldoc.Value
	version int
	seed    uint64
	nodes   []string
	// settings are the cluster's, less its nodes.
	settings *yamldoc.Value
	// agents are those of the settings.
	agents agents.List
	steps  []*yamldoc.Value
}

func draftOf(sc *scenario.Scenario) draft {
	d := draft{
		file: sc.File, version: sc.Settings.Version, seed: sc.Seed, nodes: sc.Nodes, settings: sc.Doc.Get("cluster").Without("nodes"),
		agents: sc.Agents, header: sc.Doc.Without("name", "version", "seed", "reproduces", "fails", "cluster", "steps"),
	}
	for _, step := range sc.Steps {
		if step.Verb != "check" {
			d.steps = append(d.steps, withoutExpectation(step))
		}
	}
	return d
}

// withoutExpectation returns a step with no expectation, so that the scenario means the
// same to `netchurn run` as it did to the search.
func withoutExpectation(step scenario.Step) *yamldoc.Value {
	v := step.Value
	if verbOf(v) != step.Verb {
		v = yamldoc.Merge(yamldoc.NewMap().With(step.Verb, nil), v)
	}
	switch action := step.Action.(type) {
	case *scenario.Send, *scenario.Inject, *scenario.CNI:
		return v.With("expect", yamldoc.Text(scenario.Any))
	case *scenario.Together:
		list := yamldoc.NewList()
		for _, inner := range action.Steps {
			list.Items = append(list.Items, withoutExpectation(inner))
		}
		return v.With(step.Verb, list)
	}
	return v
}

func (d draft) document() *yamldoc.Value {
	doc := yamldoc.NewMap()
	if d.header != nil {
		doc.Entries = slices.Clone(d.header.Entries)
	}
	if d.version > 1 {
		doc = doc.With("version", yamldoc.Text(strconv.Itoa(d.version)))
	}
	if d.seed != 0 {
		doc = doc.With("seed", yamldoc.Text(strconv.FormatUint(d.seed, 10)))
	}
	cluster := yamldoc.NewMap().With("nodes", words(d.nodes...))
	if !d.settings.IsNull() {
		cluster.Entries = append(cluster.Entries, d.settings.Entries...)
	}
	doc = doc.With("cluster", cluster).With("steps", yamldoc.NewList(d.steps...))
	doc.Pos.File = d.file
	return doc
}

func (d draft) with(steps ...[]*yamldoc.Value) draft {
	d.steps = slices.Concat(steps...)
	return d
}

// splice puts steps in the place of those from i up to j.
func (d draft) splice(i, j int, steps ...*yamldoc.Value) draft {
	return d.with(d.steps[:i], steps, d.steps[j:])
}

// lastBefore returns the index of the last step before j that matches, or -1.
func (d draft) lastBefore(j int, matches func(*yamldoc.Value) bool) int {
	i := j - 1
	for i >= 0 && !matches(d.steps[i]) {
		i--
	}
	return i
}

// flat returns the steps, with those of each together in its place.
func flat(steps []*yamldoc.Value) (all []*yamldoc.Value) {
	for _, step := range steps {
		if verbOf(step) == "together" {
			all = append(all, flat(step.Entries[0].Value.Items)...)
		} else {
			all = append(all, step)
		}
	}
	return all
}

func verbOf(step *yamldoc.Value) string     { return step.Entries[0].Key }
func subjectOf(step *yamldoc.Value) ref.Ref { return ref.Parse(step.Entries[0].Value.Text) }

// creates reports whether a step creates an object of a kind.
func creates(step *yamldoc.Value, kind string) bool {
	return verbOf(step) == "create" && subjectOf(step).Kind == kind
}

func newStep(verb string, subject ref.Ref) *yamldoc.Value {
	return yamldoc.NewMap().With(verb, yamldoc.Text(subject.String()))
}

func words(texts ...string) *yamldoc.Value {
	list := yamldoc.NewList()
	for _, text := range texts {
		list.Items = append(list.Items, yamldoc.Text(text))
	}
	return list
}
