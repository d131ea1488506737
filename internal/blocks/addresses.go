package blocks

import (
	"math"
	"net/netip"
)

// Family is IPv4 or IPv6, and indexes arrays of two.
type Family int

const (
	IPv4 Family = iota
	IPv6
)

// Families lists IPv4 first.
func Families() [2]Family { return [2]Family{IPv4, IPv6} }

func FamilyOf(a netip.Addr) Family {
	if a.Is4() {
		return IPv4
	}
	return IPv6
}

func (f Family) String() string { return [2]string{"IPv4", "IPv6"}[f] }

// Usable counts the addresses of a block that pods can have, up to math.MaxInt32.
func Usable(block netip.Prefix) int {
	switch host := block.Addr().BitLen() - block.Bits(); {
	case !block.IsValid():
		return 0
	case host < 2:
		return 1 << host
	case host > 30:
		return math.MaxInt32
	default:
		return 1<<host - 2
	}
}

// UsableRange returns the lowest and highest address that a pod can have.
func UsableRange(block netip.Prefix) (first, last netip.Addr) {
	first, last = block.Addr(), lastAddr(block)
	if first.BitLen()-block.Bits() < 2 {
		return first, last
	}
	return first.Next(), last.Prev()
}

func lastAddr(p netip.Prefix) netip.Addr {
	at := pathOf(p.Addr())
	for i := p.Bits(); i < p.Addr().BitLen(); i++ {
		at[i/8] |= 0x80 >> (i % 8)
	}
	return at.addr(p.Addr())
}

// Covers reports whether all of block lies in cidr.
func Covers(cidr, block netip.Prefix) bool {
	return cidr.Bits() <= block.Bits() && cidr.Contains(block.Addr())
}
