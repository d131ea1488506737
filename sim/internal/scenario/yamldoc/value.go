// Package yamldoc reads YAML into a tree that remembers where everything was
// written, and converts between such trees and tagged Go structs. A scalar gets
// its type from the field that receives it, never from how it looks. The tags
// are described in package seam.
//
// The tokens come from goccy/go-yaml's scanner. The rest of the parsing is done
// here, for these reasons, measured with v1.19.2:
//
//   - Documents (parse.go): the library's parser drops every document after an
//     empty one, without an error.
//   - Block style (parse.go): it takes a key that follows an empty "-" for that
//     item's value, and needs 2.4 s for a map of 20,000 keys, against 0.07 s here.
//   - Flow style (flow.go): it refuses "[b: ]", and reads the slips "{b:1}" and
//     "{b: 1, c}" as keys without a value.
//   - Anchors and merge keys (anchor.go): its tree leaves them unresolved, and so
//     unchecked and unlimited.
//   - Tokens (scan.go): it reads "{b: 1 c: 2}" as one entry, and loses a column at
//     each tag.
//   - The text (source.go): it refuses "a: fd00::", "{a: p${i}}" and a line that
//     holds only a tab, and takes a byte order mark for part of the first key.
//   - Scalars (text.go): it drops a tab within unquoted text and the spaces at the
//     end of "|-" text, and takes any letter for a hex digit in an escape.
package yamldoc

import (
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count characters from 1.
type Pos struct {
	File         string
	Line, Column int
}

// String returns FILE:LINE:COLUMN.
func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Errorf returns an *Error at p.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Msg: fmt.Sprintf(format, args...)}
}

// Error is a mistake in a file.
type Error struct {
	Pos Pos
	Msg string
}

// Error leaves the place out for a value that came from no file.
func (e *Error) Error() string {
	if e.Pos == (Pos{}) {
		return e.Msg
	}
	return e.Pos.String() + ": " + e.Msg
}

// Kind is the shape of a Value.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Value is a node of a document. Values are shared, by aliases for one, and
// must not be changed in place. A nil *Value reads as Null.
type Value struct {
	Kind Kind
	Pos  Pos
	// Text is a scalar as written, less its quotes and escapes.
	Text    string
	Quoted  bool
	Items   []*Value
	Entries []Entry
}

// Entry is a key of a map, with the place of the key.
type Entry struct {
	Key   string
	Pos   Pos
	Value *Value
}

// Text returns a scalar.
func Text(s string) *Value { return &Value{Kind: Scalar, Text: s} }

// NewMap returns an empty map.
func NewMap() *Value { return &Value{Kind: Map} }

// NewList returns a list.
func NewList(items ...*Value) *Value { return &Value{Kind: List, Items: items} }

// Errorf returns an *Error at the key.
func (e Entry) Errorf(format string, args ...any) error { return e.Pos.Errorf(format, args...) }

// Errorf returns an *Error at the value.
func (v *Value) Errorf(format string, args ...any) error {
	return v.orNull().Pos.Errorf(format, args...)
}

func (v *Value) orNull() *Value {
	if v == nil {
		return &Value{}
	}
	return v
}

// IsNull reports whether v is absent or was left empty.
func (v *Value) IsNull() bool { return v == nil || v.Kind == Null }

// Describe names v for the end of a message such as "want a list, got ...".
func (v *Value) Describe() string {
	switch v.orNull().Kind {
	case Scalar:
		return quoteShort(v.Text)
	case List:
		return "a list"
	case Map:
		return "a map"
	default:
		return "nothing"
	}
}

func quoteShort(s string) string {
	const most = 60
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "..."
	}
	return fmt.Sprintf("%q", s)
}

func (v *Value) find(key string) int {
	if v == nil {
		return -1
	}
	return slices.IndexFunc(v.Entries, func(e Entry) bool { return e.Key == key })
}

// Get returns the value of a key, or nil if v is not a map that has it.
func (v *Value) Get(key string) *Value {
	if i := v.find(key); i >= 0 {
		return v.Entries[i].Value
	}
	return nil
}

// Without returns a copy of a map that lacks the keys.
func (v *Value) Without(keys ...string) *Value {
	out := *v.orNull()
	out.Entries = slices.DeleteFunc(slices.Clone(out.Entries), func(e Entry) bool { return slices.Contains(keys, e.Key) })
	return &out
}

// With returns a copy of a map in which key has the value x. A new key goes last.
func (v *Value) With(key string, x *Value) *Value {
	out := &Value{Kind: Map, Pos: v.orNull().Pos, Entries: slices.Clone(v.orNull().Entries)}
	x = x.orNull()
	if i := out.find(key); i >= 0 {
		out.Entries[i].Value = x
	} else {
		out.Entries = append(out.Entries, Entry{Key: key, Pos: x.Pos, Value: x})
	}
	return out
}

// Replace returns v with text replaced in all scalars and keys. The parts that do not
// have the text are shared.
func (v *Value) Replace(old, replacement string) *Value {
	if v == nil {
		return nil
	}
	text, items, entries := strings.ReplaceAll(v.Text, old, replacement), slices.Clone(v.Items), slices.Clone(v.Entries)
	for i, item := range items {
		items[i] = item.Replace(old, replacement)
	}
	for i, e := range entries {
		entries[i] = Entry{strings.ReplaceAll(e.Key, old, replacement), e.Pos, e.Value.Replace(old, replacement)}
	}
	if text == v.Text && slices.Equal(items, v.Items) && slices.Equal(entries, v.Entries) {
		return v
	}
	out := *v
	out.Text, out.Items, out.Entries = text, items, entries
	return &out
}

// Count returns how many scalars, lists and maps v is made of.
func (v *Value) Count() int {
	count := 1
	for _, item := range v.orNull().Items {
		count += item.Count()
	}
	for _, e := range v.orNull().Entries {
		count += e.Value.Count()
	}
	return count
}

// Merge lays over on top of base: maps merge at every depth, and anything else
// is replaced. A nil over changes nothing.
func Merge(base, over *Value) *Value {
	if over == nil {
		return base
	}
	if base == nil || base.Kind != Map || over.Kind != Map {
		return over
	}
	out := &Value{Kind: Map, Pos: over.Pos, Entries: slices.Clone(base.Entries)}
	index := base.index()
	for _, e := range over.Entries {
		if i, ok := index[e.Key]; ok {
			out.Entries[i] = Entry{e.Key, e.Pos, Merge(base.Entries[i].Value, e.Value)}
		} else {
			out.Entries = append(out.Entries, e)
		}
	}
	return out
}

func (v *Value) index() map[string]int {
	index := make(map[string]int, len(v.Entries))
	for i, e := range v.Entries {
		index[e.Key] = i
	}
	return index
}
