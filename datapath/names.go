package datapath

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
)

// nameTable gives numbers to the names of ports and gateways. The empty name is
// 0. Every row of those tables has a name, so with no names they are all empty.
type nameTable struct {
	entries kernel.Map[uint32, bpf.DatapathLinkName]
	byID    map[uint32]string
	ids     map[string]uint32
	last    uint32
	// inUse lists the names that some row still has.
	inUse func() (map[string]bool, error)
}

func (t *nameTable) unused() bool { return len(t.ids) == 0 }

func (t *nameTable) adopt() error {
	return t.entries.Each(func(id *uint32, name *bpf.DatapathLinkName) {
		t.byID[*id], t.ids[fromLinkName(name)] = fromLinkName(name), *id
		t.last = max(t.last, *id)
	})
}

func (t *nameTable) clear() error {
	clear(t.byID)
	clear(t.ids)
	t.last = 0
	return t.entries.Clear()
}

// enter makes sure that a port, and any gateway named with it, have numbers.
func (t *nameTable) enter(port, gateway string) error {
	if port == "" {
		return errors.New("port is not set")
	}
	if len(t.ids)+2 > int(t.entries.BPF.MaxEntries()) {
		if err := t.collect(); err != nil {
			return err
		}
	}
	for _, name := range []string{port, gateway} {
		if name == "" || t.ids[name] != 0 {
			continue
		}
		text, err := toLinkName(name)
		if err == nil {
			err = t.entries.Put(t.last+1, text)
		}
		if err != nil {
			return fmt.Errorf("number the name %q: %w", name, err)
		}
		t.last++
		t.byID[t.last], t.ids[name] = name, t.last
	}
	return nil
}

// collect frees the names that no row has any more.
func (t *nameTable) collect() error {
	used, err := t.inUse()
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(t.byID)) {
		if name := t.byID[id]; !used[name] {
			if err := t.entries.Delete(id); err != nil {
				return err
			}
			delete(t.ids, name)
			delete(t.byID, id)
		}
	}
	return nil
}
