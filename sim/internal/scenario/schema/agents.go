package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// ownName matches the name of an agent, or of one of its kinds. Descriptions may lie in other
// files, so a schema cannot tell which names there are.
const ownName = `^[a-z][a-z0-9-]*`

// splitAgents returns the language of clusters without agents, and what every cluster with
// agents has. The second is nil if the registry has no such clusters.
func splitAgents(registry *scenario.Registry) (without, common *scenario.Language) {
	i := slices.IndexFunc(registry.Systems, func(s sim.System) bool {
		return s.Settings != nil && reflect.PointerTo(s.Settings).Implements(reflect.TypeFor[scenario.Extender]()) &&
			slices.Contains(yamldoc.Keys(s.Settings), "agents")
	})
	if i < 0 {
		return registry.All, nil
	}
	// Systems that go together still do so when some are left out, and the sample is valid.
	others, _ := scenario.NewRegistry(slices.Delete(slices.Clone(registry.Systems), i, i+1)...)
	alone, _ := scenario.NewRegistry(registry.Systems[i])
	sample, _ := alone.Read("sample", []byte("{cluster: {agents: {name: sample, binary: sample}}, steps: []}"))
	return others.All, sample[0].Language
}

// hasAgents matches a document whose cluster has agents.
func hasAgents() *schema {
	given := &schema{Not: &schema{Type: []string{"null"}}}
	cluster := &schema{Type: []string{"object"}, Required: []string{"agents"}, Properties: map[string]*schema{"agents": given}}
	return &schema{Required: []string{"cluster"}, Properties: map[string]*schema{"cluster": cluster}}
}

func agentEntries() *schema {
	description := yamldoc.PartialSchema(reflect.TypeFor[agents.Agent](), reflect.TypeFor[agents.Source]())
	return oneOrMany(yamldoc.AnyOf(yamldoc.Enum(agents.ShippedNames()...), described(text("[./]"), "The path of a description."), description))
}

// orOwn accepts any name besides the words, in a cluster with agents.
func (b *builder) orOwn(words []string, pattern string) *schema {
	if b.common == nil {
		return names(words)
	}
	return yamldoc.AnyOf(names(words), text(pattern))
}

// ownSubjects matches the subjects that are an agent's processes or objects.
func (b *builder) ownSubjects() *schema {
	s := text(ownName + "(/.|$)")
	s.Not = text("^(" + strings.Join(b.common.KindNames(), "|") + ")(/|$)")
	return s
}

// ownKind stands for an agent's own kinds. It has the fields of the Go systems' kinds as well,
// whose names an agent's may share.
func (b *builder) ownKind(options func(*scenario.Kind) *schema) (forms []form) {
	own := options(&scenario.Kind{Spec: []reflect.Type{reflect.TypeFor[agents.Fields]()}})
	others := b.ownSubjects()
	for _, name := range b.KindNames() {
		if b.common.Kinds[name] == nil {
			either := merged(options(b.Kinds[name]), own)
			either.Required = nil
			forms = append(forms, form{ofKind(name), either})
			others.AllOf = append(others.AllOf, &schema{Not: ofKind(name)})
		}
	}
	return append(forms, form{others, own})
}

// withAgents changes the verbs whose subjects or options differ for real agents.
func (b *builder) withAgents(verbs map[string]verb) {
	anyObject := yamldoc.AnyOf(subject(b.common.KindNames()...), text(ownName+"/."))
	process := yamldoc.AnyOf(b.ownSubjects(), text(variable))
	changed := map[string]verb{
		"create":  {subject: anyObject, forms: append(b.byKind(creation), b.ownKind(creation)...)},
		"update":  {subject: anyObject, forms: append(b.byKind(update), b.ownKind(update)...)},
		"delete":  {subject: anyObject, forms: append(b.byKind(deletion), b.ownKind(deletion)...)},
		"check":   {subject: yamldoc.AnyOf(anyObject, process), forms: append(b.byKind(b.check), form{b.ownSubjects(), merged(fields[scenario.ObjectCheck](), b.checkProcess().options)})},
		"start":   {subject: process, forms: only(yamldoc.PartialSchema(reflect.TypeFor[agents.Launch]()))},
		"restart": {subject: process, forms: only(yamldoc.PartialSchema(reflect.TypeFor[agents.Launch]()))},
	}
	for _, name := range []string{"stop", "resume", "hold", "release", "crash", "pause", "fail"} {
		changed[name] = verb{subject: process, forms: verbs[name].forms}
	}
	for name, v := range changed {
		v.help = verbs[name].help
		changed[name] = v
	}
	maps.Copy(verbs, changed)
}

// targets returns what a fault can be narrowed to.
func (b *builder) targets() *schema {
	known := b.certain().Targets()
	if b.common != nil {
		for _, name := range agents.KernelTables {
			known = append(known, "table/"+name)
		}
	}
	return b.orOwn(known, "^(api|table)/.")
}
