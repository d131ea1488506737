package cluster

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/kernel"
)

type resident struct {
	kernel.Resident
	key reflect.Type
}

// relinker is a Resident that keeps state by interface index. Indexes are
// reused, so it must hear when a row of the Links table comes or goes.
type relinker interface {
	Relink(link string) error
}

// readdresser is a Resident that keeps the machine's addresses, and must hear when they change.
type readdresser interface {
	Readdress() error
}

// Witness is an Explainer that watches a user's maps during a probe.
type Witness interface {
	kernel.Explainer
	// Changes returns what has changed since BeforeProbe.
	Changes() []kernel.MapChange
	// AfterProbe undoes what BeforeProbe did.
	AfterProbe() error
}

func (m *Machine) Resident(key reflect.Type, load func() (kernel.Resident, error)) (kernel.Resident, error) {
	for _, r := range m.residents {
		if r.key == key {
			return r.Resident, nil
		}
	}
	loaded, err := load()
	if err != nil {
		return nil, ExplainLimit(err)
	}
	if err := m.connect(loaded); err != nil {
		return nil, errors.Join(err, loaded.Close())
	}
	m.residents = append(m.residents, resident{loaded, key})
	return loaded, nil
}

// connect gives a new resident the links that exist, and starts to poll its descriptors.
func (m *Machine) connect(r kernel.Resident) error {
	if plugger, ok := r.(kernel.Plugger); ok {
		for _, index := range slices.Sorted(maps.Keys(m.wires)) {
			if err := plugger.Plug(m.wires[index].iface); err != nil {
				return fmt.Errorf("plug a link: %w", err)
			}
		}
	}
	if _, ok := r.(probing.Reporter); ok {
		m.hasDatapath = true
		if err := m.syncPeers(m.cluster.underlay.owners()); err != nil {
			return err
		}
	}
	if pump, ok := r.(probing.Pump); ok {
		return m.cluster.pumps.add(func() error { return m.pump(pump) }, pump.Descriptors()...)
	}
	return nil
}

// eachResident calls f for the machine's residents that are a T, oldest first.
func eachResident[T any](m *Machine, f func(T) error) error {
	for _, r := range m.residents {
		if typed, ok := r.Resident.(T); ok {
			if err := f(typed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Machine) relink(link string) error {
	return eachResident(m, func(r relinker) error { return r.Relink(link) })
}

// report offers an event to each Reporter, until one makes something of it.
func (m *Machine) report(event []byte) (hop kernel.Hop, ok bool) {
	for _, r := range m.residents {
		if reporter, is := r.Resident.(probing.Reporter); is {
			if hop = reporter.Report(event); hop.Point != "" || hop.Dropped != "" {
				return hop, true
			}
		}
	}
	return hop, false
}

// Explain asks the machine's Explainers for the cause of a drop, and for what it changed.
func (m *Machine) Explain(drop kernel.Drop) (reason string, changes []kernel.MapChange, ok bool) {
	for _, r := range m.residents {
		explainer, is := r.Resident.(kernel.Explainer)
		if !is {
			continue
		}
		if reason, ok = explainer.Explain(drop); ok {
			if witness, is := explainer.(Witness); is {
				changes = witness.Changes()
			}
			return reason, changes, true
		}
	}
	return "", nil, false
}
