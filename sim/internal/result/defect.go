package result

import (
	"cmp"
	"slices"
)

// Defect is one thing that a failed run shows to be wrong. It names no node, pod or address,
// so runs that fail from one cause have the same defects.
type Defect struct {
	Fault Fault
	// What is a table, or for Harm the way in which an invariant broke.
	What string
}

// Fault says in what way something is wrong.
type Fault string

// The faults. All but Harm are in the kernel's state.
const (
	Harm  Fault = "harm"
	Lacks Fault = "lacks"
	Extra Fault = "extra"
	Wrong Fault = "wrong"
)

func (d Defect) String() string {
	if d.Fault == Harm {
		return d.What
	}
	return string(d.Fault) + " " + d.What
}

// MarshalText makes a defect a string in JSON.
func (d Defect) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Defects is a set. With keeps it sorted.
type Defects []Defect

// With returns the union.
func (all Defects) With(more ...Defect) Defects {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(all, more)), func(a, b Defect) int {
		return cmp.Or(cmp.Compare(a.Fault, b.Fault), cmp.Compare(a.What, b.What))
	}))
}

// Within reports whether others has each of these.
func (all Defects) Within(others Defects) bool {
	return !slices.ContainsFunc(all, func(d Defect) bool { return !slices.Contains(others, d) })
}

// InState returns those that are in the kernel's state.
func (all Defects) InState() Defects {
	return slices.DeleteFunc(slices.Clone(all), func(d Defect) bool { return d.Fault == Harm })
}

// DefectError is an invariant's error that knows all the defects behind it, and not only the first.
type DefectError struct {
	Err     error
	Defects Defects
}

func (e *DefectError) Error() string { return e.Err.Error() }
func (e *DefectError) Unwrap() error { return e.Err }
