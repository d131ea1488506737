// Package parts compares the specs and the statuses of objects.
package parts

import (
	"reflect"

	"github.com/netchurn/netchurn/seam"
)

// Differing returns the parts of b that a does not have with the same value. A
// missing part counts as a zero one.
func Differing(a, b seam.Parts) (differing seam.Parts) {
	for _, part := range b {
		other, ok := a.Find(part.Type().Elem())
		switch {
		case !ok && part.Elem().IsZero():
		case ok && (other.Pointer() == part.Pointer() || reflect.DeepEqual(other.Interface(), part.Interface())):
		default:
			differing = append(differing, part)
		}
	}
	return differing
}
