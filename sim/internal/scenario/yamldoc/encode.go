package yamldoc

import (
	"bytes"
	"encoding"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Encode merges structs, or pointers to them, into one map that has every
// field. Where two have the same key, the first that is not zero gives the
// value. A single argument may be of any type that Decode takes.
func Encode(from ...any) *Value { return encoder{}.top(from) }

// EncodeSet is like Encode, but leaves out the fields that are zero and not
// required, as a person would.
func EncodeSet(from ...any) *Value { return encoder{omitZero: true}.top(from) }

type encoder struct{ omitZero bool }

func (e encoder) top(from []any) *Value {
	structs := make([]reflect.Value, 0, len(from))
	for _, x := range from {
		v := reflect.Indirect(reflect.ValueOf(x))
		switch {
		case !v.IsValid():
		case len(from) == 1 && planOf(v.Type()).class != classStruct, v.Type() == reflect.TypeFor[Value]():
			return e.value(reflect.ValueOf(x))
		default:
			structs = append(structs, v)
		}
	}
	return e.structs(structs...)
}

func (e encoder) structs(structs ...reflect.Value) *Value {
	out := NewMap()
	var zero []bool
	for _, s := range structs {
		for _, f := range planOf(s.Type()).fields {
			v := s.FieldByIndex(f.index)
			switch i := out.find(f.name); {
			case e.omitZero && !f.required && isZero(v, f.class):
			case i < 0:
				out.Entries = append(out.Entries, Entry{Key: f.name, Value: e.value(v)})
				zero = append(zero, isZero(v, f.class))
			case zero[i] && !isZero(v, f.class):
				out.Entries[i].Value, zero[i] = e.value(v), false
			}
		}
	}
	return out
}

func isZero(v reflect.Value, c class) bool {
	if c == classSlice || c == classMap {
		return v.Len() == 0
	}
	return v.IsZero()
}

func (e encoder) value(v reflect.Value) *Value {
	switch c := planOf(v.Type()).class; c {
	case classValue:
		x, _ := reflect.TypeAssert[*Value](v)
		return x.orNull()
	case classCustom:
		if m, ok := as[Marshaler](v); ok {
			return m.MarshalValue().orNull()
		}
		if implements[encoding.TextMarshaler](v.Type()) {
			return e.as(v, classText)
		}
		return e.as(v, classOfKind(v.Type()))
	default:
		return e.as(v, c)
	}
}

func (e encoder) as(v reflect.Value, c class) *Value {
	switch c {
	case classPointer:
		if v.IsNil() {
			return &Value{}
		}
		return e.value(v.Elem())
	case classStruct:
		return e.structs(v)
	case classSlice:
		out := NewList()
		for i := range v.Len() {
			out.Items = append(out.Items, e.value(v.Index(i)))
		}
		return out
	case classMap:
		out := NewMap()
		for _, key := range sortedKeys(v) {
			out.Entries = append(out.Entries, Entry{Key: key.String(), Value: e.value(v.MapIndex(key))})
		}
		return out
	default:
		out := Text(string(appendScalar(nil, v, c)))
		out.Quoted = (c == classString || c == classBytes) && looksTyped(out.Text)
		return out
	}
}

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// appendScalar writes the canonical text of v.
func appendScalar(buf []byte, v reflect.Value, c class) []byte {
	switch c {
	case classString:
		return append(buf, v.String()...)
	case classBool:
		return strconv.AppendBool(buf, v.Bool())
	case classInt:
		return strconv.AppendInt(buf, v.Int(), 10)
	case classUint:
		return strconv.AppendUint(buf, v.Uint(), 10)
	case classDuration:
		return appendDuration(buf, time.Duration(v.Int()))
	case classAddr:
		addr, _ := reflect.TypeAssert[netip.Addr](v)
		return addr.AppendTo(buf)
	case classPrefix:
		prefix, _ := reflect.TypeAssert[netip.Prefix](v)
		return prefix.AppendTo(buf)
	case classMAC:
		return append(buf, net.HardwareAddr(v.Bytes()).String()...)
	case classBytes:
		for i := range v.Len() {
			buf = hex.AppendEncode(buf, []byte{byte(v.Index(i).Uint())})
		}
		return buf
	case classText:
		return appendText(buf, v)
	default:
		return fmt.Append(buf, v.Interface())
	}
}

func appendText(buf []byte, v reflect.Value) []byte {
	m, ok := as[encoding.TextMarshaler](v)
	if !ok {
		return fmt.Append(buf, v.Interface())
	}
	text, err := m.MarshalText()
	if err != nil {
		return fmt.Appendf(buf, "(%v)", err)
	}
	return append(buf, text...)
}

// appendDuration writes 15m where Go writes 15m0s.
func appendDuration(buf []byte, d time.Duration) []byte {
	buf = append(buf, d.String()...)
	if d != 0 && d%time.Minute == 0 {
		buf = bytes.TrimSuffix(buf, []byte("0s"))
	}
	if d != 0 && d%time.Hour == 0 {
		buf = bytes.TrimSuffix(buf, []byte("0m"))
	}
	return buf
}
