package store

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// index holds objects by name, and sorts them only when asked to.
type index struct {
	byName map[string]*seam.Object
	names  []string
	sorted []*seam.Object
}

func (x *index) get(name string) *seam.Object { return x.byName[name] }

// set stores o, or deletes the name if o is nil.
func (x *index) set(name string, o *seam.Object) {
	if x.byName == nil {
		x.byName = map[string]*seam.Object{}
	}
	x.sorted = nil
	if o == nil || x.byName[name] == nil {
		x.names = nil
	}
	if o == nil {
		delete(x.byName, name)
	} else {
		x.byName[name] = o
	}
}

func (x *index) list() []*seam.Object {
	if x.sorted != nil || len(x.byName) == 0 {
		return x.sorted
	}
	if x.names == nil {
		x.names = slices.Sorted(maps.Keys(x.byName))
	}
	x.sorted = make([]*seam.Object, len(x.names))
	for i, name := range x.names {
		x.sorted[i] = x.byName[name]
	}
	return x.sorted
}
