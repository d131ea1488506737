package ipam

import (
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/kernel"
)

// usage counts the addresses of an agent's leases, so that a pod costs the same however many the node has.
type usage struct {
	// leases counts those that have each address. Only tampering makes that more than one.
	leases map[netip.Addr]int
	// byLength counts the addresses in each block, for the prefix lengths that have been asked about.
	byLength map[int]map[netip.Prefix]int
}

// add enters a lease if change is 1, and takes it out if change is -1.
func (u *usage) add(lease kernel.Link, change int) {
	for _, addr := range addresses(lease) {
		before := u.leases[addr]
		u.leases = lazymap.Put(u.leases, addr, before+change)
		if before+change == 0 {
			delete(u.leases, addr)
		} else if before > 0 {
			continue
		}
		for bits, counts := range u.byLength {
			counts[netip.PrefixFrom(addr, bits).Masked()] += change
		}
	}
}

// in counts the addresses of a block that are in use.
func (u *usage) in(block netip.Prefix) int {
	counts := u.byLength[block.Bits()]
	if counts == nil {
		counts = map[netip.Prefix]int{}
		for addr := range u.leases {
			counts[netip.PrefixFrom(addr, block.Bits()).Masked()]++
		}
		u.byLength = lazymap.Put(u.byLength, block.Bits(), counts)
	}
	return counts[block.Masked()]
}

// freeAddress returns the lowest free address, or wanted if that is given and free.
func (u *usage) freeAddress(serving []netip.Prefix, wanted netip.Addr) netip.Addr {
	for _, block := range serving {
		first, last := blocks.UsableRange(block)
		if wanted.IsValid() {
			if wanted.Less(first) || last.Less(wanted) {
				continue
			}
			first, last = wanted, wanted
		}
		for addr := first; addr.IsValid() && !last.Less(addr); addr = addr.Next() {
			if u.leases[addr] == 0 {
				return addr
			}
		}
	}
	return netip.Addr{}
}
