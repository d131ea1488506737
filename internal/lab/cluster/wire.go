package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// podLinkGroup is the interface group of the node's ends.
const podLinkGroup = 1

// wire joins a slot to its machine: a veth, or two taps with a pump between.
//
// ARP is off, so nothing waits for it. The kernel then addresses a neighbour that
// it does not know by the link's own MAC. Both ends have the same one, so such a
// packet arrives, as it would after ARP.
type wire struct {
	iface kernel.Interface
	inner int
	mtu   int
	taps  *tapPair
	// link is the row of the Links table that it serves, if any.
	link string
	// up may outlast link, for a wire that was stripped.
	up bool
}

func (s *slot) addWire(tap bool) error {
	m, c := s.machine, s.cluster
	index := c.nextIndex()
	mac := macOf(index)
	s.wire = &wire{
		iface: kernel.Interface{Index: index, Name: fmt.Sprint("pod", index), MAC: mac, PeerMAC: mac, Tap: tap},
		inner: c.nextIndex(),
		mtu:   kernel.PodMTU,
	}
	if err := s.buildWire(); err != nil {
		return errors.Join(ExplainLimit(err), s.deleteWire())
	}
	m.wires[index] = s.wire
	return nil
}

func (s *slot) buildWire() (err error) {
	m, w := s.machine, s.wire
	near := rtnl.End{Index: w.iface.Index, Name: w.iface.Name, MAC: w.iface.MAC, MTU: w.mtu}
	far := rtnl.End{Index: w.inner, Name: kernel.PodInterface, MAC: w.iface.PeerMAC, MTU: w.mtu}
	if w.iface.Tap {
		w.taps, err = newTapPair(m.namespace, near, s.namespace, far)
	} else {
		err = m.apply(rtnl.AddVeth(near, far, s.FD()))
	}
	if err != nil {
		return err
	}
	if err := m.apply(rtnl.Silence(near.Index), rtnl.SetGroup(near.Index, podLinkGroup), rtnl.AddClsact(near.Index)); err != nil {
		return err
	}
	if err := s.apply(append(s.observe(far.Index), rtnl.Silence(far.Index))...); err != nil {
		return err
	}
	return eachResident(m, func(p kernel.Plugger) error { return p.Plug(w.iface) })
}

// observe records the frames that cross an interface. A filter sees what comes
// by bpf_redirect_peer too, which the packet tracepoints do not.
func (n *namespace) observe(index int) []rtnl.Request {
	programs := &n.cluster.tracer.objects
	return []rtnl.Request{
		rtnl.AddClsact(index),
		rtnl.PutFilter(index, rtnl.Ingress, programs.ObserveReceived.FD(), n.id),
		rtnl.PutFilter(index, rtnl.Egress, programs.ObserveSent.FD(), n.id),
	}
}

// dropWire forgets the wire, and leaves its interfaces to go with their namespaces.
func (s *slot) dropWire() error {
	w := s.wire
	if w == nil {
		return nil
	}
	s.wire = nil
	delete(s.machine.wires, w.iface.Index)
	if w.taps != nil {
		return w.taps.close()
	}
	return nil
}

func (s *slot) deleteWire() error {
	w := s.wire
	if w == nil {
		return nil
	}
	return errors.Join(s.dropWire(), s.machine.apply(rtnl.DeleteLink(w.iface.Index)), s.apply(rtnl.DeleteLink(w.inner)))
}

// raise sets the wire up as the named link.
func (s *slot) raise(name string, link kernel.Link) error {
	m, w := s.machine, s.wire
	if err := s.setMTU(link.MTU); err != nil {
		return err
	}
	if w.up {
		return errors.Join(m.apply(rtnl.SetAlias(w.iface.Index, name)), s.apply(w.configure(kernel.Link{}, link)...))
	}
	w.up = true
	if err := m.apply(rtnl.SetAlias(w.iface.Index, name), rtnl.Up(w.iface.Index)); err != nil {
		return err
	}
	requests := append([]rtnl.Request{rtnl.Up(w.inner)}, w.configure(kernel.Link{}, link)...)
	if w.iface.Tap {
		return s.apply(requests...)
	}
	if err := s.conn.AwaitRunning(w.inner, requests...); err != nil {
		return ExplainLimit(err)
	}
	return m.conn.AwaitRunning(w.iface.Index)
}

func (s *slot) setMTU(mtu int) error {
	w := s.wire
	if mtu == 0 {
		mtu = kernel.PodMTU
	}
	if mtu == w.mtu {
		return nil
	}
	w.mtu = mtu
	return errors.Join(s.machine.apply(rtnl.SetMTU(w.iface.Index, mtu)), s.apply(rtnl.SetMTU(w.inner, mtu)))
}

// configure takes the inner end from one set of addresses to another.
func (w *wire) configure(from, to kernel.Link) []rtnl.Request {
	return append(w.configureFamily(from.IP, to.IP, gatewayIP), w.configureFamily(from.IPv6, to.IPv6, gatewayIPv6)...)
}

func (w *wire) configureFamily(from, to, gateway netip.Addr) []rtnl.Request {
	switch {
	case from == to:
		return nil
	case to.IsValid():
		return append(readdress(w.inner, from, to), useGateway(w.inner, gateway, w.iface.MAC)...)
	}
	return append(rtnl.DeleteAddress(w.inner, from), rtnl.DeleteRoute(defaultRoute(w.inner, gateway)))
}

// lower leaves the wire down and bare, for its next use.
func (s *slot) lower(link kernel.Link) error {
	w := s.wire
	w.up = false
	err := errors.Join(s.machine.apply(rtnl.Down(w.iface.Index)),
		s.apply(slices.Insert(rtnl.DeleteAddress(w.inner, link.IP), 0, rtnl.Down(w.inner))...))
	if w.taps != nil {
		err = errors.Join(err, w.taps.carry())
	}
	return err
}

// strip leaves the wire bare but up. Setting it down makes the kernel wait under
// its global lock, and matters only while some state still leads to the wire.
func (s *slot) strip(link kernel.Link) error {
	w := s.wire
	err := errors.Join(s.machine.apply(rtnl.SetAlias(w.iface.Index, "")), s.apply(w.configure(link, kernel.Link{})...))
	if w.taps != nil {
		err = errors.Join(err, w.taps.carry())
	}
	return err
}
