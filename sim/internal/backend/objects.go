package backend

import (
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
