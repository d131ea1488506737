package api

import (
	"net/netip"
	"slices"
)

// Valid reports whether there is a subnet, and each is a unicast range with no
// host bits.
func (s VPCSpec) Valid() bool {
	return len(s.Subnets) > 0 && !slices.ContainsFunc(s.Subnets, unusable)
}

func unusable(subnet netip.Prefix) bool {
	if !subnet.IsValid() || subnet != subnet.Masked() {
		return true
	}
	return slices.ContainsFunc(reserved, subnet.Overlaps)
}

// reserved are the ranges that a kernel does not forward to a host.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("224.0.0.0/3"),
	netip.MustParsePrefix("::/8"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("ff00::/8"),
}

// Contains reports whether addr is in one of the subnets.
func (s VPCSpec) Contains(addr netip.Addr) bool {
	return slices.ContainsFunc(s.Subnets, func(subnet netip.Prefix) bool { return subnet.Contains(addr) })
}

// Has reports whether there is a subnet of the family, 4 or 6.
func (s VPCSpec) Has(family int) bool {
	return slices.ContainsFunc(s.Subnets, func(subnet netip.Prefix) bool { return subnet.Addr().Is4() == (family == 4) })
}

// Free returns the first address of the family that is not taken, or the zero
// address. A subnet of four or more keeps back its first two, for the network
// and its router, and in IPv4 its last.
func (s VPCSpec) Free(family int, taken func(netip.Addr) bool) netip.Addr {
	for _, subnet := range s.Subnets {
		addr := subnet.Addr()
		if addr.Is4() != (family == 4) {
			continue
		}
		roomy := addr.BitLen()-subnet.Bits() >= 2
		if roomy {
			addr = addr.Next().Next()
		}
		for ; subnet.Contains(addr); addr = addr.Next() {
			broadcast := roomy && addr.Is4() && !subnet.Contains(addr.Next())
			if !broadcast && !taken(addr) {
				return addr
			}
		}
	}
	return netip.Addr{}
}

// Named returns the address of the family that the pod asks for, if any.
func (s PodSpec) Named(family int) netip.Addr {
	if family == 6 {
		return s.IPv6
	}
	return s.IP
}
