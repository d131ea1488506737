// Package store is the API store. It behaves like Kubernetes where bugs depend
// on it: UIDs, resource versions, generations, finalizers, selectors and watches.
package store

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/parts"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/sorted"
)

// Store holds every object.
type Store struct {
	// Changed is told of each change before any watch is. What it returns goes to
	// the watches as the change's Origin.
	Changed func(seam.Event) int

	// StrictTermination raises the generation of an object that begins to terminate, and
	// refuses it new finalizers.
	StrictTermination bool

	kinds map[string]*kind
	// awaitKubelet has the UIDs of the pods that Terminate keeps.
	awaitKubelet map[string]bool
	version      int64
	uids         int
	order        int

	size, peakSize int
}

type label struct{ key, value string }

// index holds objects by name.
type index struct{ sorted.Map[*seam.Object] }

// set stores o, or deletes the name if o is nil.
func (x *index) set(name string, o *seam.Object) {
	if o == nil {
		x.Delete(name)
	} else {
		x.Set(name, o)
	}
}

type kind struct {
	index
	version int64
	labels  map[label]*index
	watches []*Watch
}

// New makes an empty store.
func New(changed func(seam.Event) int) *Store {
	return &Store{Changed: changed, kinds: map[string]*kind{}, awaitKubelet: map[string]bool{}}
}

func (s *Store) kind(name string) *kind {
	k := s.kinds[name]
	if k == nil {
		k = &kind{labels: map[label]*index{}}
		s.kinds[name] = k
	}
	return k
}

// Order returns a number that is higher than that of every change queued so far.
func (s *Store) Order() int {
	s.order++
	return s.order
}

// Latest is the resource version of the last change.
func (s *Store) Latest() int64 { return s.version }

// Version is the resource version of the last change to a kind.
func (s *Store) Version(kind string) int64 { return s.kind(kind).version }

// Get returns nil if there is no such object.
func (s *Store) Get(kind, name string) *seam.Object { return s.kind(kind).Get(name) }

// List returns the objects that carry the labels, in name order.
func (s *Store) List(kind string, selector map[string]string) []*seam.Object {
	k := s.kind(kind)
	if len(selector) == 0 {
		return k.Values()
	}
	smallest := &k.index
	for key, value := range selector {
		x := k.labels[label{key, value}]
		if x == nil {
			return nil
		}
		if x.Len() < smallest.Len() {
			smallest = x
		}
	}
	return slices.DeleteFunc(slices.Clone(smallest.Values()), func(o *seam.Object) bool { return !o.Matches(selector) })
}

// Create implements seam.Client.
func (s *Store) Create(o *seam.Object) (*seam.Object, error) {
	if s.Get(o.Kind, o.Name) != nil {
		return nil, fmt.Errorf("create %s: %w", o.Ref(), seam.ErrExists)
	}
	s.uids++
	created := *o
	created.UID, created.Generation, created.Terminating = "u"+strconv.Itoa(s.uids), 1, false
	created.Created = s.version + 1
	s.commit(nil, &created)
	return &created, nil
}

// Update implements seam.Client.
func (s *Store) Update(o *seam.Object) (*seam.Object, error) {
	old := s.Get(o.Kind, o.Name)
	if old == nil {
		return nil, fmt.Errorf("update %s: %w", o.Ref(), seam.ErrNotFound)
	}
	if old.UID != o.UID || old.ResourceVersion != o.ResourceVersion {
		return nil, fmt.Errorf("update %s: %w", o.Ref(), seam.ErrConflict)
	}
	next := *o
	next.Created, next.Generation, next.Terminating = old.Created, old.Generation, old.Terminating
	added := slices.IndexFunc(next.Finalizers, func(f string) bool { return !slices.Contains(old.Finalizers, f) })
	switch {
	case next.Terminating && added >= 0 && s.StrictTermination:
		return nil, fmt.Errorf("update %s: it is terminating, so it cannot take the finalizer %s", o.Ref(), next.Finalizers[added])
	case next.Terminating && len(next.Finalizers) == 0 && !s.awaitKubelet[next.UID]:
		s.commit(old, nil)
		return &next, nil
	case !equal(old.Spec, next.Spec):
		next.Generation++
	case equal(old.Status, next.Status) && maps.Equal(old.Labels, next.Labels) && slices.Equal(old.Finalizers, next.Finalizers):
		return old, nil
	}
	s.commit(old, &next)
	return &next, nil
}

// Delete implements backend.ObjectWriter.
func (s *Store) Delete(o *seam.Object) error { return s.delete(o, false) }

// Terminate implements backend.ObjectWriter.
func (s *Store) Terminate(o *seam.Object) error {
	return s.delete(o, !seam.Finished(s.Get(o.Kind, o.Name)))
}

func (s *Store) delete(o *seam.Object, awaitKubelet bool) error {
	old := s.Get(o.Kind, o.Name)
	switch {
	case old == nil:
		return fmt.Errorf("delete %s: %w", o.Ref(), seam.ErrNotFound)
	case o.UID != "" && o.UID != old.UID, o.ResourceVersion != 0 && o.ResourceVersion != old.ResourceVersion:
		return fmt.Errorf("delete %s: %w", o.Ref(), seam.ErrConflict)
	case !awaitKubelet:
		delete(s.awaitKubelet, old.UID)
	case !old.Terminating:
		s.awaitKubelet[old.UID] = true
	}
	switch {
	case len(old.Finalizers) == 0 && !s.awaitKubelet[old.UID]:
		s.commit(old, nil)
	case !old.Terminating:
		next := *old
		if next.Terminating = true; s.StrictTermination {
			next.Generation++
		}
		s.commit(old, &next)
	}
	return nil
}

// Remove takes a stored object out whatever its finalizers.
func (s *Store) Remove(o *seam.Object) { s.commit(o, nil) }

func (s *Store) commit(old, next *seam.Object) {
	event := seam.Event{Old: old, New: next}
	name, k := event.Latest().Name, s.kind(event.Latest().Kind)
	s.version++
	k.version = s.version
	s.resize(old, next)
	if old != nil {
		for key, value := range old.Labels {
			k.labels[label{key, value}].set(name, nil)
		}
	}
	if next != nil {
		next.ResourceVersion = s.version
		for key, value := range next.Labels {
			l := label{key, value}
			if k.labels[l] == nil {
				k.labels[l] = &index{}
			}
			k.labels[l].set(name, next)
		}
	}
	k.set(name, next)
	change := Change{Name: name, Object: next, Origin: s.Changed(event), Order: s.Order()}
	for _, w := range k.watches {
		w.push(change)
	}
}

func equal(a, b seam.Parts) bool {
	return parts.Differing(a, b) == nil && parts.Differing(b, a) == nil
}
