package userbpf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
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
	// writtenByPrograms is false for maps of programs or devices, which only steps write.
	writtenByPrograms bool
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
	l.writtenByPrograms = l.fixed || l.perCPU || is(ebpf.Hash, ebpf.LRUHash, ebpf.LPMTrie)
	l.listable = l.writtenByPrograms || l.programs || is(ebpf.DevMap, ebpf.DevMapHash)
	return l
}

// liveMap is a map of one machine.
type liveMap struct {
	*ebpf.Map
	layout   layout
	programs map[string]*ebpf.Program
	// replaced names the programs of earlier objects, which a pinned array may still hold.
	replaced map[ebpf.ProgramID]string
	// written is what steps last gave every CPU, by key.
	written map[string][]byte
}

type entry struct {
	key, value []byte
	// program is the value of a program array.
	program string
}

// as views the map with bytes for keys, since their type is known only from BTF.
func as[V any](m *liveMap) *kernel.Map[[]byte, V] { return &kernel.Map[[]byte, V]{BPF: m.Map} }

// entries are in the order of their keys' bytes.
func (m *liveMap) entries() (all []entry, err error) {
	var unnamed error
	switch {
	case m.layout.programs:
		err = as[ebpf.ProgramID](m).Each(func(key *[]byte, id *ebpf.ProgramID) {
			name, err := m.programName(*id)
			all, unnamed = append(all, entry{key: *key, program: name}), cmp.Or(unnamed, err)
		})
	case m.layout.perCPU:
		err = as[[][]byte](m).Each(func(key *[]byte, copies *[][]byte) {
			all = append(all, entry{key: *key, value: m.total(*key, *copies)})
		})
	default:
		err = as[[]byte](m).Each(func(key, value *[]byte) { all = append(all, entry{key: *key, value: *value}) })
	}
	slices.SortFunc(all, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	return all, cmp.Or(err, unnamed)
}

// total merges the CPUs' copies of a value.
func (m *liveMap) total(key []byte, copies [][]byte) []byte {
	base := m.written[string(key)]
	if base == nil {
		base = make([]byte, m.ValueSize())
	}
	return ctype.Total(m.layout.value, base, copies)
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
	if name, ok := m.replaced[want]; ok {
		return "old/" + name, nil
	}
	return "", errors.New("it holds a program that is not the object's")
}

func (m *liveMap) put(e entry) (err error) {
	switch {
	case m.layout.programs:
		err = as[uint32](m).Put(e.key, uint32(m.programs[e.program].FD()))
	case m.layout.perCPU:
		m.written[string(e.key)] = e.value
		err = as[[][]byte](m).Put(e.key, slices.Repeat([][]byte{e.value}, ebpf.MustPossibleCPU()))
	default:
		err = as[[]byte](m).Put(e.key, e.value)
	}
	if errors.Is(err, seam.ErrFull) {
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
	return as[[]byte](m).Delete(key)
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
