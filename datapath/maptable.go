package datapath

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/seam"
)

// batchSize is how many entries one system call lists.
const batchSize = 64

// hashMap is a BPF hash map with the generated types of its key and value.
type hashMap[K, V any] struct {
	m *ebpf.Map
	// programsWrite is set if entries can appear without a put.
	programsWrite bool
	// empty is set while the map is known to be, which saves a system call.
	empty bool

	keys   []K
	values []V
}

func (h *hashMap[K, V]) get(key K) (value V, err error) {
	if h.empty {
		return value, seam.ErrNotFound
	}
	if err = h.m.Lookup(&key, &value); errors.Is(err, ebpf.ErrKeyNotExist) {
		err = seam.ErrNotFound
	}
	return value, err
}

func (h *hashMap[K, V]) put(key K, value V) error {
	h.empty = false
	err := h.m.Put(&key, &value)
	if errors.Is(err, unix.E2BIG) {
		return fmt.Errorf("%w: the map holds %d rows", seam.ErrFull, h.m.MaxEntries())
	}
	return err
}

func (h *hashMap[K, V]) delete(key K) error {
	if err := h.m.Delete(&key); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}

// each visits all entries in the kernel's order. Its arguments point into a
// buffer that the next batch overwrites.
func (h *hashMap[K, V]) each(visit func(*K, *V)) error {
	if h.empty {
		return nil
	}
	found := 0
	err := h.batches(h.m.BatchLookup, func(count int) {
		found += count
		for i := range count {
			visit(&h.keys[i], &h.values[i])
		}
	})
	h.empty = err == nil && found == 0 && !h.programsWrite
	return err
}

func (h *hashMap[K, V]) clear() error {
	if h.empty {
		return nil
	}
	err := h.batches(h.m.BatchLookupAndDelete, func(int) {})
	h.empty = err == nil && !h.programsWrite
	return err
}

type batchCall func(cursor *ebpf.MapBatchCursor, keys, values any, opts *ebpf.BatchOptions) (int, error)

func (h *hashMap[K, V]) batches(call batchCall, got func(count int)) error {
	if h.keys == nil {
		size := min(batchSize, h.m.MaxEntries())
		h.keys, h.values = make([]K, size), make([]V, size)
	}
	var cursor ebpf.MapBatchCursor
	for {
		count, err := call(&cursor, h.keys, h.values, nil)
		last := errors.Is(err, ebpf.ErrKeyNotExist)
		if err != nil && !last {
			return err
		}
		got(count)
		if last {
			return nil
		}
	}
}

// codec translates between a table's rows (K, V) and its map's entries (MK, MV).
type codec[K, V, MK, MV any] struct {
	// key fails for a key that no row can have.
	key     func(K) (MK, error)
	fromKey func(*MK) K
	// value refuses a bad row.
	value     func(K, V) (MV, error)
	fromValue func(*MV) V
}

// mapTable is a seam.Table on a BPF hash map.
type mapTable[K seam.Key[K], V, MK, MV any] struct {
	name    seam.TableName[K, V]
	codec   codec[K, V, MK, MV]
	entries hashMap[MK, MV]
}

// newMapTable makes a table that the node's Reset empties.
func newMapTable[K seam.Key[K], V, MK, MV any](
	n *Node, name seam.TableName[K, V], m *ebpf.Map, c codec[K, V, MK, MV],
) *mapTable[K, V, MK, MV] {
	t := &mapTable[K, V, MK, MV]{name: name, codec: c, entries: hashMap[MK, MV]{m: m}}
	n.resets = append(n.resets, t.entries.clear)
	return t
}

func (t *mapTable[K, V, MK, MV]) Get(key K) (value V, err error) {
	mapKey, err := t.codec.key(key)
	if err != nil {
		return value, t.rowError("get", key, seam.ErrNotFound)
	}
	entry, err := t.entries.get(mapKey)
	if err != nil {
		return value, t.rowError("get", key, err)
	}
	return t.codec.fromValue(&entry), nil
}

func (t *mapTable[K, V, MK, MV]) Put(key K, value V) error {
	mapKey, err := t.codec.key(key)
	if err != nil {
		return t.rowError("put", key, err)
	}
	entry, err := t.codec.value(key, value)
	if err != nil {
		return t.rowError("put", key, err)
	}
	return t.rowError("put", key, t.entries.put(mapKey, entry))
}

func (t *mapTable[K, V, MK, MV]) Delete(key K) error {
	if mapKey, err := t.codec.key(key); err == nil {
		return t.rowError("delete", key, t.entries.delete(mapKey))
	}
	return nil
}

func (t *mapTable[K, V, MK, MV]) List() ([]seam.Row[K, V], error) {
	var rows []seam.Row[K, V]
	err := t.entries.each(func(key *MK, entry *MV) {
		rows = append(rows, seam.Row[K, V]{Key: t.codec.fromKey(key), Value: t.codec.fromValue(entry)})
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", string(t.name), err)
	}
	seam.SortRows(rows)
	return rows, nil
}

func (t *mapTable[K, V, MK, MV]) rowError(operation string, key K, err error) error {
	return rowError(operation, t.name, key, err)
}

func rowError[K seam.Key[K], V any](operation string, table seam.TableName[K, V], key K, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s[%s]: %w", operation, string(table), key, err)
}
