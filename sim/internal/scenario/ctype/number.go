package ctype

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Number is the place of an integer or an enum within a value.
type Number struct{ field }

// FindNumber follows a path of member names, such as header.reason, from a value of type
// t to a number. With no path, the value itself must be one. name is for messages.
func FindNumber(name string, t btf.Type, path string) (Number, error) {
	f := newField(name, t, 0)
	for member := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		members := f.named()
		i := slices.Index(names(members), member)
		if members == nil {
			return Number{}, fmt.Errorf("%s has no fields", f.name)
		} else if i < 0 {
			return Number{}, fmt.Errorf("%s: %s", f.name, yamldoc.Unknown("field", member, names(members)))
		}
		f = members[i]
	}
	if members := f.named(); members != nil {
		return Number{}, fmt.Errorf("%s is a struct, so field must name one of %s", f.name, strings.Join(names(members), ", "))
	}
	if _, ok := f.integer(); !ok || f.width > 64 {
		return Number{}, fmt.Errorf("%s is not a number", f.name)
	}
	return Number{f}, nil
}

// NumberAt is an unsigned number in a value that has no type. Its offset and size are in bytes.
func NumberAt(offset, size int) Number { return Number{newField("", Untyped(uint32(size)), 8*offset)} }

// Enum returns the number's type, if that is an enum.
func (n Number) Enum() *btf.Enum {
	enum, _ := n.typ.(*btf.Enum)
	return enum
}

// Get returns false if the value is too short to hold the number.
func (n Number) Get(data []byte) (_ int64, ok bool) {
	if 8*len(data) < n.offset+n.width {
		return 0, false
	}
	return n.get(data).Int64(), true
}

// Set wraps a number that does not fit.
func (n Number) Set(data []byte, to int64) { n.set(data, big.NewInt(to)) }

// Wrap returns what Get would give once the number was set to a value.
func (n Number) Wrap(to int64) int64 {
	data := make([]byte, (n.offset+n.width+7)/8)
	n.Set(data, to)
	return n.get(data).Int64()
}
