// Package kernelstate judges the kernel state of programs that netchurn knows nothing
// of. It has tables that read the kernel each time, and the invariant no-leaks.
package kernelstate

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/nodefiles"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Owners has the addresses and prefixes that API objects name now, each with its
// object, such as service/dns.
type Owners map[netip.Prefix]string

// System has a table for each of the pinned BPF maps. owners may be nil.
func System(maps []string, owners func(sim.World) Owners) sim.System {
	if owners == nil {
		owners = func(sim.World) Owners { return nil }
	}
	maps = slices.Compact(slices.Sorted(slices.Values(maps)))
	tables := []sim.Table{
		define(addresses, func(h *host) source[addressKey, addressValue] { return addressTable{h} }),
		define(fdb, func(h *host) source[fdbKey, fdbValue] { return fdbTable{h} }),
		define(netfilter, func(h *host) source[netfilterKey, netfilterValue] { return netfilterTable{h} }),
		define(conntrack, func(h *host) source[flowKey, reply] { return conntrackTable{h} }),
	}
	for _, name := range maps {
		tables = append(tables, define(mapTableName(name), func(h *host) source[mapKey, mapValue] { return mapTable{h, name} }))
	}
	return sim.System{
		Name: "kernel-state", LooseNodes: true, Tables: tables, Boot: boot, Observe: observe,
		Warnings: []sim.Warning{{Name: scenario.MapNeverPinned, Check: func(w sim.World) []string { return neverPinned(w, maps) }}},
		Invariants: []sim.Invariant{
			{Name: scenario.NoLeaks, When: sim.AfterStep, Check: func(w sim.World) error {
				notePins(w, maps)
				return remember(w, maps, owners(w))
			}},
			{Name: scenario.NoLeaks, When: sim.Converged, Check: func(w sim.World) error { return noLeaks(w, maps, owners(w)) }},
		},
	}
}

// host is a machine, with what its tables need of the run. They are opened before it boots.
type host struct {
	machine
	world sim.World
	files *spawn.Files
}

// machine is the side of the lab's machines that knows the names of all links.
type machine interface {
	kernel.Machine
	LinkNames() (map[int]string, error)
}

func hostOf(m kernel.Machine) (*host, error) {
	return kernel.Load(m, func(m kernel.Machine) (*host, error) {
		named, ok := m.(machine)
		if !ok {
			return nil, fmt.Errorf("a %T does not name its links", m)
		}
		return &host{machine: named}, nil
	})
}

func (h *host) Reset() error {
	h.world, h.files = nil, nil
	return nil
}

func (h *host) Close() error { return nil }

func boot(w sim.World, m kernel.Machine) error {
	h, err := hostOf(m)
	if err != nil {
		return err
	}
	h.world = w
	h.files, err = nodefiles.Of(w, w.Node(m.Name()))
	return err
}

// linkIndex finds a link by the name that it has in the tables.
func (h *host) linkIndex(name string) (int, error) {
	names, err := h.LinkNames()
	if err != nil {
		return 0, err
	}
	for index := range names {
		if names[index] == name {
			return index, nil
		}
	}
	return 0, fmt.Errorf("link %q: %w", name, seam.ErrNotFound)
}

// source is a table whose List may give the rows in any order, and which has no Get.
type source[K seam.Key[K], V any] interface {
	List() ([]seam.Row[K, V], error)
	Put(K, V) error
	Delete(K) error
}

func define[K seam.Key[K], V any](name seam.TableName[K, V], open func(*host) source[K, V]) sim.Table {
	return sim.NewTable(name, func(m kernel.Machine) (seam.Table[K, V], error) {
		h, err := hostOf(m)
		return table[K, V]{open(h), h, string(name)}, err
	})
}

// table makes a seam.Table of a source.
type table[K seam.Key[K], V any] struct {
	source[K, V]
	host *host
	name string
}

func (t table[K, V]) List() ([]seam.Row[K, V], error) {
	if t.host.files == nil {
		return nil, errors.New("the machine has not booted")
	}
	rows, err := t.source.List()
	if err != nil {
		return nil, fmt.Errorf("list %s of node/%s: %w", t.name, t.host.Name(), err)
	}
	seam.SortRows(rows)
	return rows, nil
}

func (t table[K, V]) Get(key K) (value V, err error) {
	rows, err := t.List()
	if err != nil {
		return value, err
	}
	if i := slices.IndexFunc(rows, func(row seam.Row[K, V]) bool { return row.Key.Compare(key) == 0 }); i >= 0 {
		return rows[i].Value, nil
	}
	return value, seam.ErrNotFound
}
