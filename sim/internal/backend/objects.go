package backend

import (
	"github.com/netchurn/netchurn/seam"
)

// ObjectWriter writes to the API for the scenario and the kubelet. No fault or
// outage applies to it. Create and Update are as in seam.Client.
type ObjectWriter interface {
	Create(*seam.Object) (*seam.Object, error)
	Update(*seam.Object) (*seam.Object, error)
	// Delete waits for finalizers, and for no kubelet.
	Delete(*seam.Object) error
	// Terminate marks a pod as deleted, and keeps it until Delete is called. A finished
	// pod is deleted at once.
	Terminate(*seam.Object) error
	// Remove takes a stored object out, whatever its finalizers.
	Remove(*seam.Object)
}
