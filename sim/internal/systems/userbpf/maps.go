package userbpf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// layout is what a map holds.
type layout struct {
	key, value btf.Type
	// listable is false for maps such as ring buffers, which have no entries.
	listable bool
	// fixed maps have every key, always.
	fixed    bool
	perCPU   bool
	programs bool
}

func layoutOf(m *ebpf.MapSpec) layout {
	is := func(types ...ebpf.MapType) bool { return slices.Contains(types, m.Type) }
	typed := func(t btf.Type, size uint32) btf.Type {
		if _, void := t.(*btf.Void); t == nil || void {
			return ctype.Untyped(size)
		}
		return t
	}
	l := layout{
		key: typed(m.Key, m.KeySize), value: typed(m.Value, m.ValueSize),
		fixed:    is(ebpf.Array, ebpf.PerCPUArray),
		perCPU:   is(ebpf.PerCPUArray, ebpf.PerCPUHash, ebpf.LRUCPUHash),
		programs: is(ebpf.ProgramArray),
	}
	l.listable = l.fixed || l.perCPU || l.programs || is(ebpf.Hash, ebpf.LRUHash, ebpf.LPMTrie, ebpf.DevMap, ebpf.DevMapHash)
	return l
}

// liveMap is a map of one machine.
type liveMap struct {
	*ebpf.Map
	layout   layout
	programs map[string]*ebpf.Program
	// written is what steps last gave every CPU, by key.
	written map[string][]byte
}

type entry struct {
	key, value []byte
	// program is the value of a program array.
	program string
}

// entries are in the order of their keys' bytes.
func (m *liveMap) entries() (all []entry, err error) {
	for key, err := m.NextKeyBytes(nil); key != nil || err != nil; key, err = m.NextKeyBytes(key) {
		if err != nil {
			return nil, err
		}
		e, err := m.read(key)
		if err == nil {
			all = append(all, e)
		} else if !errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	return all, nil
}

func (m *liveMap) read(key []byte) (e entry, err error) {
	e.key = key
	switch {
	case m.layout.programs:
		var id uint32
		if err = m.Lookup(key, &id); err == nil {
			e.program, err = m.programName(ebpf.ProgramID(id))
		}
	case m.layout.perCPU:
		var copies [][]byte
		base := m.written[string(key)]
		if base == nil {
			base = make([]byte, m.ValueSize())
		}
		if err = m.Lookup(key, &copies); err == nil {
			e.value = ctype.Total(m.layout.value, base, copies)
		}
	default:
		err = m.Lookup(key, &e.value)
	}
	return e, err
}

func (m *liveMap) programName(want ebpf.ProgramID) (string, error) {
	for name, program := range m.programs {
		info, err := program.Info()
		if err != nil {
			return "", err
		}
		if id, _ := info.ID(); id == want {
			return name, nil
		}
	}
	return "", errors.New("it holds a program that is not the object's")
}

func (m *liveMap) put(e entry) (err error) {
	switch {
	case m.layout.programs:
		err = m.Put(e.key, m.programs[e.program])
	case m.layout.perCPU:
		m.written[string(e.key)] = e.value
		err = m.Put(e.key, slices.Repeat([][]byte{e.value}, ebpf.MustPossibleCPU()))
	default:
		err = m.Put(e.key, e.value)
	}
	if errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("put %s: the map has room for %d", m.format(e), m.MaxEntries())
	} else if err != nil {
		return fmt.Errorf("put %s: %w", m.format(e), err)
	}
	return nil
}

// remove zeroes the entry of an array.
func (m *liveMap) remove(key []byte) error {
	if m.layout.fixed {
		return m.put(entry{key: key, value: make([]byte, m.ValueSize())})
	}
	delete(m.written, string(key))
	return m.Delete(key)
}

func (m *liveMap) format(e entry) *yamldoc.Value {
	value := yamldoc.Text(e.program)
	if !m.layout.programs {
		value = ctype.Format(m.layout.value, e.value)
	}
	return yamldoc.NewMap().With("key", ctype.Format(m.layout.key, e.key)).With("value", value)
}

func (m *liveMap) describe(entries []entry) string {
	const shown = 12
	if len(entries) == 0 {
		return "no entries"
	}
	list := yamldoc.NewList()
	for _, e := range entries[:min(len(entries), shown)] {
		list.Items = append(list.Items, m.format(e))
	}
	if len(entries) > shown {
		return fmt.Sprintf("%s and %d more", list, len(entries)-shown)
	}
	return list.String()
}
