package yamldoc

import (
	"reflect"
	"slices"
)

// commentHint is for a value that is left blank, as it is in "lacks: #error".
const commentHint = `; a "#" after a space begins a comment, so text that starts with one needs quotes`

// IsBlank reports whether nothing at all was written for v, not even the word null.
func (v *Value) IsBlank() bool { return v != nil && v.Kind == Null && v.Text == "" }

// IsEmptyCollection reports whether v is [] or {}.
func (v *Value) IsEmptyCollection() bool { return !v.IsNull() && v.isEmpty() }

func (v *Value) isNullOrEmptyText() bool { return v.IsNull() || v.Kind == Scalar && v.Text == "" }

// ChecksNothing returns the error for a key that says what a step expects, and was left empty.
func (e Entry) ChecksNothing() error {
	return e.Errorf("%s has no value, so it would check nothing%s", e.Key, hintIfBlank(e.Value))
}

func hintIfBlank(v *Value) string {
	if v.IsBlank() {
		return commentHint
	}
	return ""
}

// checkAssertion holds a field with the tag asserts to having a value. A struct or a *Value
// may be {} or [], since only the code that reads it knows whether that means something.
func checkAssertion(e Entry, f *field) error {
	collection := f.class == classSlice || f.class == classMap
	if e.Value.isNullOrEmptyText() || collection && e.Value.IsEmptyCollection() {
		return e.ChecksNothing()
	}
	if i := slices.IndexFunc(e.Value.Items, (*Value).isNullOrEmptyText); i >= 0 {
		item := e.Value.Items[i]
		return Entry{"an item of " + e.Key, item.Pos, item}.ChecksNothing()
	}
	return nil
}

// HasAssertions reports whether a struct has a field with the tag asserts.
func HasAssertions(t reflect.Type) bool {
	return slices.ContainsFunc(planOf(t).fields, func(f field) bool { return f.asserts })
}

// NoBlanks refuses a key that is left blank, at any depth.
func NoBlanks(v *Value) error {
	for _, item := range v.orNull().Items {
		if err := NoBlanks(item); err != nil {
			return err
		}
	}
	for _, e := range v.orNull().Entries {
		if e.Value.IsBlank() {
			return e.Errorf("%s is left blank: give it a value, or write null%s", e.Key, commentHint)
		}
		if err := NoBlanks(e.Value); err != nil {
			return err
		}
	}
	return nil
}
