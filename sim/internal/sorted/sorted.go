// Package sorted has a map that lists its values in key order.
package sorted

import (
	"maps"
	"slices"
)

// maxPatches is how many changes are patched into the last listing. After more, the keys are sorted again.
const maxPatches = 16

// Map puts its keys in order only when it is listed, so a change takes constant time. The
// zero value is empty.
type Map[V any] struct {
	byKey map[string]V
	// keys and values are the last listing, and changed has the first keys that have changed since.
	keys    []string
	values  []V
	changed []string
}

// Len is the number of keys.
func (m *Map[V]) Len() int { return len(m.byKey) }

// Get returns the zero value for a missing key.
func (m *Map[V]) Get(key string) V { return m.byKey[key] }

// Set adds or replaces a value.
func (m *Map[V]) Set(key string, value V) {
	if m.byKey == nil {
		m.byKey = map[string]V{}
	}
	m.byKey[key] = value
	m.noteChange(key)
}

// Delete does nothing for a missing key.
func (m *Map[V]) Delete(key string) {
	delete(m.byKey, key)
	m.noteChange(key)
}

func (m *Map[V]) noteChange(key string) {
	if len(m.changed) <= maxPatches && !slices.Contains(m.changed, key) {
		m.changed = append(m.changed, key)
	}
}

// Values returns a slice that the caller must not change, and that stays as it is when the map changes.
func (m *Map[V]) Values() []V {
	switch {
	case len(m.changed) > maxPatches:
		m.keys = slices.Sorted(maps.Keys(m.byKey))
		m.values = make([]V, len(m.keys))
		for i, key := range m.keys {
			m.values[i] = m.byKey[key]
		}
	case len(m.changed) > 0:
		m.values = append(make([]V, 0, len(m.values)+len(m.changed)), m.values...)
		for _, key := range m.changed {
			m.patch(key)
		}
	}
	m.changed = m.changed[:0]
	return slices.Clip(m.values)
}

func (m *Map[V]) patch(key string) {
	i, listed := slices.BinarySearch(m.keys, key)
	switch value, exists := m.byKey[key]; {
	case exists && listed:
		m.values[i] = value
	case exists:
		m.keys, m.values = slices.Insert(m.keys, i, key), slices.Insert(m.values, i, value)
	case listed:
		m.keys, m.values = slices.Delete(m.keys, i, i+1), slices.Delete(m.values, i, i+1)
	}
}
