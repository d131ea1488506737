package yamldoc

import (
	"encoding"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Unmarshaler is a type that decodes itself, such as a union of a word and a
// map. It is not called for null. It may also be a Marshaler and a Schemer.
type Unmarshaler interface {
	UnmarshalValue(v *Value) error
}

// Marshaler is a type that encodes itself.
type Marshaler interface {
	MarshalValue() *Value
}

// class is how a Go type is written.
type class int

const (
	classUnsupported class = iota
	classValue
	classCustom
	classPointer
	classSlice
	classMap
	classStruct
	// The rest are scalars.
	classString
	classBool
	classInt
	classUint
	classDuration
	classAddr
	classPrefix
	classMAC
	classBytes
	classText
)

func (c class) isScalar() bool { return c >= classString }

// plan is what reflection has to say about a type, worked out once.
type plan struct {
	class  class
	fields []field
}

// field is a struct field, or one of an embedded struct.
type field struct {
	name                      string
	index                     []int
	typ                       reflect.Type
	class                     class
	required, fixed, volatile bool
	asserts                   bool
	help                      string
	rules                     rules
}

// rules restrict a scalar, or each scalar in a list or map.
type rules struct {
	enum     []string
	family   string
	min, max *int64
}

var plans sync.Map // reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{class: classOf(t)}
	if t.Kind() == reflect.Struct {
		p.fields = fieldsOf(t, nil)
	}
	plans.Store(t, p)
	return p
}

func (p *plan) field(name string) *field {
	for i := range p.fields {
		if p.fields[i].name == name {
			return &p.fields[i]
		}
	}
	return nil
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func classOf(t reflect.Type) class {
	switch t {
	case reflect.TypeFor[*Value]():
		return classValue
	case reflect.TypeFor[time.Duration]():
		return classDuration
	case reflect.TypeFor[netip.Addr]():
		return classAddr
	case reflect.TypeFor[netip.Prefix]():
		return classPrefix
	case reflect.TypeFor[net.HardwareAddr]():
		return classMAC
	}
	switch {
	case implements[Unmarshaler](t) || implements[Marshaler](t):
		return classCustom
	case implements[encoding.TextUnmarshaler](t) || implements[encoding.TextMarshaler](t):
		return classText
	default:
		return classOfKind(t)
	}
}

func classOfKind(t reflect.Type) class {
	switch k := t.Kind(); {
	case k == reflect.String:
		return classString
	case k == reflect.Bool:
		return classBool
	case k >= reflect.Int && k <= reflect.Int64:
		return classInt
	case k >= reflect.Uint && k <= reflect.Uint64:
		return classUint
	case k == reflect.Pointer:
		return classPointer
	case (k == reflect.Slice || k == reflect.Array) && t.Elem() == reflect.TypeFor[byte]():
		return classBytes
	case k == reflect.Slice:
		return classSlice
	case k == reflect.Map && t.Key().Kind() == reflect.String:
		return classMap
	case k == reflect.Struct:
		return classStruct
	default:
		return classUnsupported
	}
}

func fieldsOf(t reflect.Type, outer []int) (fields []field) {
	for i := range t.NumField() {
		f, index := t.Field(i), append(slices.Clip(outer), i)
		options := strings.Split(f.Tag.Get("yaml"), ",")
		name, options := options[0], options[1:]
		switch {
		case name == "-":
		case name == "" && f.Anonymous && classOf(f.Type) == classStruct:
			fields = append(fields, fieldsOf(f.Type, index)...)
		case f.IsExported():
			if name == "" {
				name = strings.ToLower(f.Name)
			}
			fields = append(fields, field{
				name: name, index: index, typ: f.Type, class: classOf(f.Type),
				required: slices.Contains(options, "required"),
				fixed:    slices.Contains(options, "fixed"),
				volatile: slices.Contains(options, "volatile"),
				asserts:  slices.Contains(options, "asserts"),
				help:     f.Tag.Get("help"),
				rules:    rulesOf(f),
			})
		}
	}
	return fields
}

func rulesOf(f reflect.StructField) rules {
	r := rules{family: f.Tag.Get("family"), min: boundOf(f, "min"), max: boundOf(f, "max")}
	if enum := f.Tag.Get("enum"); enum != "" {
		r.enum = strings.Split(enum, "|")
	}
	return r
}

func boundOf(f reflect.StructField, tag string) *int64 {
	text, ok := f.Tag.Lookup(tag)
	if !ok {
		return nil
	}
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic(fmt.Errorf("yamldoc: tag %s of field %s: %w", tag, f.Name, err))
	}
	return &n
}

// structOf looks through pointers.
func structOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// Keys returns the keys of the structs, in order, each once.
func Keys(types ...reflect.Type) (keys []string) {
	for _, t := range types {
		for _, f := range planOf(structOf(t)).fields {
			if !slices.Contains(keys, f.name) {
				keys = append(keys, f.name)
			}
		}
	}
	return keys
}

// as returns v as an I, whether the methods are on the value or its pointer.
func as[I any](v reflect.Value) (I, bool) {
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	return reflect.TypeAssert[I](v.Addr())
}
