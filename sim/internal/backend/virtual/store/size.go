package store

import (
	"reflect"

	"github.com/netchurn/netchurn/seam"
)

// PeakSize is the most that the store has held. An object counts as one, and so does
// each element of the lists and maps in its spec.
func (s *Store) PeakSize() int { return s.peakSize }

func (s *Store) resize(old, next *seam.Object) {
	if old == nil || next == nil || old.Generation != next.Generation {
		s.size += sizeOf(next) - sizeOf(old)
		s.peakSize = max(s.peakSize, s.size)
	}
}

func sizeOf(o *seam.Object) int {
	if o == nil {
		return 0
	}
	size := 1
	for _, part := range o.Spec {
		size += elements(part.Elem())
	}
	return size
}

// elements follows no pointer, since pointers may form a cycle.
func elements(v reflect.Value) (n int) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			n += elements(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			n += 1 + elements(v.Index(i))
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			n += 1 + elements(entry.Value())
		}
	}
	return n
}
