package ctype

import (
	"math/big"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// field is a typed place in a value. Its offset and width are in bits.
type field struct {
	name          string
	typ           btf.Type
	offset, width int
	// bigEndian is set by a typedef such as __be16.
	bigEndian bool
}

func newField(name string, t btf.Type, offset int) field {
	f := field{name: name, typ: btf.UnderlyingType(t), offset: offset}
	if size, err := btf.Sizeof(t); err == nil {
		f.width = 8 * size
	}
	for alias, ok := btf.QualifiedType(t).(*btf.Typedef); ok; alias, ok = btf.QualifiedType(alias.Type).(*btf.Typedef) {
		f.bigEndian = f.bigEndian || strings.HasPrefix(alias.Name, "__be")
	}
	return f
}

func (f field) size() int { return f.width / 8 }

func (f field) whole() bool { return f.offset%8 == 0 && f.width%8 == 0 }

func (f field) bytes(data []byte) []byte { return data[f.offset/8:][:f.size()] }

// members returns those of a struct or a union.
func (f field) members() (fields []field, ok bool) {
	var members []btf.Member
	switch t := f.typ.(type) {
	case *btf.Struct:
		members = t.Members
	case *btf.Union:
		members = t.Members
	default:
		return nil, false
	}
	for _, m := range members {
		member := newField(m.Name, m.Type, f.offset+int(m.Offset))
		if m.BitfieldSize != 0 {
			member.width, member.bigEndian = int(m.BitfieldSize), false
		}
		fields = append(fields, member)
	}
	return fields, true
}

// named returns the members as C sees them, looking into those that have no name.
func (f field) named() (fields []field) {
	members, _ := f.members()
	for _, m := range members {
		if m.name == "" {
			fields = append(fields, m.named()...)
		} else {
			fields = append(fields, m)
		}
	}
	return fields
}

func (f field) elements() (fields []field) {
	if array, ok := f.typ.(*btf.Array); ok {
		for element := newField(f.name, array.Type, f.offset); len(fields) < int(array.Nelems); element.offset += element.width {
			fields = append(fields, element)
		}
	}
	return fields
}

// elementInt is the type of the elements of an array of integers, or nil.
func (f field) elementInt() *btf.Int {
	array, ok := f.typ.(*btf.Array)
	if !ok {
		return nil
	}
	element, _ := btf.UnderlyingType(array.Type).(*btf.Int)
	return element
}

func (f field) isBytes() bool { return f.elementInt() != nil && f.elementInt().Size == 1 }

func (f field) isText() bool { return f.isBytes() && f.elementInt().Name == "char" }

// integer reports whether the field is a number of some kind, and whether that is signed.
func (f field) integer() (signed, ok bool) {
	switch t := f.typ.(type) {
	case *btf.Int:
		return t.Encoding == btf.Signed, true
	case *btf.Enum:
		return t.Signed, true
	case *btf.Pointer:
		return false, true
	}
	return false, false
}

// bit finds the ith least significant bit.
func (f field) bit(i int) (index int, mask byte) {
	if f.bigEndian {
		return f.offset/8 + f.size() - 1 - i/8, 1 << (i % 8)
	}
	return (f.offset + i) / 8, 1 << ((f.offset + i) % 8)
}

func (f field) get(data []byte) *big.Int {
	n := new(big.Int)
	for i := range f.width {
		if index, mask := f.bit(i); data[index]&mask != 0 {
			n.SetBit(n, i, 1)
		}
	}
	if signed, _ := f.integer(); signed && n.Bit(f.width-1) == 1 {
		n.Sub(n, powerOfTwo(f.width))
	}
	return n
}

// set wraps a number that does not fit.
func (f field) set(data []byte, n *big.Int) {
	for i := range f.width {
		index, mask := f.bit(i)
		if data[index] &^= mask; n.Bit(i) == 1 {
			data[index] |= mask
		}
	}
}

func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

// Untyped stands in for the type of a key or a value that has only a size.
func Untyped(size uint32) btf.Type {
	if size == 1 || size == 2 || size == 4 || size == 8 {
		return &btf.Int{Size: size}
	}
	return &btf.Array{Type: &btf.Int{Size: 1}, Nelems: size}
}
