package kernelstate

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

// alignment is that of an address within bytes that have no finer type.
const alignment = 4

// names returns what the bytes of a key or a value may stand for. BTF keeps that
// to the fields which have the size of an address, and to arrays.
func (c cell) names() (found names) {
	if c.unsearched {
		return found
	}
	data := []byte(c.data)
	for _, leaf := range ctype.Leaves(c.typ) {
		switch part := data[leaf.Offset:][:leaf.Size]; {
		case leaf.Number && leaf.Size == net.IPv4len:
			c.addPrefix(&found, leaf.Offset, part)
			if !leaf.BigEndian && !c.trieKey {
				reversed := slices.Clone(part)
				slices.Reverse(reversed)
				c.addPrefix(&found, leaf.Offset, reversed)
			}
		case !leaf.Number || c.typ.TypeName() == "" && leaf.Size == len(data):
			c.addAligned(&found, leaf.Offset, part)
		}
	}
	return found
}

func (c cell) addAligned(found *names, offset int, data []byte) {
	for at := 0; at+inventory.MACSize <= len(data); at += 2 {
		found.macs = append(found.macs, mac(data[at:]))
	}
	if len(data) == inventory.MACSize {
		return
	}
	for _, size := range []int{net.IPv6len, net.IPv4len} {
		for at := 0; at+size <= len(data); at += alignment {
			c.addPrefix(found, offset+at, data[at:at+size])
		}
	}
}

func (c cell) addPrefix(found *names, offset int, data []byte) {
	addr, _ := netip.AddrFromSlice(data)
	bits := addr.BitLen()
	if c.trieKey {
		// The key begins with the number of its further bits that count.
		const header = 4
		if offset < header {
			return
		}
		bits = min(bits, int(binary.LittleEndian.Uint32([]byte(c.data)))-8*(offset-header))
	} else if addr.Is4() && data[2] == 0 && data[3] == 0 {
		// Any small number looks like such an address: 10 is 10.0.0.0.
		return
	}
	found.addPrefix(netip.PrefixFrom(addr, bits).Masked())
}
