package ctype

import "github.com/cilium/ebpf/btf"

// Leaf is a number or an array of plain numbers within a value. Its offset and size are in bytes.
type Leaf struct {
	Offset, Size int
	// Number is false for an array, and BigEndian is set by a typedef such as __be32.
	Number, BigEndian bool
}

// Leaves returns the parts of a value of type t, without its bit fields and enums.
// Those of a union overlap.
func Leaves(t btf.Type) []Leaf { return newField("", t, 0).leaves() }

func (f field) leaves() (leaves []Leaf) {
	_, isNumber := f.typ.(*btf.Int)
	if isNumber || f.elementInt() != nil {
		if !f.whole() {
			return nil
		}
		return []Leaf{{f.offset / 8, f.size(), isNumber, f.bigEndian}}
	}
	members, _ := f.members()
	for _, part := range append(members, f.elements()...) {
		leaves = append(leaves, part.leaves()...)
	}
	return leaves
}
