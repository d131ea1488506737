package kernel

import (
	"fmt"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/seam"
)

// MapCodec translates between a table's rows (K, V) and its map's entries (MK, MV).
type MapCodec[K, V, MK, MV any] struct {
	// Key fails for a key that no row can have.
	Key     func(K) (MK, error)
	FromKey func(*MK) K
	// Value refuses a bad row.
	Value     func(K, V) (MV, error)
	FromValue func(*MV) V
}

// MapTable is a seam.Table whose rows are the entries of a BPF hash map. Its
// errors name the table and the row.
type MapTable[K seam.Key[K], V, MK, MV any] struct {
	// Entries is the map itself. A Resident's Reset calls its Clear.
	Entries Map[MK, MV]

	name  seam.TableName[K, V]
	codec MapCodec[K, V, MK, MV]
}

// NewMapTable returns the table over m, which stays the caller's to close.
func NewMapTable[K seam.Key[K], V, MK, MV any](name seam.TableName[K, V], m *ebpf.Map, codec MapCodec[K, V, MK, MV]) *MapTable[K, V, MK, MV] {
	return &MapTable[K, V, MK, MV]{Map[MK, MV]{BPF: m}, name, codec}
}

// Get fails with seam.ErrNotFound if there is no such row.
func (t *MapTable[K, V, MK, MV]) Get(key K) (value V, err error) {
	mapKey, err := t.codec.Key(key)
	if err != nil {
		return value, t.rowError("get", key, seam.ErrNotFound)
	}
	entry, err := t.Entries.Get(mapKey)
	if err != nil {
		return value, t.rowError("get", key, err)
	}
	return t.codec.FromValue(&entry), nil
}

// Put adds or replaces a row. It fails with seam.ErrFull if there is no room.
func (t *MapTable[K, V, MK, MV]) Put(key K, value V) error {
	mapKey, err := t.codec.Key(key)
	if err != nil {
		return t.rowError("put", key, err)
	}
	entry, err := t.codec.Value(key, value)
	if err != nil {
		return t.rowError("put", key, err)
	}
	return t.rowError("put", key, t.Entries.Put(mapKey, entry))
}

// Delete succeeds if the row is already gone.
func (t *MapTable[K, V, MK, MV]) Delete(key K) error {
	if mapKey, err := t.codec.Key(key); err == nil {
		return t.rowError("delete", key, t.Entries.Delete(mapKey))
	}
	return nil
}

// List returns all rows, in key order.
func (t *MapTable[K, V, MK, MV]) List() (rows []seam.Row[K, V], err error) {
	err = t.Entries.Each(func(key *MK, entry *MV) {
		rows = append(rows, seam.Row[K, V]{Key: t.codec.FromKey(key), Value: t.codec.FromValue(entry)})
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", string(t.name), err)
	}
	seam.SortRows(rows)
	return rows, nil
}

func (t *MapTable[K, V, MK, MV]) rowError(operation string, key K, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s[%s]: %w", operation, string(t.name), key, err)
}
