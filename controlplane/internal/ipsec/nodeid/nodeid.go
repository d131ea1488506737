// Package nodeid gives nodes 16-bit IDs, and maps their addresses to them. It
// does no I/O.
package nodeid

import (
	"errors"
	"maps"
	"math"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/claims"
)

// ErrExhausted means that every ID is taken.
var ErrExhausted = errors.New("no free node ID")

// Node is a peer, by a name that no other node ever has.
type Node struct {
	UID string
	// Addresses come in order of how well they identify the node.
	Addresses []netip.Addr
}

// Map is one agent's view of its peers. ID 0 means none.
type Map struct {
	limit, last uint16
	addresses   map[string][]netip.Addr
	claims      claims.Set[string]
	ids         map[string]uint16
	owners      map[uint16]string
}

// New makes a Map of the IDs from 1 to limit, or of all IDs if limit is 0.
func New(limit uint16) *Map {
	if limit == 0 {
		limit = math.MaxUint16
	}
	return &Map{
		limit: limit, addresses: map[string][]netip.Addr{}, claims: claims.Set[string]{},
		ids: map[string]uint16{}, owners: map[uint16]string{},
	}
}

// Restore gives nodes that have no ID the one that their addresses had in an
// earlier life's rows. It comes before the first Allocate.
func (m *Map) Restore(rows map[netip.Addr]uint16, nodes []Node) {
	for _, id := range rows {
		m.last = max(m.last, min(id, m.limit))
	}
	for rank, more := 0, true; more; rank++ {
		more = false
		for _, node := range nodes {
			if rank < len(node.Addresses) {
				more = true
				m.Adopt(node.UID, rows[node.Addresses[rank]])
			}
		}
	}
}

// Adopt gives a node that has no ID a particular one, if that is free.
func (m *Map) Adopt(uid string, id uint16) {
	if _, taken := m.owners[id]; !taken && id != 0 && id <= m.limit && m.ids[uid] == 0 {
		m.Force(uid, id)
	}
}

// Force gives a node an ID, whoever else has it.
func (m *Map) Force(uid string, id uint16) { m.ids[uid], m.owners[id] = id, uid }

// Allocate returns the node's ID, giving it the next free one if it has none.
func (m *Map) Allocate(uid string) (uint16, error) {
	if id := m.ids[uid]; id != 0 {
		return id, nil
	}
	if len(m.owners) >= int(m.limit) {
		return 0, ErrExhausted
	}
	for m.ids[uid] == 0 {
		m.last = m.last%m.limit + 1
		m.Adopt(uid, m.last)
	}
	return m.last, nil
}

// SetAddresses replaces a node's addresses. One that is new to it is taken from
// any other node that has it.
func (m *Map) SetAddresses(node Node) {
	for _, addr := range m.addresses[node.UID] {
		if !slices.Contains(node.Addresses, addr) {
			m.claims.Drop(addr, node.UID)
		}
	}
	for _, addr := range node.Addresses {
		m.claims.Add(addr, node.UID)
	}
	m.addresses[node.UID] = node.Addresses
}

// Delete forgets a node, and frees its ID.
func (m *Map) Delete(uid string) {
	m.SetAddresses(Node{UID: uid})
	delete(m.addresses, uid)
	delete(m.owners, m.ids[uid])
	delete(m.ids, uid)
}

// ID returns the ID of a node.
func (m *Map) ID(uid string) uint16 { return m.ids[uid] }

// Owner returns the node that has an ID, or "".
func (m *Map) Owner(id uint16) string { return m.owners[id] }

// Holder returns the node that has an address, or "".
func (m *Map) Holder(addr netip.Addr) string {
	uid, _ := m.claims.Winner(addr)
	return uid
}

// Lookup returns the ID that an address maps to.
func (m *Map) Lookup(addr netip.Addr) uint16 { return m.ids[m.Holder(addr)] }

// Addresses returns what was last set for a node, whoever holds it now.
func (m *Map) Addresses(uid string) []netip.Addr { return m.addresses[uid] }

// IDs returns the IDs in use, in order.
func (m *Map) IDs() []uint16 { return slices.Sorted(maps.Keys(m.owners)) }

// Dump returns every address that maps to an ID.
func (m *Map) Dump() map[netip.Addr]uint16 {
	rows := make(map[netip.Addr]uint16, len(m.claims))
	for addr := range m.claims {
		if id := m.Lookup(addr); id != 0 {
			rows[addr] = id
		}
	}
	return rows
}
