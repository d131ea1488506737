package ipsec

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// mirror remembers a table's rows, so that only changes are written. After an
// error it may be wrong, and must be loaded again.
type mirror[K seam.Key[K], V comparable] struct {
	name  seam.TableName[K, V]
	table seam.Table[K, V]
	rows  map[K]V
}

func newMirror[K seam.Key[K], V comparable](name seam.TableName[K, V], source seam.TableSource) *mirror[K, V] {
	return &mirror[K, V]{name, name.On(source), map[K]V{}}
}

func (m *mirror[K, V]) load() error {
	rows, err := m.table.List()
	if err != nil {
		return fmt.Errorf("list %s: %w", m.name, err)
	}
	clear(m.rows)
	for _, row := range rows {
		m.rows[row.Key] = row.Value
	}
	return nil
}

func (m *mirror[K, V]) has(key K) bool {
	_, ok := m.rows[key]
	return ok
}

func (m *mirror[K, V]) holds(key K, value V) bool {
	got, ok := m.rows[key]
	return ok && got == value
}

func (m *mirror[K, V]) put(key K, value V) error {
	if m.holds(key, value) {
		return nil
	}
	if err := m.table.Put(key, value); err != nil {
		return fmt.Errorf("put %s[%s]: %w", m.name, key, err)
	}
	m.rows[key] = value
	return nil
}

func (m *mirror[K, V]) delete(key K) error {
	if !m.has(key) {
		return nil
	}
	if err := m.table.Delete(key); err != nil {
		return fmt.Errorf("delete %s[%s]: %w", m.name, key, err)
	}
	delete(m.rows, key)
	return nil
}

// flush brings the dirty rows to what want says. Deletes
// come first, to make room.
func (m *mirror[K, V]) flush(dirty set[K], want func(K) (V, bool)) error {
	var puts []seam.Row[K, V]
	var deletes []K
	for key := range dirty {
		if value, ok := want(key); !ok {
			deletes = append(deletes, key)
		} else if !m.holds(key, value) {
			puts = append(puts, seam.Row[K, V]{Key: key, Value: value})
		}
	}
	slices.SortFunc(deletes, K.Compare)
	seam.SortRows(puts)
	for _, key := range deletes {
		if err := m.delete(key); err != nil {
			return err
		}
	}
	for _, row := range puts {
		if err := m.put(row.Key, row.Value); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror[K, V]) keys() []K { return slices.SortedFunc(maps.Keys(m.rows), K.Compare) }

type set[K comparable] map[K]struct{}

func (s set[K]) add(key K) { s[key] = struct{}{} }
