// Package lazymap writes to maps that start as nil.
package lazymap

// Put sets an entry and returns the map, as append does with a slice.
func Put[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
