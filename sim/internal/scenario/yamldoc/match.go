package yamldoc

import (
	"fmt"
	"reflect"
)

// Pattern checks the names and types in a partial value of the merged structs,
// and returns it as Encode would write it, so that Match can compare text. A
// field given as null stands for its zero value, and a map key for its absence.
// A single type may be anything that Decode takes.
func Pattern(v *Value, types ...reflect.Type) (*Value, error) {
	if len(types) == 1 && planOf(structOf(types[0])).class != classStruct {
		return decoder{}.pattern(v.orNull(), types[0])
	}
	return decoder{}.structPattern(v.orNull(), types...)
}

func (d decoder) structPattern(v *Value, types ...reflect.Type) (*Value, error) {
	return d.mapPattern(v, func(e Entry) (*Value, error) {
		for _, t := range types {
			if f := planOf(structOf(t)).field(e.Key); f != nil {
				return decoder{name: e.Key, rules: f.rules}.pattern(e.Value, f.typ)
			}
		}
		return nil, unknownKey(e, types)
	})
}

func (d decoder) mapPattern(v *Value, entry func(Entry) (*Value, error)) (*Value, error) {
	if err := d.wantMap(v); err != nil {
		return nil, err
	}
	out := &Value{Kind: Map, Pos: v.Pos}
	for _, e := range v.Entries {
		value, err := entry(e)
		if err != nil {
			return nil, err
		}
		out.Entries = append(out.Entries, Entry{e.Key, e.Pos, value})
	}
	return out, nil
}

func (d decoder) pattern(v *Value, t reflect.Type) (*Value, error) {
	out := reflect.New(t).Elem()
	switch c := planOf(t).class; {
	case c == classValue:
		return v, nil
	case v.Kind == Null, c == classStruct && v.Kind == Map && len(v.Entries) == 0:
	case c == classPointer && v.Kind == Map && len(v.Entries) == 0 && planOf(t.Elem()).class == classStruct:
		return v, nil
	case c == classPointer:
		return d.pattern(v, t.Elem())
	case c == classStruct:
		return d.structPattern(v, t)
	case c == classMap:
		return d.mapPattern(v, func(e Entry) (*Value, error) {
			if e.Value.IsNull() {
				return e.Value, nil
			}
			return decoder{name: e.Key, rules: d.rules}.pattern(e.Value, t.Elem())
		})
	case c == classSlice:
		return d.listPattern(v, t.Elem())
	case v.Kind == Scalar && v.Text == "0" && (c == classInt || c == classUint):
		// A field that is not set is 0, whatever its minimum.
	default:
		if err := d.value(v, out); err != nil {
			return nil, err
		}
	}
	canonical := *encoder{}.value(out)
	canonical.Pos = v.Pos
	return &canonical, nil
}

func (d decoder) listPattern(v *Value, elem reflect.Type) (*Value, error) {
	items, err := d.items(v)
	if err != nil {
		return nil, err
	}
	out := &Value{Kind: List, Pos: v.Pos, Items: make([]*Value, len(items))}
	for i, item := range items {
		if out.Items[i], err = d.pattern(item, elem); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Match compares got with a pattern. Maps match as subsets at every depth, but
// {} only matches an empty one. Lists match item by item. What is absent matches
// null, {} and []. diff describes the first difference.
func Match(want, got *Value) (diff string, ok bool) { return match("", want.orNull(), got.orNull()) }

func match(path string, want, got *Value) (string, bool) {
	switch {
	case want.Kind == Map && len(want.Entries) > 0 && got.Kind == Map:
		if path != "" {
			path += "."
		}
		for _, e := range want.Entries {
			if diff, ok := match(path+e.Key, e.Value.orNull(), got.Get(e.Key).orNull()); !ok {
				return diff, false
			}
		}
		return "", true
	case want.Kind == List && got.Kind == List && len(want.Items) == len(got.Items):
		for i, item := range want.Items {
			diff, ok := match(fmt.Sprintf("%s[%d]", path, i), item.orNull(), got.Items[i].orNull())
			if !ok && item.orNull().Kind == Scalar {
				return difference(path, want, got), false
			}
			if !ok {
				return diff, false
			}
		}
		return "", true
	case want.Kind == Scalar && got.Kind == Scalar && want.Text == got.Text,
		want.isEmpty() && got.isEmpty() && (got.Kind == want.Kind || got.Kind == Null):
		return "", true
	default:
		return difference(path, want, got), false
	}
}

func (v *Value) isEmpty() bool { return v.Kind != Scalar && len(v.Items)+len(v.Entries) == 0 }

func difference(path string, want, got *Value) string {
	if path != "" {
		path += ": "
	}
	if got.Kind == Null {
		return fmt.Sprintf("%swant %s, got nothing", path, want)
	}
	return fmt.Sprintf("%swant %s, got %s", path, want, got)
}
