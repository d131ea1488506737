package ctype

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"net"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Format returns a value of type t in a form that Parse reads.
func Format(t btf.Type, data []byte) *yamldoc.Value { return newField("", t, 0).format(data) }

func (f field) format(data []byte) *yamldoc.Value {
	_, isInteger := f.integer()
	_, isStruct := f.members()
	switch {
	case f.isText():
		return yamldoc.Text(string(bytes.TrimRight(f.bytes(data), "\x00")))
	case f.isAddress():
		addr, _ := netip.AddrFromSlice(f.bytes(data))
		return yamldoc.Text(addr.String())
	case isInteger:
		return yamldoc.Text(f.formatNumber(f.get(data)))
	case f.isBytes() && f.size() == macSize:
		return yamldoc.Text(net.HardwareAddr(f.bytes(data)).String())
	case isStruct:
		out := yamldoc.NewMap()
		for _, m := range f.named() {
			out.Entries = append(out.Entries, yamldoc.Entry{Key: m.name, Value: m.format(data)})
		}
		return out
	case !f.isBytes() && f.elements() != nil:
		out := yamldoc.NewList()
		for _, element := range f.elements() {
			out.Items = append(out.Items, element.format(data))
		}
		return out
	}
	return yamldoc.Text(hex.EncodeToString(f.bytes(data)))
}

// isAddress is a guess, which only changes how a value is shown.
func (f field) isAddress() bool {
	if f.size() != net.IPv4len && f.size() != net.IPv6len {
		return false
	}
	return f.bigEndian || f.isBytes() || f.typ.TypeName() == "in6_addr" || f.typ.TypeName() == "in_addr"
}

func (f field) formatNumber(n *big.Int) string {
	if enum, ok := f.typ.(*btf.Enum); ok {
		for _, v := range enum.Values {
			if n.IsUint64() && v.Value == n.Uint64() || n.IsInt64() && int64(v.Value) == n.Int64() {
				return v.Name
			}
		}
	}
	return n.String()
}

// Total merges the copies of a per-CPU value that all began as base: each number
// is the base's plus what every CPU added. So the result does not depend on how
// many CPUs there are, whether the value is a counter or a setting.
func Total(t btf.Type, base []byte, copies [][]byte) []byte {
	total := slices.Clone(base)
	for _, data := range copies {
		if !bytes.Equal(data, base) {
			newField("", t, 0).add(total, base, data)
		}
	}
	return total
}

func (f field) add(total, base, data []byte) {
	if _, ok := f.integer(); ok {
		sum := f.get(total)
		f.set(total, sum.Add(sum, f.get(data)).Sub(sum, f.get(base)))
		return
	}
	members, _ := f.members()
	if _, overlap := f.typ.(*btf.Union); overlap && len(members) > 0 {
		members = []field{slices.MaxFunc(members, func(a, b field) int { return a.width - b.width })}
	}
	for _, part := range append(members, f.elements()...) {
		part.add(total, base, data)
	}
}
