package seam

import (
	"errors"
	"fmt"
)

// Errors of the API and of tables. Test for them with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrConflict = errors.New("conflict")
	ErrFull     = errors.New("no space left")
	// ErrTimeout leaves it open whether the write happened.
	ErrTimeout = errors.New("timed out")
)

// Event is one change that a watch delivered. Old is what the cache held, and
// is nil for an object that is new to it; New is nil for a delete. After a
// relist or a coalesced release, the two may be equal or have different UIDs.
type Event struct {
	Old, New *Object
}

// Latest returns New, or Old for a delete.
func (e Event) Latest() *Object {
	if e.New != nil {
		return e.New
	}
	return e.Old
}

// Cache is a process's lagging view of one kind. Reading it is free, and lets
// nothing else run.
type Cache interface {
	// Get returns nil if the cache has no such object.
	Get(name string) *Object
	// List returns the objects in name order. The slice is shared: do not change it.
	List() []*Object
	// Synced reports whether all of the first listing has been delivered.
	Synced() bool
	// OnSynced calls f when Synced becomes true.
	OnSynced(f func())
}

// Client talks to the API store. Other processes may run during any call but Watch.
// While the API is out of reach, calls fail with ErrTimeout and watches deliver nothing.
type Client interface {
	// Watch must be called while the process starts. The process has one watch
	// per kind, ordered within the kind and unordered against other kinds. It
	// begins with a listing, one event per object. handle, which may be nil,
	// runs after the cache has taken the event in.
	Watch(kind string, handle func(Event)) Cache

	// Get is a live read.
	Get(kind, name string) (*Object, error)
	// List is a live read, in name order. Its cost depends on the size of the
	// result, not of the kind.
	List(kind string, selector map[string]string) ([]*Object, error)

	// Create returns the object as stored.
	Create(o *Object) (*Object, error)
	// Update writes labels, finalizers, spec and status. It fails with
	// ErrConflict unless o has the stored UID and resource version. An update
	// that changes nothing sends no event, but still counts as a write. Taking
	// the last finalizer off a terminating object removes it.
	Update(o *Object) (*Object, error)
	// Delete fails with ErrConflict unless o has the stored UID and resource
	// version; either may be left zero to skip that test.
	Delete(o *Object) error
}

const mutateAttempts = 16

// Mutate reads an object live, and writes back what change makes of it,
// starting again after a conflict. change returns nil to write nothing. The
// result is the object as stored.
func Mutate(c Client, kind, name string, change func(*Object) *Object) (*Object, error) {
	for range mutateAttempts {
		current, err := c.Get(kind, name)
		if err != nil {
			return nil, err
		}
		next := change(current)
		if next == nil {
			return current, nil
		}
		if stored, err := c.Update(next); !errors.Is(err, ErrConflict) {
			return stored, err
		}
	}
	return nil, fmt.Errorf("update %s/%s: %w, %d times running", kind, name, ErrConflict, mutateAttempts)
}
