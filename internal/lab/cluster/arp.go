package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

// An uplink starts with ARP off. It then needs no timers, and learns nothing that
// a pooled machine would have to forget. Outside code can put addresses on the
// underlay that the cluster does not know, so with it all uplinks change to ARP and
// neighbour discovery, until the cluster is reset.

func (c *Cluster) startARP() error {
	if c.underlay.arp {
		return nil
	}
	c.underlay.arp = true
	var err error
	for _, m := range c.machines {
		err = errors.Join(err, m.followARP())
	}
	return err
}

// followARP turns ARP on for the uplink, if the underlay uses it.
func (m *Machine) followARP() error {
	l, index := m.uplink, m.uplink.iface.Index
	if !m.cluster.underlay.arp || l.arp {
		return nil
	}
	l.arp = true
	discard := m.cluster.tracer.objects.DiscardMld.FD()
	// A link listens for solicitations only for the IPv6 addresses that it got with ARP on.
	requests := append(rtnl.DeleteAddress(index, m.addresses.IPv6), rtnl.PutSecondFilter(index, rtnl.Egress, discard), rtnl.UseARP(index))
	if err := errors.Join(m.apply(requests...), m.setNeighborTimers(l.iface.Name), m.restoreUplink()); err != nil {
		return fmt.Errorf("turn ARP on for the uplink of %s: %w", m.place, err)
	}
	return nil
}

// renewLinkLocal adds anew the address from which the uplink solicits, so that it
// shows when the addresses before it are ready.
func (l *uplink) renewLinkLocal() []rtnl.Request {
	if !l.arp {
		return nil
	}
	l.ns.unready = true
	mac := l.iface.MAC
	addr := netip.AddrFrom16([16]byte{0xfe, 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	return append(rtnl.DeleteAddress(l.iface.Index, addr), rtnl.AddLinkLocal(l.iface.Index, addr))
}
