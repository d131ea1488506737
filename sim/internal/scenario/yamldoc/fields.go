package yamldoc

import (
	"bytes"
	"reflect"
	"strconv"
)

// AppendFields appends the fields of structs, or of pointers to them, as
// "ip=10.0.0.1 id=2", with no space before the first. It leaves out zero and
// volatile fields. Every write in a run is traced with it, so it builds no Value.
func AppendFields(buf []byte, from ...any) []byte {
	start := len(buf)
	for _, x := range from {
		if v := reflect.Indirect(reflect.ValueOf(x)); v.IsValid() {
			buf = appendStruct(buf, start, v)
		}
	}
	return buf
}

// appendStruct puts a space before each field, except at start.
func appendStruct(buf []byte, start int, s reflect.Value) []byte {
	fields := planOf(s.Type()).fields
	for i := range fields {
		f := &fields[i]
		v := s.FieldByIndex(f.index)
		if f.volatile || isZero(v, f.class) {
			continue
		}
		if len(buf) > start {
			buf = append(buf, ' ')
		}
		buf = append(append(buf, f.name...), '=')
		buf = appendField(buf, v, f.class)
	}
	return buf
}

func appendField(buf []byte, v reflect.Value, c class) []byte {
	switch c {
	case classValue, classCustom:
		return appendFlow(buf, encoder{omitZero: true}.value(v))
	case classPointer:
		if v.IsNil() {
			return append(buf, "null"...)
		}
		return appendField(buf, v.Elem(), planOf(v.Type().Elem()).class)
	case classStruct:
		return append(appendStruct(append(buf, '{'), len(buf)+1, v), '}')
	case classSlice:
		elem := planOf(v.Type().Elem()).class
		buf = append(buf, '[')
		for i := range v.Len() {
			buf = appendField(separate(buf, i, " "), v.Index(i), elem)
		}
		return append(buf, ']')
	case classMap:
		elem := planOf(v.Type().Elem()).class
		buf = append(buf, '{')
		for i, key := range sortedKeys(v) {
			buf = append(appendField(separate(buf, i, " "), key, classString), '=')
			buf = appendField(buf, v.MapIndex(key), elem)
		}
		return append(buf, '}')
	default:
		start := len(buf)
		if buf = appendScalar(buf, v, c); len(buf) == start || bytes.ContainsAny(buf[start:], " \n\"") {
			return strconv.AppendQuote(buf[:start], string(buf[start:]))
		}
		return buf
	}
}

// separate appends sep before every item but the first.
func separate(buf []byte, i int, sep string) []byte {
	if i == 0 {
		return buf
	}
	return append(buf, sep...)
}

// Field is one field of a struct.
type Field struct {
	Name string
	// Text is the value as AppendFields shows it, and empty if that leaves it out.
	Text string
	// Index is for reflect.Value.FieldByIndex.
	Index []int
}

// FieldsOf returns the fields of a struct, but for the volatile ones.
func FieldsOf(s reflect.Value) (fields []Field) {
	for _, f := range planOf(s.Type()).fields {
		if f.volatile {
			continue
		}
		field := Field{Name: f.name, Index: f.index}
		if v := s.FieldByIndex(f.index); !isZero(v, f.class) {
			field.Text = string(appendField(nil, v, f.class))
		}
		fields = append(fields, field)
	}
	return fields
}
