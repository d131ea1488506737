package ipsec

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/nodeid"
)

// This file is the logic that only the switchable bugs run.

// keepUntilDeleted holds a restored row for its node's delete event, which never
// comes if the agent was down at the time.
func (p *peers) keepUntilDeleted(addr netip.Addr, id uint16) {
	uid := "restored " + strconv.Itoa(int(id))
	if p.ids.Adopt(uid, id); p.ids.ID(uid) == id {
		p.ids.SetAddresses(nodeid.Node{UID: uid, Addresses: append(p.ids.Addresses(uid), addr)})
	}
}

// adoptMapped takes a mapped address as proof that the node is a known one.
func (p *peers) adoptMapped(uid string, addresses []netip.Addr) {
	for _, addr := range addresses {
		if id := p.ids.Lookup(addr); id != 0 && p.ids.ID(uid) == 0 {
			p.ids.Force(uid, id)
		}
	}
}

func union(a, b []netip.Addr) []netip.Addr {
	for _, addr := range b {
		if !slices.Contains(a, addr) {
			a = append(a, addr)
		}
	}
	return a
}

func addressUID(addr netip.Addr) string { return "address " + addr.String() }

// allocateForAddress returns an ID for the node of a pod, heard of or not.
func (p *peers) allocateForAddress(addr netip.Addr) uint16 {
	if id := p.ids.Lookup(addr); id != 0 || !p.restored {
		return id
	}
	uid := addressUID(addr)
	id, err := p.ids.Allocate(uid)
	if err != nil {
		return 0
	}
	p.ids.SetAddresses(nodeid.Node{UID: uid, Addresses: []netip.Addr{addr}})
	p.touch(uid)
	p.wake()
	return id
}

// adoptAllocatedForAddress hands a node the ID that one of its pods allocated.
func (p *peers) adoptAllocatedForAddress(uid string, addresses []netip.Addr) {
	for _, addr := range addresses {
		id := p.ids.ID(addressUID(addr))
		p.ids.Delete(addressUID(addr))
		p.ids.Adopt(uid, id)
	}
}
