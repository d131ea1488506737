package cluster

import (
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

// MachineWithMAC returns the machine that has an Ethernet address, itself or on an
// interface that a plugin gave one of its sandboxes. It returns nil if none has.
func (c *Cluster) MachineWithMAC(mac net.HardwareAddr) *Machine {
	has := func(n *namespace) bool {
		// A namespace that cannot be read has no interface to receive with either.
		links, _ := n.links()
		return slices.ContainsFunc(links, func(l netlink.Link) bool { return slices.Equal(l.Attrs().HardwareAddr, mac) })
	}
	for _, m := range c.machines {
		for _, s := range m.sandboxes {
			if s.adopted != nil && has(s.slot.namespace) {
				return m
			}
		}
		if has(m.namespace) {
			return m
		}
	}
	return nil
}

// Holds reports whether the machine, or one of its sandboxes, has an address on any
// link. It reads the kernel.
func (m *Machine) Holds(addr netip.Addr) bool {
	has := func(n *namespace) bool {
		// A namespace that cannot be read has no address to answer for either.
		all, _ := n.addresses()
		return slices.ContainsFunc(all, func(a netlink.Addr) bool { return toAddr(a.IP) == addr })
	}
	for _, s := range m.sandboxes {
		if has(s.slot.namespace) {
			return true
		}
	}
	return has(m.namespace)
}
