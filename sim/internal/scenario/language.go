// Package scenario is the scenario language: it turns YAML into typed steps, and
// refuses a bad file before anything is run.
package scenario

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// The invariants that the engine itself brings.
const (
	UniqueAddress   = "unique-address"
	ExplainedFate   = "explained-fate"
	TenantIsolation = "tenant-isolation"
	Undisturbed     = "undisturbed"
	Reachable       = "reachable"
	NoLeaks         = "no-leaks"
	Quiet           = "quiet"
	PluginCheck     = "plugin-check"
	// These two judge only clusters with real agents.
	ServiceBackend = "service-backend"
	AgentExit      = "agent-exit"
)

// The warnings that the engine itself gives.
const (
	PodNeverRan       = "pod-never-ran"
	PodWithoutAddress = "pod-without-address"
	EmptySetting      = "empty-setting"
	NothingJudged     = "nothing-judged"
)

// MapNeverPinned is the warning for a name under an agent's maps that no node was seen to have.
const MapNeverPinned = "map-never-pinned"

// ExitOnError, under allow, lets a real agent exit once a fault or an outage has failed one of its calls.
const ExitOnError = "exit-on-error"

// Registry is the set of systems that scenarios can use. It is safe for
// concurrent use.
type Registry struct {
	Systems []sim.System
	// All is the language with every system enabled.
	All *Language

	mu        sync.Mutex
	languages map[string]*Language
}

// NewRegistry fails if two systems claim one name.
func NewRegistry(systems ...sim.System) (*Registry, error) {
	all, err := newLanguage(systems)
	return &Registry{Systems: systems, All: all, languages: map[string]*Language{}}, err
}

// Extender is a system's settings that add systems to the language of their own scenario.
type Extender interface {
	Extension(sim.Settings) []sim.System
}

func (r *Registry) language(settings sim.Settings) (*Language, error) {
	var enabled []sim.System
	var key strings.Builder
	for _, s := range r.Systems {
		if s.Enabled == nil || s.Enabled(settings) {
			enabled = append(enabled, s)
			key.WriteString(s.Name + " ")
		}
	}
	var more []sim.System
	for _, part := range settings.Parts {
		if extender, ok := reflect.TypeAssert[Extender](part); ok {
			more = append(more, extender.Extension(settings)...)
		}
	}
	if more != nil {
		return newLanguage(append(enabled, more...))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.languages[key.String()]; l != nil {
		return l, nil
	}
	l, err := newLanguage(enabled)
	if err == nil {
		r.languages[key.String()] = l
	}
	return l, err
}

// Kind is a kind with the parts of all systems.
type Kind struct {
	Name         string
	Spec, Status []reflect.Type
	Derived      bool
	Only         string
	Parts        []sim.Kind
}

// Language is all that a set of systems lets a scenario say.
type Language struct {
	Systems    []sim.System
	Kinds      map[string]*Kind
	Tables     map[string]*table.Def
	Verbs      map[string]sim.Verb
	Addresses  map[string]sim.AddressForm
	Layers     []sim.Layer
	Bugs       []sim.Bug
	Invariants []string
	Warnings   []string
	Reasons    []string
	Ways       []string

	builtin map[string]parseFunc
	scanned scanned
}

func newLanguage(systems []sim.System) (*Language, error) {
	l := &Language{
		builtin: verbs(),
		Systems: systems, Kinds: map[string]*Kind{}, Tables: map[string]*table.Def{},
		Verbs: map[string]sim.Verb{}, Addresses: map[string]sim.AddressForm{},
	}
	for _, s := range append([]sim.System{core()}, systems...) {
		if err := l.add(s); err != nil {
			return nil, fmt.Errorf("register system %s: %w", s.Name, err)
		}
	}
	l.addNodePart(sim.Kind{Name: seam.KindNode, Spec: reflect.TypeFor[seam.NodeRanges]()})
	l.addNodePart(sim.Kind{Name: seam.KindNode, Spec: reflect.TypeFor[seam.NodeLink]()})
	slices.Sort(l.Invariants)
	l.Invariants = slices.Compact(l.Invariants)
	return l, nil
}

func (l *Language) add(s sim.System) error {
	for _, k := range s.Kinds {
		l.addKind(k)
	}
	for _, t := range s.Tables {
		if l.Tables[t.TableName()] != nil {
			return fmt.Errorf("table %s is registered already", t.TableName())
		}
		l.Tables[t.TableName()] = table.Of(t)
	}
	for _, v := range s.Verbs {
		if slices.Contains(yieldingVerbs, v.Name) {
			delete(l.builtin, v.Name)
		}
		if slices.Contains(l.VerbNames(), v.Name) {
			return fmt.Errorf("verb %s is registered already", v.Name)
		}
		l.Verbs[v.Name] = v
	}
	for _, b := range s.Bugs {
		if slices.Contains(l.BugNames(), b.Name) {
			return fmt.Errorf("bug %s is registered already", b.Name)
		}
		l.Bugs = append(l.Bugs, b)
	}
	for _, a := range s.Addresses {
		l.Addresses[a.Prefix] = a
	}
	for _, i := range s.Invariants {
		l.Invariants = append(l.Invariants, i.Name)
	}
	for _, w := range s.Warnings {
		l.Warnings = append(l.Warnings, w.Name)
	}
	l.Layers = packet.With(l.Layers, s.Layers)
	l.Reasons = append(l.Reasons, s.Reasons...)
	l.Ways = append(l.Ways, s.Traffic.Ways...)
	return nil
}

func (l *Language) addKind(part sim.Kind) {
	k := l.Kinds[part.Name]
	if k == nil {
		k = &Kind{Name: part.Name}
		l.Kinds[part.Name] = k
	}
	if part.Spec != nil {
		k.Spec = append(k.Spec, part.Spec)
	}
	if part.Status != nil {
		k.Status = append(k.Status, part.Status)
	}
	if part.Only != "" {
		k.Only = part.Only
	}
	k.Derived = k.Derived || part.Derived
	k.Parts = append(k.Parts, part)
}

// addNodePart adds fields to a node, unless a system has taken one of their names.
func (l *Language) addNodePart(part sim.Kind) {
	if !slices.ContainsFunc(yamldoc.Keys(part.Spec), l.Kinds[seam.KindNode].HasField) {
		l.addKind(part)
	}
}

// HasField reports whether the kind's spec has a field of that name.
func (k *Kind) HasField(name string) bool { return slices.Contains(yamldoc.Keys(k.Spec...), name) }

// KindNames returns the kinds, sorted.
func (l *Language) KindNames() []string { return slices.Sorted(maps.Keys(l.Kinds)) }

// TableNames returns the tables, sorted.
func (l *Language) TableNames() []string { return slices.Sorted(maps.Keys(l.Tables)) }

// Targets returns what the reads or writes of a fault can be narrowed to.
func (l *Language) Targets() []string {
	targets := []string{Any, "table", "api", Plugin}
	for _, name := range l.TableNames() {
		targets = append(targets, "table/"+name)
	}
	for _, name := range l.KindNames() {
		targets = append(targets, "api/"+name)
	}
	return targets
}

// VerbNames returns the verbs, sorted.
func (l *Language) VerbNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(l.builtin)), maps.Keys(l.Verbs))
	slices.Sort(names)
	return names
}

// BugNames returns the switchable bugs.
func (l *Language) BugNames() (names []string) {
	for _, b := range l.Bugs {
		names = append(names, b.Name)
	}
	return names
}

// core is what every cluster has, whatever its systems.
func core() sim.System {
	s := sim.System{
		Name: "core",
		Kinds: []sim.Kind{
			{Name: seam.KindNode, Spec: reflect.TypeFor[seam.NodeSpec]()},
			{Name: seam.KindPod, Spec: reflect.TypeFor[seam.PodSpec](), Status: reflect.TypeFor[seam.PodStatus]()},
		},
		Warnings: []sim.Warning{{Name: PodNeverRan}, {Name: PodWithoutAddress}, {Name: EmptySetting}, {Name: NothingJudged}, {Name: ExitOnError}},
		Tables:   machineTables(),
		Layers:   packet.Layers(),
		Reasons:  append([]string{"kernel/", "no_route", "link_cut", "link_mtu", "connection_reset", "connection_lost"}, slices.Concat(xfrmCounters(), probe.KeptReasons())...),
		Traffic:  sim.Traffic{Ways: []string{"local", "plain"}},
	}
	for _, name := range []string{UniqueAddress, ExplainedFate, TenantIsolation, Undisturbed, Reachable, NoLeaks, Quiet, PluginCheck, ServiceBackend, AgentExit} {
		s.Invariants = append(s.Invariants, sim.Invariant{Name: name})
	}
	return s
}
