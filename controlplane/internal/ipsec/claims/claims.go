// Package claims decides whose an address is while late events make several
// objects appear to hold it.
package claims

import (
	"net/netip"
	"slices"
)

// Set holds the claims on each address, oldest first. The latest one wins, and
// dropping any other changes nothing.
type Set[Owner comparable] map[netip.Addr][]Owner

// Add makes a claim. One that was made before keeps its place.
func (s Set[Owner]) Add(addr netip.Addr, owner Owner) {
	if !slices.Contains(s[addr], owner) {
		s[addr] = append(s[addr], owner)
	}
}

// Drop withdraws a claim.
func (s Set[Owner]) Drop(addr netip.Addr, owner Owner) {
	s[addr] = slices.DeleteFunc(s[addr], func(o Owner) bool { return o == owner })
	if len(s[addr]) == 0 {
		delete(s, addr)
	}
}

// Winner returns the owner of the latest claim.
func (s Set[Owner]) Winner(addr netip.Addr) (owner Owner, ok bool) {
	if owners := s[addr]; len(owners) > 0 {
		return owners[len(owners)-1], true
	}
	return owner, false
}
