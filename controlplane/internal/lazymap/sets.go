package lazymap

// Sets holds a set of members for each key. A key with no member has no entry.
type Sets[K, M comparable] map[K]map[M]bool

// Add puts a member in a key's set.
func (s *Sets[K, M]) Add(key K, member M) { *s = Put(*s, key, Put((*s)[key], member, true)) }

// Remove does nothing for a member that is missing.
func (s *Sets[K, M]) Remove(key K, member M) {
	if delete((*s)[key], member); len((*s)[key]) == 0 {
		delete(*s, key)
	}
}
