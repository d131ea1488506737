package agents

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Settings is the field agents of a scenario's cluster.
type Settings struct {
	Entries *yamldoc.Value `yaml:"agents" help:"Unmodified programs, which run against a real API server in place of the built-in systems."`

	list List
}

// List holds the agents of a cluster. It is empty for one that runs in virtual time.
type List []*Agent

// Of returns the agents of a scenario.
func Of(settings sim.Settings) List {
	for _, part := range settings.Parts {
		if s, ok := reflect.TypeAssert[interface{ agents() List }](part); ok {
			return s.agents()
		}
	}
	return nil
}

func (s *Settings) agents() List { return s.list }

// Validate reads the descriptions.
func (s *Settings) Validate(sim.Settings) error {
	if s.Entries.IsNull() {
		return nil
	}
	entries := s.Entries.Items
	if s.Entries.Kind != yamldoc.List {
		entries = []*yamldoc.Value{s.Entries}
	}
	if len(entries) == 0 {
		return s.Entries.Errorf("agents is empty: name one or more, or leave it out for the built-in systems")
	}
	for _, entry := range entries {
		a, err := readEntry(entry)
		if err != nil {
			return err
		}
		if err := s.list.admit(a); err != nil {
			return entry.Errorf("%v", err)
		}
		s.list = append(s.list, a)
	}
	return nil
}

// admit refuses an agent that clashes with itself, or with those before it.
func (l List) admit(a *Agent) error {
	switch {
	case l.Named(a.Name) != nil:
		return fmt.Errorf("the agent %s is named twice", a.Name)
	case a.CNI != nil && l.WithCNI() != nil:
		return fmt.Errorf("both %s and %s have cni, and a node takes one network configuration", l.WithCNI().Name, a.Name)
	}
	for name, earlier := range l.Kinds() {
		if kind, both := a.Kinds[name]; both && kind != earlier {
			return fmt.Errorf("the kind %s is %s of %s for an earlier agent", name, earlier.Kind, earlier.APIVersion)
		}
	}
	all := append(slices.Clip(l), a)
	for name := range all.Kinds() {
		if all.Named(name) != nil {
			return fmt.Errorf("%s names both an agent and a kind, so steps could not tell them apart", name)
		}
	}
	return nil
}

// Named returns nil if no agent has the name.
func (l List) Named(name string) *Agent {
	return l.first(func(a *Agent) bool { return a.Name == name })
}

// WithCNI returns the agent that gives pods their network, or nil.
func (l List) WithCNI() *Agent {
	return l.first(func(a *Agent) bool { return a.CNI != nil })
}

func (l List) first(matches func(*Agent) bool) *Agent {
	if i := slices.IndexFunc(l, matches); i >= 0 {
		return l[i]
	}
	return nil
}

// Kinds returns the agents' own kinds, by their names in steps.
func (l List) Kinds() map[string]KindName {
	kinds := map[string]KindName{}
	for _, a := range l {
		maps.Copy(kinds, a.Kinds)
	}
	return kinds
}

// Maps returns the names of the agents' BPF maps, sorted.
func (l List) Maps() (names []string) {
	for _, a := range l {
		names = append(names, a.Maps...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unmet returns the first program that this machine lacks, with the remedy.
func (s *Settings) Unmet() error {
	if len(s.list) == 0 {
		return nil
	}
	if guest.Inside() {
		return errors.New("real agents do not run in a guest: leave out --kernel")
	}
	for _, name := range kubeapi.Programs {
		if _, err := tools.Find(name); err != nil {
			return err
		}
	}
	for _, a := range s.list {
		if a.missing != nil {
			return a.missing
		}
		for _, name := range a.Needs {
			if _, err := spawn.Find(".", name); err != nil {
				return fmt.Errorf("%s needs the program %s: install the package that has it", a.Name, name)
			}
		}
	}
	return nil
}

// NamedFiles returns the descriptions, their manifests, and the binaries that lie with them.
func (s *Settings) NamedFiles() (paths []string) {
	for _, a := range s.list {
		paths = slices.Concat(paths, a.files, a.NamedFiles())
	}
	return paths
}
