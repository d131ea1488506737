package kit

import "github.com/netchurn/netchurn/controlplane/internal/lazymap"

// Mapping knows whether any key has been given two values, and is kept up to date one
// source at a time. An invariant can then leave its whole check for when one has.
type Mapping[Source, Key, Value comparable] struct {
	bySource map[Source]pair[Key, Value]
	// sources counts those that give each pair, and values the pairs of each key.
	sources map[pair[Key, Value]]int
	values  map[Key]int
}

type pair[Key, Value comparable] struct {
	key   Key
	value Value
}

// Ambiguous reports whether some key has two values.
func (m *Mapping[Source, Key, Value]) Ambiguous() bool { return len(m.sources) > len(m.values) }

// Set replaces what a source says.
func (m *Mapping[Source, Key, Value]) Set(source Source, key Key, value Value) {
	m.Delete(source)
	p := pair[Key, Value]{key, value}
	m.bySource = lazymap.Put(m.bySource, source, p)
	if m.sources = lazymap.Put(m.sources, p, m.sources[p]+1); m.sources[p] == 1 {
		m.values = lazymap.Put(m.values, key, m.values[key]+1)
	}
}

// Delete withdraws what a source says, if anything.
func (m *Mapping[Source, Key, Value]) Delete(source Source) {
	p, ok := m.bySource[source]
	if !ok {
		return
	}
	delete(m.bySource, source)
	if m.sources[p]--; m.sources[p] > 0 {
		return
	}
	delete(m.sources, p)
	if m.values[p.key]--; m.values[p.key] == 0 {
		delete(m.values, p.key)
	}
}
