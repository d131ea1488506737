package backend

import (
	"reflect"

	"github.com/netchurn/netchurn/seam"
)

// ObjectWriter writes to the API for the scenario and the kubelet. No fault applies
// to it. Create, Update and Delete are as in seam.Client.
type ObjectWriter interface {
	Create(*seam.Object) (*seam.Object, error)
	Update(*seam.Object) (*seam.Object, error)
	Delete(*seam.Object) error
	// Remove takes a stored object out, whatever its finalizers.
	Remove(*seam.Object)
}

// Differing returns the parts of b that a does not have with the same value. A
// missing part counts as a zero one.
func Differing(a, b seam.Parts) (parts seam.Parts) {
	for _, part := range b {
		other, ok := a.Find(part.Type().Elem())
		switch {
		case !ok && part.Elem().IsZero():
		case ok && (other.Pointer() == part.Pointer() || reflect.DeepEqual(other.Interface(), part.Interface())):
		default:
			parts = append(parts, part)
		}
	}
	return parts
}
