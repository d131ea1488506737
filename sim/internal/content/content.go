// Package content is what a row or an API object holds at one time, field by field.
package content

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// Content is a row's value or an object. The zero value stands for one that does not exist.
type Content struct {
	row    table.Write
	object *seam.Object
	// fields are those that are not zero.
	fields []yamldoc.Field
}

// statusPrefix tells the fields of a status from those of a spec.
const statusPrefix = "status."

type metadata struct {
	Labels      map[string]string `yaml:"labels"`
	Finalizers  []string          `yaml:"finalizers"`
	Terminating bool              `yaml:"terminating"`
}

// OfRow is what a row holds after a write.
func OfRow(w table.Write) (c Content) {
	if w.Value.IsValid() {
		c.row = w
		c.add("", w.Value)
	}
	return c
}

// OfObject takes nil for an object that does not exist.
func OfObject(o *seam.Object) (c Content) {
	if c.object = o; o != nil {
		c.add("", o.Spec...)
		c.add(statusPrefix, o.Status...)
		c.add("", reflect.ValueOf(&metadata{o.Labels, o.Finalizers, o.Terminating}))
	}
	return c
}

func (c *Content) add(prefix string, structs ...reflect.Value) {
	for _, s := range structs {
		for _, f := range yamldoc.FieldsOf(s.Elem()) {
			if f.Text != "" {
				c.fields = append(c.fields, yamldoc.Field{Name: prefix + f.Name, Text: f.Text})
			}
		}
	}
}

// Exists is false of the zero value.
func (c Content) Exists() bool { return c.object != nil || c.row.Value.IsValid() }

// Row is the write that gave a row this content.
func (c Content) Row() table.Write { return c.row }

// Object is nil unless this is the content of an object.
func (c Content) Object() *seam.Object { return c.object }

func (c Content) field(name string) string {
	for _, f := range c.fields {
		if f.Name == name {
			return f.Text
		}
	}
	return ""
}

// Differing names the fields in which two contents differ, in name order.
func Differing(a, b Content) []string {
	names := map[string]bool{}
	for _, f := range slices.Concat(a.fields, b.fields) {
		if a.field(f.Name) != b.field(f.Name) {
			names[f.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Agree reports whether neither exists, or both do and are equal in the named fields.
// No names stand for all.
func Agree(a, b Content, names []string) bool {
	if len(names) == 0 {
		return a.Exists() == b.Exists() && len(Differing(a, b)) == 0
	}
	return a.Exists() == b.Exists() && !slices.ContainsFunc(names, func(name string) bool { return a.field(name) != b.field(name) })
}

// Text shows the named fields as in "ip=10.0.0.1, no gateway". No names stand for all that are set.
func (c Content) Text(names []string) string {
	var set, unset []string
	for _, f := range c.fields {
		if len(names) == 0 || slices.Contains(names, f.Name) {
			set = append(set, strings.TrimPrefix(f.Name, statusPrefix)+"="+f.Text)
		}
	}
	for _, name := range names {
		if c.field(name) == "" {
			unset = append(unset, "no "+strings.TrimPrefix(name, statusPrefix))
		}
	}
	if set != nil {
		unset = slices.Insert(unset, 0, strings.Join(set, " "))
	}
	return strings.Join(unset, ", ")
}

// With returns c with the named fields as from has them. If no names are given, or one of
// the two does not exist, that is from itself.
func (c Content) With(from Content, names []string) Content {
	switch {
	case len(names) == 0 || !c.Exists() || !from.Exists():
		return from
	case c.object == nil:
		w := c.row
		w.Value = copyFields(seam.Parts{w.Value}, seam.Parts{from.row.Value}, "", names)[0]
		return OfRow(w)
	}
	o := *c.object
	o.Spec, o.Status = copyFields(o.Spec, from.object.Spec, "", names), copyFields(o.Status, from.object.Status, statusPrefix, names)
	if slices.Contains(names, "labels") {
		o.Labels = from.object.Labels
	}
	if slices.Contains(names, "finalizers") {
		o.Finalizers = from.object.Finalizers
	}
	return OfObject(&o)
}

// copyFields changes copies of the parts, since objects share them. A missing part counts as a zero one.
func copyFields(to, from seam.Parts, prefix string, names []string) seam.Parts {
	for _, part := range slices.Concat(to, from) {
		t := part.Type().Elem()
		changed, source := reflect.New(t), reflect.New(t)
		if own, ok := to.Find(t); ok {
			changed.Elem().Set(own.Elem())
		}
		if other, ok := from.Find(t); ok {
			source = other
		}
		for _, f := range yamldoc.FieldsOf(source.Elem()) {
			if slices.Contains(names, prefix+f.Name) {
				changed.Elem().FieldByIndex(f.Index).Set(source.Elem().FieldByIndex(f.Index))
				to = to.With(changed)
			}
		}
	}
	return to
}
