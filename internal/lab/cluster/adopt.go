package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// adoption is what is known of an interface that a CNI plugin made.
type adoption struct {
	ip, ipv6 netip.Addr
	bridged  bool
}

// Bridged reports whether a CNI plugin put the sandbox on a bridge.
func (s *Sandbox) Bridged() bool { return s.adopted != nil && s.adopted.bridged }

// Adopt takes note of the eth0 that a CNI plugin made, so that probes can use it
// from the first packet on. Call it again after a plugin changes or removes it.
func (s *Sandbox) Adopt() error {
	if s.linked {
		return nil
	}
	if err := s.adopt(); err != nil {
		return fmt.Errorf("adopt %s of sandbox %s: %w", kernel.PodInterface, s.id, err)
	}
	return nil
}

// AdoptAny is Adopt, for a sandbox that may have no interface from a plugin.
func (s *Sandbox) AdoptAny() error {
	if s.slot.wire != nil {
		return nil
	}
	err := s.Adopt()
	if _, none := errors.AsType[netlink.LinkNotFoundError](err); none {
		return nil
	}
	return err
}

func (s *Sandbox) adopt() error {
	ns := s.lend()
	if err := ns.openHandle(); err != nil {
		return err
	}
	s.adopted = nil
	eth0, err := ns.handle.LinkByName(kernel.PodInterface)
	if err != nil {
		return err
	}
	a := &adoption{}
	s.adopted = a
	s.machine.Taint()
	ns.unready, s.machine.unready = true, true
	addrs, err := ns.addresses()
	if err != nil {
		return err
	}
	index := eth0.Attrs().Index
	a.ip, a.ipv6 = addrs.choose(index, kernel.Link{})
	// The qdiscs of this interface are the plugin's, so no filter can be relied on.
	if err := errors.Join(ns.observeBySocket(index), ns.setNeighborTimers(kernel.PodInterface)); err != nil {
		return err
	}
	return s.adoptNodeEnd(eth0)
}

// adoptNodeEnd finds the other end of a veth, if that is on the node.
func (s *Sandbox) adoptNodeEnd(eth0 netlink.Link) error {
	m := s.machine
	if err := m.readNode(); err != nil {
		return err
	}
	other, ok := m.otherLinks[s.id]
	if !ok {
		return nil
	}
	near := other.Attrs()
	if near.Index != s.plugged {
		if err := s.plug(near, eth0.Attrs()); err != nil {
			return err
		}
	}
	if near.MasterIndex == 0 {
		return m.setNeighborTimers(near.Name)
	}
	s.adopted.bridged = true
	bridge, err := m.handle.LinkByIndex(near.MasterIndex)
	if err != nil {
		return fmt.Errorf("find the bridge: %w", err)
	}
	return m.setNeighborTimers(bridge.Attrs().Name)
}

// IsBridge reports whether a link of the machine is a bridge.
func (m *Machine) IsBridge(index int) bool {
	for _, link := range m.otherLinks {
		if link.Attrs().Index == index {
			return link.Type() == "bridge"
		}
	}
	return false
}

// plug offers the node's end to the machine's Pluggers.
func (s *Sandbox) plug(near, far *netlink.LinkAttrs) error {
	s.plugged = near.Index
	iface := kernel.Interface{Index: near.Index, Name: near.Name, MAC: near.HardwareAddr, PeerMAC: far.HardwareAddr}
	return eachResident(s.machine, func(p kernel.Plugger) error {
		if err := s.machine.apply(rtnl.AddClsact(iface.Index)); err != nil {
			return err
		}
		return p.Plug(iface)
	})
}
