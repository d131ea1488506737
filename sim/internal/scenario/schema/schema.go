// Package schema describes the scenario language as a JSON Schema. It takes kinds,
// tables, verbs and names from the registry, and accepts all that validation does.
package schema

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

type schema = yamldoc.JSONSchema

// variable is what a repeat fills in, after which the text could be anything.
const variable = `\$\{\w+\}`

// builder collects the definitions that several places refer to.
type builder struct {
	*scenario.Language
	// common is set while the steps of clusters with agents are described, and is what all of those have.
	common *scenario.Language
	defs   map[string]*schema
}

// certain is the language whose kinds and tables have the fields that it gives them.
func (b *builder) certain() *scenario.Language { return cmp.Or(b.common, b.Language) }

// Of returns the schema of a document.
func Of(registry *scenario.Registry) *yamldoc.JSONSchema {
	without, common := splitAgents(registry)
	b := &builder{registry.All, common, map[string]*schema{}}
	s := fields[scenario.Header]()
	s.Schema, s.Title, s.Required, s.Defs = yamldoc.Draft, "netchurn scenario", []string{"steps"}, b.defs
	symptom := names(slices.Concat(b.Invariants, b.Reasons,
		[]string{result.SymptomExpect, result.SymptomCheck, result.SymptomLivelock, result.SymptomPanic}))
	b.defs["symptom"] = symptom
	bugs := object()
	for _, bug := range b.Bugs {
		bugs.Properties[bug.Name] = described(ref("symptom"), bug.Description)
	}
	refine(s, "reproduces", bugs)
	refine(s, "fails", ref("symptom"))
	refine(s, "requires", oneOrMany(names(features.Names())))
	refine(s, "allow", oneOrMany(names(slices.Concat(b.Invariants, b.Warnings))))
	refine(s, "version", yamldoc.Enum("1", "2"))
	s.Properties["cluster"] = described(b.cluster().OrNull(), "The cluster before the first step.")
	s.Properties["steps"] = described(&schema{Type: []string{"array"}}, "Each is a verb with its subject, and then options.")
	s.PatternProperties = map[string]*schema{`^(x-|\$schema$)`: {Description: "Ignored: a place for notes and anchors."}}
	if plain := (&builder{without, nil, b.defs}).document(); common == nil {
		s.AllOf = []*schema{plain}
	} else {
		s.If, s.Then, s.Else = hasAgents(), b.document(), plain
	}
	return s
}

// document holds the steps of a document to the builder's language.
func (b *builder) document() *schema {
	b.define("entry", func() *schema {
		// An alias may put a list of steps in the place of one.
		return &schema{If: &schema{Type: []string{"array"}}, Then: b.steps(), Else: b.define("step", b.step)}
	})
	return &schema{Properties: map[string]*schema{"steps": b.steps()}}
}

func (b *builder) cluster() *schema {
	var settings, limits []reflect.Type
	for _, system := range b.Systems {
		settings, limits = append(settings, system.Settings), append(limits, system.Limits)
	}
	s := yamldoc.Schema(structs(append(settings, reflect.TypeFor[scenario.Outset]())...)...)
	nodes := yamldoc.AnyOf(&schema{Type: []string{"array"}, Items: yamldoc.Schema(reflect.TypeFor[string]())}, yamldoc.Schema(reflect.TypeFor[uint16]()))
	s.Properties["nodes"] = described(nodes.OrNull(), "Names, or a count: n1, n2, ...")
	s.Properties["limits"] = described(yamldoc.Schema(structs(limits...)...).OrNull(), "Small spaces force reuse.")
	if b.common != nil {
		refine(s, "agents", agentEntries())
	}
	return s
}

// structs leaves out nil, and makes sure that the result describes a map.
func structs(types ...reflect.Type) []reflect.Type {
	return append(slices.DeleteFunc(slices.Clone(types), func(t reflect.Type) bool { return t == nil }), reflect.TypeFor[struct{}]())
}

func fields[T any]() *schema { return yamldoc.Schema(reflect.TypeFor[T]()) }

func object() *schema { return fields[struct{}]() }

func ref(name string) *schema { return &schema{Ref: "#/$defs/" + name} }

func (b *builder) steps() *schema {
	return &schema{Type: []string{"array"}, Items: ref(b.nameOf("entry"))}
}

func oneOrMany(item *schema) *schema {
	return yamldoc.AnyOf(item, &schema{Type: []string{"array"}, Items: item})
}

func text(pattern string) *schema { return &schema{Type: []string{"string"}, Pattern: pattern} }

// names accepts the words, of which one that ends in a slash is a prefix.
func names(words []string) *schema {
	var whole, prefixes []string
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		if strings.HasSuffix(word, "/") {
			prefixes = append(prefixes, word)
		} else {
			whole = append(whole, word)
		}
	}
	s := yamldoc.Enum(whole...)
	if prefixes != nil {
		s.AnyOf = append(s.AnyOf, text("^("+strings.Join(prefixes, "|")+")."))
	}
	return s
}

func described(s *schema, description string) *schema {
	out := *s
	out.Description = description
	return &out
}

// refine says more about an optional field than its Go type does, and keeps its help.
func refine(s *schema, name string, property *schema) *schema {
	s.Properties[name] = described(property.OrNull(), s.Properties[name].Description)
	return s
}

func merged(parts ...*schema) *schema {
	s := object()
	for _, part := range parts {
		maps.Copy(s.Properties, part.Properties)
		s.Required, s.AllOf = append(s.Required, part.Required...), append(s.AllOf, part.AllOf...)
	}
	return s
}

// when holds a map to then, if it has the key with such a value.
func when(key string, value, then *schema) *schema {
	return &schema{If: &schema{Required: []string{key}, Properties: map[string]*schema{key: value}}, Then: then}
}

// define returns a reference to a definition, which it builds the first time.
func (b *builder) define(name string, build func() *schema) *schema {
	if name = b.nameOf(name); b.defs[name] == nil {
		b.defs[name] = build()
	}
	return ref(name)
}

// nameOf keeps the definitions for clusters with agents apart from the others.
func (b *builder) nameOf(definition string) string {
	if b.common != nil {
		return "agents." + definition
	}
	return definition
}
