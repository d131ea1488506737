package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// adoption is what is known of an interface that a CNI plugin made.
type adoption struct {
	ip, ipv6 netip.Addr
	inner    int
	// gateway is the node's interface that answers for the pod's next hop: the
	// veth's other end, or its bridge. It is 0 if there is none.
	gateway int
	bridged bool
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
	ns := s.expose()
	if err := errors.Join(ns.openHandle(), s.forgetAdoption()); err != nil {
		return err
	}
	eth0, err := ns.handle.LinkByName(kernel.PodInterface)
	if err != nil {
		return err
	}
	a := &adoption{inner: eth0.Attrs().Index}
	s.adopted = a
	s.machine.Taint()
	if a.ip, a.ipv6, err = globalAddresses(ns.handle, eth0); err != nil {
		return err
	}
	requests := ns.observe(a.inner)
	if a.ipv6.IsValid() {
		requests = append(requests, rtnl.PutRoute(rtnl.LocalRoute(a.inner, a.ipv6)))
	}
	if err := ns.conn.AwaitRunning(a.inner, requests...); err != nil || eth0.Type() != "veth" {
		return err
	}
	return s.introduce(eth0)
}

func globalAddresses(handle *netlink.Handle, link netlink.Link) (ip, ipv6 netip.Addr, err error) {
	addrs, err := handle.AddrList(link, netlink.FAMILY_ALL)
	for _, held := range addrs {
		switch addr := toAddr(held.IP); {
		case !addr.IsGlobalUnicast():
		case addr.Is4() && !ip.IsValid():
			ip = addr
		case addr.Is6() && !ipv6.IsValid():
			ipv6 = addr
		}
	}
	return ip, ipv6, err
}

func toAddr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

// introduce makes the pod and its node permanent neighbours.
func (s *Sandbox) introduce(eth0 netlink.Link) error {
	m, a := s.machine, s.adopted
	gateway, err := m.awaitLink(eth0.Attrs().ParentIndex)
	if err == nil && gateway.Index != s.plugged {
		err = s.plug(gateway, eth0.Attrs())
	}
	if err == nil && gateway.MasterIndex != 0 {
		a.bridged = true
		gateway, err = m.awaitLink(gateway.MasterIndex)
	}
	if err != nil {
		return fmt.Errorf("find the node's end: %w", err)
	}
	a.gateway = gateway.Index
	podRoutes, err := s.slot.handle.RouteList(eth0, netlink.FAMILY_ALL)
	if err != nil {
		return err
	}
	var inPod, onNode []rtnl.Request
	for _, route := range podRoutes {
		if route.Gw != nil {
			inPod = append(inPod, rtnl.PutNeighbor(a.inner, toAddr(route.Gw), gateway.HardwareAddr))
		}
	}
	for _, addr := range a.addresses() {
		onNode = append(onNode, rtnl.PutNeighbor(a.gateway, addr, eth0.Attrs().HardwareAddr))
	}
	return errors.Join(s.slot.apply(inPod...), m.apply(onNode...), s.expireAtPeers(),
		s.slot.hurryNeighbors(kernel.PodInterface), m.hurryNeighbors(gateway.Name))
}

// expireAtPeers makes the other pods of a bridge forget who had the sandbox's
// addresses. Left alone they would, but in real time, which a run does not spend.
func (s *Sandbox) expireAtPeers() (err error) {
	for _, peer := range s.machine.sandboxes {
		if peer != s && peer.Bridged() {
			for _, addr := range s.adopted.addresses() {
				err = errors.Join(err, peer.slot.apply(rtnl.DeleteNeighbor(peer.adopted.inner, addr)))
			}
		}
	}
	return err
}

// hurryNeighbors shortens the wait for a neighbour that nobody answers for, which
// comes before the drop of a packet to it.
func (n *namespace) hurryNeighbors(iface string) error {
	return n.Do(func() error {
		return errors.Join(sysctl{"ipv4/neigh/" + iface + "/retrans_time_ms", "50"}.write(),
			sysctl{"ipv6/neigh/" + iface + "/retrans_time_ms", "50"}.write())
	})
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

func (m *Machine) awaitLink(index int) (*netlink.LinkAttrs, error) {
	if err := m.conn.AwaitRunning(index); err != nil {
		return nil, err
	}
	link, err := m.handle.LinkByIndex(index)
	if err != nil {
		return nil, err
	}
	return link.Attrs(), nil
}

func (a *adoption) addresses() (addrs []netip.Addr) {
	for _, addr := range []netip.Addr{a.ip, a.ipv6} {
		if addr.IsValid() {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// forgetAdoption removes the node's neighbours, which outlive the pod on a bridge.
func (s *Sandbox) forgetAdoption() error {
	a := s.adopted
	if a == nil {
		return nil
	}
	var requests []rtnl.Request
	for _, addr := range a.addresses() {
		if a.gateway != 0 {
			requests = append(requests, rtnl.DeleteNeighbor(a.gateway, addr))
		}
	}
	err := errors.Join(s.expireAtPeers(), s.machine.apply(requests...))
	*a = adoption{inner: a.inner}
	return err
}

// disown deletes an adopted interface now: the namespace takes it along only later.
func (s *Sandbox) disown() error {
	if s.adopted == nil {
		return nil
	}
	return errors.Join(s.forgetAdoption(), s.slot.apply(rtnl.DeleteLink(s.adopted.inner)))
}
