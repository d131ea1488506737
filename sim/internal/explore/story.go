package explore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// story is a scenario in a form that is easy to edit. Its values are shared, and
// never changed in place. Each step has its verb first, and expects nothing.
type story struct {
	// file is where the paths in the steps start from.
	file string
	// header holds requires and allow.
	header *yamldoc.Value
	seed   uint64
	nodes  []string
	// settings are the cluster's, less its nodes.
	settings *yamldoc.Value
	steps    []*yamldoc.Value
}

func storyOf(sc *scenario.Scenario) story {
	st := story{
		file: sc.File, seed: sc.Seed, nodes: sc.Nodes, settings: sc.Doc.Get("cluster").Without("nodes"),
		header: sc.Doc.Without("name", "version", "seed", "reproduces", "cluster", "steps"),
	}
	for _, step := range sc.Steps {
		if step.Verb != "check" {
			st.steps = append(st.steps, unjudged(step))
		}
	}
	return st
}

// unjudged returns a step with no expectation, so that the scenario means the
// same to `netchurn run` as it did to the search.
func unjudged(step scenario.Step) *yamldoc.Value {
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
			list.Items = append(list.Items, unjudged(inner))
		}
		return v.With(step.Verb, list)
	}
	return v
}

func (st story) document() *yamldoc.Value {
	doc := yamldoc.NewMap()
	if st.header != nil {
		doc.Entries = slices.Clone(st.header.Entries)
	}
	if st.seed != 0 {
		doc = doc.With("seed", yamldoc.Text(strconv.FormatUint(st.seed, 10)))
	}
	cluster := yamldoc.NewMap().With("nodes", words(st.nodes...))
	if !st.settings.IsNull() {
		cluster.Entries = append(cluster.Entries, st.settings.Entries...)
	}
	doc = doc.With("cluster", cluster).With("steps", yamldoc.NewList(st.steps...))
	doc.Pos.File = st.file
	return doc
}

func (st story) with(steps ...[]*yamldoc.Value) story {
	st.steps = slices.Concat(steps...)
	return st
}

// splice puts steps in the place of those from i up to j.
func (st story) splice(i, j int, steps ...*yamldoc.Value) story {
	return st.with(st.steps[:i], steps, st.steps[j:])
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

func verbOf(step *yamldoc.Value) string    { return step.Entries[0].Key }
func subjectOf(step *yamldoc.Value) string { return step.Entries[0].Value.Text }

// classOf is the kind of an object, or operator, agent or cni for a process.
func classOf(subject string) string {
	class, _, _ := strings.Cut(subject, "/")
	return class
}

func nameOf(subject string) string {
	_, name, _ := strings.Cut(subject, "/")
	return name
}

func newStep(verb, subject string) *yamldoc.Value {
	return yamldoc.NewMap().With(verb, yamldoc.Text(subject))
}

func words(texts ...string) *yamldoc.Value {
	list := yamldoc.NewList()
	for _, text := range texts {
		list.Items = append(list.Items, yamldoc.Text(text))
	}
	return list
}

// parseFlow reads the inside of a flow map.
func parseFlow(text string) (*yamldoc.Value, error) {
	docs, err := yamldoc.Parse("", []byte("{"+text+"}"))
	if err != nil {
		return nil, fmt.Errorf("{%s}: %w", text, err)
	}
	return docs[0], nil
}
