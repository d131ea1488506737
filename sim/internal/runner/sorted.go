package runner

import "slices"

// sorted is a map that lists its values in key order.
type sorted[T any] struct {
	keys []string
	list []T
}

func (s *sorted[T]) len() int { return len(s.keys) }

// get returns the zero value for a missing key.
func (s *sorted[T]) get(key string) (value T) {
	if i, ok := slices.BinarySearch(s.keys, key); ok {
		return s.list[i]
	}
	return value
}

// values stays as it is when the map changes.
func (s *sorted[T]) values() []T { return s.list }

func (s *sorted[T]) add(key string, value T) {
	i, _ := slices.BinarySearch(s.keys, key)
	s.keys = slices.Insert(s.keys, i, key)
	s.list = slices.Concat(s.list[:i], []T{value}, s.list[i:])
}

func (s *sorted[T]) remove(key string) {
	if i, ok := slices.BinarySearch(s.keys, key); ok {
		s.keys = slices.Delete(s.keys, i, i+1)
		s.list = slices.Concat(s.list[:i], s.list[i+1:])
	}
}
