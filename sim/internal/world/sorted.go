package world

import "slices"

// sorted is a map that lists its values in key order.
type sorted[T any] struct {
	keys []string
	list []T
}

func (s *sorted[T]) Len() int { return len(s.keys) }

// Get returns the zero value for a missing key.
func (s *sorted[T]) Get(key string) (value T) {
	if i, ok := slices.BinarySearch(s.keys, key); ok {
		return s.list[i]
	}
	return value
}

// Values stays as it is when the map changes.
func (s *sorted[T]) Values() []T { return s.list }

func (s *sorted[T]) Add(key string, value T) {
	i, _ := slices.BinarySearch(s.keys, key)
	s.keys = slices.Insert(s.keys, i, key)
	s.list = slices.Concat(s.list[:i], []T{value}, s.list[i:])
}

func (s *sorted[T]) Remove(key string) {
	if i, ok := slices.BinarySearch(s.keys, key); ok {
		s.keys = slices.Delete(s.keys, i, i+1)
		s.list = slices.Concat(s.list[:i], s.list[i+1:])
	}
}
