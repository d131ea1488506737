package seam

import (
	"reflect"
	"slices"
)

// Object is an API object: metadata, plus a spec and a status that are each
// made of parts. A part is a struct, found by its type, so several systems can
// add fields to one kind without knowing of each other.
//
// Objects are shared between caches and must not be changed in place, and that
// includes the maps and slices inside them. WithSpec and WithStatus make copies.
type Object struct {
	Kind string
	Name string
	// UID tells apart objects that held one name at different times.
	UID string
	// ResourceVersion rises with every write to any object.
	ResourceVersion int64
	// Created is the resource version at which the object was made, so it orders objects by age.
	Created int64
	// Generation rises when the spec changes and, from language version 2, when the
	// object begins to terminate.
	Generation int64
	Labels     map[string]string
	Finalizers []string
	// Terminating is set on a deleted object that finalizers keep alive, or on a pod that
	// its kubelet has yet to tear down.
	Terminating bool

	Spec   Parts
	Status Parts
}

// Ref returns KIND/NAME.
func (o *Object) Ref() string { return o.Kind + "/" + o.Name }

// Parts holds pointers to structs, at most one of each type.
type Parts []reflect.Value

// Find returns the pointer to the part of the given struct type.
func (p Parts) Find(t reflect.Type) (reflect.Value, bool) {
	for _, part := range p {
		if part.Type().Elem() == t {
			return part, true
		}
	}
	return reflect.Value{}, false
}

// With returns a copy in which ptr is the part of its type.
func (p Parts) With(ptr reflect.Value) Parts {
	for i, part := range p {
		if part.Type() == ptr.Type() {
			out := slices.Clone(p)
			out[i] = ptr
			return out
		}
	}
	return append(slices.Clip(p), ptr)
}

func partOf[T any](p Parts) (value T) {
	for _, part := range p {
		if ptr, ok := reflect.TypeAssert[*T](part); ok {
			return *ptr
		}
	}
	return value
}

// Spec returns the part of o's spec that has type T. It is the zero value if
// there is no such part, or if o is nil.
func Spec[T any](o *Object) (value T) {
	if o == nil {
		return value
	}
	return partOf[T](o.Spec)
}

// Status is like Spec, for the status.
func Status[T any](o *Object) (value T) {
	if o == nil {
		return value
	}
	return partOf[T](o.Status)
}

// WithSpec returns a copy of o with one part of its spec replaced.
func WithSpec[T any](o *Object, part T) *Object {
	out := *o
	out.Spec = o.Spec.With(reflect.ValueOf(&part))
	return &out
}

// WithStatus returns a copy of o with one part of its status replaced.
func WithStatus[T any](o *Object, part T) *Object {
	out := *o
	out.Status = o.Status.With(reflect.ValueOf(&part))
	return &out
}

// Matches reports whether o carries every label of the selector.
func (o *Object) Matches(selector map[string]string) bool {
	for key, want := range selector {
		if got, ok := o.Labels[key]; !ok || got != want {
			return false
		}
	}
	return true
}
