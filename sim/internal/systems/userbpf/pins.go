package userbpf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
)

// pins are the maps that objects have pinned on one machine, by name. As on a BPF
// file system, a pin outlasts the object that made it, and goes at a reboot.
type pins map[string]*pin

type pin struct {
	*ebpf.Map
	// spec is the declaration that the map was made from.
	spec *ebpf.MapSpec
	// written is shared with each liveMap of this map.
	written map[string][]byte
}

// takenBy returns the pins that an object takes over, or a *refusalError if any does not fit.
func (p pins) takenBy(object *ebpf.CollectionSpec) (pins, error) {
	taken := pins{}
	var conflicts []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		declared := object.Maps[name]
		if declared == nil || declared.Pinning != ebpf.PinByName {
			continue
		}
		if err := declared.Compatible(p[name].Map); errors.Is(err, ebpf.ErrMapIncompatible) {
			conflicts = append(conflicts, fmt.Sprintf("the pinned map %s is incompatible: %s", name, differences(p[name].spec, declared)))
		} else if err != nil {
			return nil, fmt.Errorf("map %s: %w", name, err)
		}
		taken[name] = p[name]
	}
	if conflicts != nil {
		return nil, &refusalError{strings.Join(conflicts, "; ")}
	}
	return taken, nil
}

// differences names the fields as a map's declaration in C does.
func differences(old, next *ebpf.MapSpec) string {
	var changes []string
	for _, field := range []struct {
		name      string
		old, next any
	}{
		{"type", old.Type, next.Type},
		{"key_size", old.KeySize, next.KeySize},
		{"value_size", old.ValueSize, next.ValueSize},
		{"max_entries", old.MaxEntries, next.MaxEntries},
		{"map_flags", old.Flags, next.Flags},
	} {
		if field.old != field.next {
			changes = append(changes, fmt.Sprintf("%s changes from %v to %v", field.name, field.old, field.next))
		}
	}
	return strings.Join(changes, ", ")
}

// add pins the maps of an object that ask for it, and are not pinned yet.
func (p pins) add(l *loaded) error {
	for name, spec := range l.object.spec.Maps {
		if spec.Pinning != ebpf.PinByName || p[name] != nil {
			continue
		}
		m, err := l.maps[name].Clone()
		if err != nil {
			return fmt.Errorf("pin map %s: %w", name, err)
		}
		p[name] = &pin{m, spec, l.maps[name].written}
	}
	return nil
}

func (p pins) close() (err error) {
	for _, pin := range p {
		err = errors.Join(err, pin.Close())
	}
	return err
}
