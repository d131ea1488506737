package yamldoc

import (
	"errors"
	"fmt"
	"reflect"
)

// Decode stores v in what the pointers point to. Several pointers must be to
// structs, which share one map: a key goes to each struct that has it. A field
// that is absent or null keeps its value, so defaults can be set beforehand.
// After an error nothing has changed.
func Decode(v *Value, into ...any) error { return decoder{}.top(v, into) }

// Update is like Decode, for values whose maps, slices and pointees are shared:
// it replaces those with changed copies. Maps and structs merge, lists are
// replaced, and null clears a field or deletes a key. Required fields need not
// be given again, and fixed ones must not be.
func Update(v *Value, into ...any) error { return decoder{update: true}.top(v, into) }

// decoder is the state of decoding one value.
type decoder struct {
	update bool
	// name is the nearest key, for messages.
	name  string
	rules rules
}

func (d decoder) errorf(v *Value, format string, args ...any) error {
	if d.name == "" {
		return v.Errorf(format, args...)
	}
	return v.Errorf("%s: %s", d.name, fmt.Sprintf(format, args...))
}

// place gives an error from a type's own method the position of v.
func (d decoder) place(v *Value, err error) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	return d.errorf(v, "%v", err)
}

func (d decoder) top(v *Value, into []any) (err error) {
	v = v.orNull()
	copies, structs := make([]reflect.Value, len(into)), true
	for i, target := range into {
		ptr := reflect.ValueOf(target)
		if ptr.Kind() != reflect.Pointer || ptr.IsNil() {
			return fmt.Errorf("decode into %T: not a pointer to a value", target)
		}
		copies[i] = reflect.New(ptr.Type().Elem()).Elem()
		copies[i].Set(ptr.Elem())
		structs = structs && planOf(ptr.Type().Elem()).class == classStruct
	}
	switch {
	case structs:
		err = d.structs(v, copies...)
	case len(into) == 1:
		err = d.value(v, copies[0])
	default:
		err = errors.New("decode into several values: not all are structs")
	}
	if err != nil {
		return err
	}
	for i, target := range into {
		reflect.ValueOf(target).Elem().Set(copies[i])
	}
	return nil
}

func (d decoder) value(v *Value, out reflect.Value) error {
	switch c := planOf(out.Type()).class; {
	case c == classValue:
		out.Set(reflect.ValueOf(v))
		return nil
	case c == classStruct:
		return d.structs(v, out)
	case c == classPointer:
		return d.pointer(v, out)
	case c == classSlice:
		return d.slice(v, out)
	case c == classMap:
		return d.goMap(v, out)
	case c == classCustom && v.Kind == Null:
		return d.errorf(v, "a value is missing")
	case c == classCustom && implements[Unmarshaler](out.Type()):
		out.SetZero()
		u, _ := as[Unmarshaler](out)
		return d.place(v, u.UnmarshalValue(v))
	case c.isScalar():
		return d.scalar(v, out, c)
	default:
		return d.errorf(v, "a %s cannot be given in a file", out.Type())
	}
}

func (d decoder) pointer(v *Value, out reflect.Value) error {
	fresh := reflect.New(out.Type().Elem())
	if out.IsNil() {
		d.update = false
	} else {
		fresh.Elem().Set(out.Elem())
	}
	out.Set(fresh)
	return d.value(v, fresh.Elem())
}

// items returns the items of a list. A scalar is a list of one.
func (d decoder) items(v *Value) ([]*Value, error) {
	switch v.Kind {
	case Scalar:
		return []*Value{v}, nil
	case Map:
		return nil, d.errorf(v, "want a list, got a map")
	default:
		return v.Items, nil
	}
}

func (d decoder) slice(v *Value, out reflect.Value) error {
	items, err := d.items(v)
	if err != nil {
		return err
	}
	d.update = false
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(item, out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) wantMap(v *Value) error {
	if v.Kind == Map || v.Kind == Null {
		return nil
	}
	return d.errorf(v, "want a map, got %s", v.Describe())
}

func (d decoder) goMap(v *Value, out reflect.Value) error {
	if err := d.wantMap(v); err != nil {
		return err
	}
	t := out.Type()
	fresh := reflect.MakeMap(t)
	for it := out.MapRange(); d.update && it.Next(); {
		fresh.SetMapIndex(it.Key(), it.Value())
	}
	for _, e := range v.Entries {
		key, elem := reflect.ValueOf(e.Key).Convert(t.Key()), reflect.New(t.Elem()).Elem()
		if d.update && e.Value.IsNull() {
			fresh.SetMapIndex(key, reflect.Value{})
			continue
		}
		old := fresh.MapIndex(key)
		if old.IsValid() {
			elem.Set(old)
		}
		inner := decoder{update: d.update && old.IsValid(), name: e.Key, rules: d.rules}
		if err := inner.value(e.Value, elem); err != nil {
			return err
		}
		fresh.SetMapIndex(key, elem)
	}
	// An update that leaves a map empty must compare equal to one never set.
	if out.Set(fresh); d.update && fresh.Len() == 0 {
		out.SetZero()
	}
	return nil
}

func (d decoder) structs(v *Value, outs ...reflect.Value) error {
	if err := d.wantMap(v); err != nil {
		return err
	}
	types := make([]reflect.Type, len(outs))
	for i, out := range outs {
		types[i] = out.Type()
	}
	for _, e := range v.Entries {
		known := false
		for _, out := range outs {
			if f := planOf(out.Type()).field(e.Key); f != nil {
				known = true
				if err := d.field(e, f, out.FieldByIndex(f.index)); err != nil {
					return err
				}
			}
		}
		if !known {
			return unknownKey(e, types)
		}
	}
	if d.update {
		return nil
	}
	return d.checkRequired(v, types)
}

func unknownKey(e Entry, types []reflect.Type) error {
	return e.Errorf("%s", Unknown("field", e.Key, Keys(types...)))
}

func (d decoder) checkRequired(v *Value, types []reflect.Type) error {
	for _, t := range types {
		for _, f := range planOf(t).fields {
			if f.required && v.Get(f.name) == nil {
				return d.errorf(v, "the field %q is required", f.name)
			}
		}
	}
	return nil
}

func (d decoder) field(e Entry, f *field, out reflect.Value) error {
	if f.asserts {
		if err := checkAssertion(e, f); err != nil {
			return err
		}
	}
	switch v := e.Value; {
	case d.update && f.fixed:
		return e.Errorf("the field %q cannot be changed by an update", e.Key)
	case f.required && v.isNullOrEmptyText():
		return e.Errorf("the field %q is required, and cannot be empty%s", e.Key, hintIfBlank(v))
	case v.IsNull() && d.update:
		out.SetZero()
		return nil
	case v.IsNull() && f.class != classValue:
		return nil
	default:
		// A struct that is given for the first time is decoded in full.
		update := d.update && (f.class != classStruct || !out.IsZero())
		return decoder{update: update, name: e.Key, rules: f.rules}.value(v, out)
	}
}
