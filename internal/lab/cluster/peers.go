package cluster

import (
	"errors"
	"net/netip"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

// peer is an address of another machine, for which the uplink has a permanent neighbour.
type peer struct {
	port int
	// onLink means that it has a route too. The kernel takes a next hop without
	// the onlink flag only if such a route covers it.
	onLink bool
}

// owners has the machine with the newest claim to each address.
func (u *underlay) owners() map[netip.Addr]*Machine {
	owners := make(map[netip.Addr]*Machine, len(u.claims))
	for _, claim := range u.claims {
		owners[claim.addr] = claim.machine
	}
	return owners
}

// peerRoute stands in for the route to a subnet, which machines with arbitrary
// addresses do not share. It yields to one in the routes table.
func (l *uplink) peerRoute(addr netip.Addr) rtnl.Route {
	return rtnl.Route{To: netip.PrefixFrom(addr, addr.BitLen()), Index: l.iface.Index, Metric: defaultMetric, Connected: true}
}

// syncPeers gives the uplink a neighbour for each address of another machine. Where
// users' code may add routes, it also puts the addresses of other uplinks on the link.
func (m *Machine) syncPeers(owners map[netip.Addr]*Machine) error {
	var requests []rtnl.Request
	l := m.uplink
	for addr, old := range m.peers {
		if owner := owners[addr]; owner == nil || owner == m {
			requests = append(requests, rtnl.DeleteNeighbor(l.iface.Index, addr))
			if old.onLink {
				requests = append(requests, rtnl.DeleteRoute(l.peerRoute(addr)))
			}
			delete(m.peers, addr)
		}
	}
	for addr, owner := range owners {
		if owner == m {
			continue
		}
		onUplink := addr == owner.addresses.IP || addr == owner.addresses.IPv6
		old, now := m.peers[addr], peer{port: owner.uplink.port, onLink: onUplink && (m.resolves || l.arp && (m.commanded || !m.hasDatapath))}
		if now.port != old.port {
			requests = append(requests, rtnl.PutGateway(l.iface.Index, addr, macOf(now.port)))
		}
		if now.onLink && !old.onLink {
			requests = append(requests, rtnl.OfferRoute(l.peerRoute(addr)))
		} else if old.onLink && !now.onLink {
			requests = append(requests, rtnl.DeleteRoute(l.peerRoute(addr)))
		}
		m.peers[addr] = now
	}
	return m.apply(l.possible(requests)...)
}

// WithPeersOnLink calls f, which runs a user's command, while routes can lead via the other
// machines. With the built-in datapath they are otherwise reached by the default route alone.
func (m *Machine) WithPeersOnLink(f func() error) error {
	owners := m.cluster.underlay.owners()
	m.commanded = true
	err := m.syncPeers(owners)
	if err == nil {
		err = f()
	}
	m.commanded = false
	return errors.Join(err, m.syncPeers(owners))
}

// forgetPaths drops learnt path MTUs. IPv4 routes over one link share theirs, so
// all are removed before any is put back.
func (m *Machine) forgetPaths() error {
	var remove, put []rtnl.Request
	for addr, p := range m.peers {
		if route := m.uplink.peerRoute(addr); p.onLink {
			remove, put = append(remove, rtnl.DeleteRoute(route)), append(put, rtnl.OfferRoute(route))
		}
	}
	return errors.Join(m.uplink.forgetPaths(), m.apply(append(remove, put...)...))
}
