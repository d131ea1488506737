package yamldoc

import (
	"math"
	"reflect"
	"slices"
)

// Number is a field of whole numbers.
type Number struct {
	// Path has its key, after those of the structs that it is in.
	Path []string
	// Min and Max are what its type and its tags allow, as far as an int64 can tell.
	Min, Max int64
	// Fixed means that an update cannot change it.
	Fixed bool
}

// Numbers returns the fields of whole numbers in a struct, and in the structs that it holds by value.
func Numbers(t reflect.Type) (numbers []Number) {
	for _, f := range planOf(structOf(t)).fields {
		if f.class == classStruct {
			for _, inner := range Numbers(f.typ) {
				inner.Path, inner.Fixed = slices.Insert(inner.Path, 0, f.name), inner.Fixed || f.fixed
				numbers = append(numbers, inner)
			}
		}
		typ := structOf(f.typ)
		n := Number{Path: []string{f.name}, Fixed: f.fixed}
		switch planOf(typ).class {
		case classInt:
			n.Min, n.Max = math.MinInt64>>(64-typ.Bits()), math.MaxInt64>>(64-typ.Bits())
		case classUint:
			n.Max = math.MaxInt64 >> max(63-typ.Bits(), 0)
		default:
			continue
		}
		if f.rules.min != nil {
			n.Min = *f.rules.min
		}
		if f.rules.max != nil {
			n.Max = *f.rules.max
		}
		if f.rules.enum == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
