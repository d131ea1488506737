package kernelstate

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

type mapTableName = seam.TableName[mapKey, mapValue]

// cell is a key or a value as the kernel has it. A row that a step puts has none.
type cell struct {
	host *host
	typ  btf.Type
	data string
	// trieKey means that the bytes begin with the length of a prefix.
	trieKey bool
	// unsearched marks a sum over all CPUs, which is no address, and the entries of an LRU
	// map, which the kernel evicts by itself.
	unsearched bool
}

func (c cell) match(name string, want *yamldoc.Value) (bool, error) {
	bits, err := c.host.parse(name, want, c.typ)
	return err == nil && bits.Matches([]byte(c.data)), err
}

type mapKey struct {
	Key  *yamldoc.Value `yaml:"key" help:"As the verb bpf takes it. Fields may be left out."`
	cell cell
}

func (k mapKey) Compare(o mapKey) int { return strings.Compare(k.cell.data, o.cell.data) }

// String gives the bytes in hex, as the trace does for a real agent's write.
func (k mapKey) String() string {
	if k.cell.typ == nil {
		return k.Key.String()
	}
	return hex.EncodeToString([]byte(k.cell.data))
}

func (k mapKey) MatchColumn(name string, want *yamldoc.Value) (own, matches bool, err error) {
	if own = name == "key"; own {
		matches, err = k.cell.match(name, want)
	}
	return own, matches, err
}

type mapValue struct {
	Value *yamldoc.Value `yaml:"value" help:"As the verb bpf takes it. Fields may be left out."`
	cell  cell
}

func (v mapValue) MatchColumn(name string, want *yamldoc.Value) (own, matches bool, err error) {
	if own = name == "value"; own {
		matches, err = v.cell.match(name, want)
	}
	return own, matches, err
}

func (v mapValue) CheckRow(k mapKey) error {
	if k.Key.IsNull() || v.Value.IsNull() {
		return errors.New("it needs a key and a value")
	}
	return nil
}

func (h *host) parse(name string, v *yamldoc.Value, t btf.Type) (ctype.Bits, error) {
	pattern, err := ctype.Parse(name, v, t, nil)
	if err != nil {
		return ctype.Bits{}, err
	}
	return pattern.Resolve(h)
}

// Resolve and Ifindex make a host the ctype.Env of its maps.
func (h *host) Resolve(addr sim.Address, family int) (netip.Addr, error) {
	return h.world.Resolve(addr, family)
}

func (h *host) Ifindex(link string) (int, error) {
	if pod := h.world.Pod(link); pod != nil && link != kernel.Uplink {
		link = pod.Sandbox
	}
	return h.linkIndex(link)
}

var errNotListable = errors.New("has no entries that can be listed")

type mapTable struct {
	*host
	name string
}

func (t mapTable) List() ([]seam.Row[mapKey, mapValue], error) {
	m, err := t.openPinned(t.name)
	if m == nil {
		return nil, err
	}
	defer m.Close()
	if !m.isListable() {
		return nil, fmt.Errorf("a map of the type %s %w", m.Type(), errNotListable)
	}
	// A listing starts again when the key that it has come to is deleted, so keys may come twice.
	entries := map[string][]byte{}
	if m.isPerCPU() {
		err = (&kernel.Map[[]byte, [][]byte]{BPF: m.Map}).Each(func(key *[]byte, copies *[][]byte) {
			entries[string(*key)] = ctype.Total(m.value, make([]byte, m.ValueSize()), *copies)
		})
	} else {
		err = (&kernel.Map[[]byte, []byte]{BPF: m.Map}).Each(func(key, value *[]byte) { entries[string(*key)] = *value })
	}
	if errors.Is(err, ebpf.ErrIterationAborted) {
		return t.List()
	}
	lru := m.Type() == ebpf.LRUHash || m.Type() == ebpf.LRUCPUHash
	var rows []seam.Row[mapKey, mapValue]
	for key, value := range entries {
		rows = append(rows, seam.Row[mapKey, mapValue]{
			Key:   mapKey{ctype.Format(m.key, []byte(key)), cell{host: t.host, typ: m.key, data: key, trieKey: m.Type() == ebpf.LPMTrie, unsearched: lru}},
			Value: mapValue{ctype.Format(m.value, value), cell{host: t.host, typ: m.value, data: string(value), unsearched: lru || m.isPerCPU()}},
		})
	}
	return rows, err
}

func (t mapTable) Put(key mapKey, value mapValue) error {
	m, err := t.openPinned(t.name)
	if err != nil {
		return err
	} else if m == nil {
		return fmt.Errorf("no map %s is pinned on node/%s", t.name, t.Name())
	}
	defer m.Close()
	k, keyErr := t.parse("key", key.Key, m.key)
	v, valueErr := t.parse("value", value.Value, m.value)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return err
	}
	return m.put(k.Data, v.Data)
}

// Delete zeroes the entry of an array.
func (t mapTable) Delete(key mapKey) error {
	m, err := t.openPinned(t.name)
	if m == nil {
		return err
	}
	defer m.Close()
	if m.isArray() {
		return m.put([]byte(key.cell.data), make([]byte, m.ValueSize()))
	}
	return (&kernel.Map[[]byte, []byte]{BPF: m.Map}).Delete([]byte(key.cell.data))
}

// put gives a per-CPU value to the first CPU alone, so that the sum over all is that value.
func (p *pinned) put(key, value []byte) error {
	if !p.isPerCPU() {
		return (&kernel.Map[[]byte, []byte]{BPF: p.Map}).Put(key, value)
	}
	copies := slices.Repeat([][]byte{make([]byte, len(value))}, ebpf.MustPossibleCPU())
	copies[0] = value
	return (&kernel.Map[[]byte, [][]byte]{BPF: p.Map}).Put(key, copies)
}
