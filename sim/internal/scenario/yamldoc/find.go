package yamldoc

import "reflect"

// Found is a scalar that Find turned up, with the family tag of its field.
type Found struct {
	Value  *Value
	Family string
}

// Find returns the scalars of v that would be stored in a T if v were decoded
// into the type t, in file order. It lets a caller check names, with their places.
func Find[T any](v *Value, t reflect.Type) []Found {
	return find(nil, v.orNull(), t, reflect.TypeFor[T](), rules{})
}

func find(found []Found, v *Value, t, want reflect.Type, r rules) []Found {
	switch p := planOf(t); {
	case t == want && v.Kind == Scalar:
		return append(found, Found{v, r.family})
	case p.class == classPointer:
		return find(found, v, t.Elem(), want, r)
	case p.class == classSlice:
		items, _ := decoder{}.items(v)
		for _, item := range items {
			found = find(found, item, t.Elem(), want, r)
		}
	case p.class == classMap:
		for _, e := range v.Entries {
			found = find(found, e.Value, t.Elem(), want, r)
		}
	case p.class == classStruct:
		for _, e := range v.Entries {
			if f := p.field(e.Key); f != nil {
				found = find(found, e.Value, f.typ, want, f.rules)
			}
		}
	}
	return found
}
