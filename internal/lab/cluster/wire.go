package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// podLinkGroup is the interface group of the node's ends.
const podLinkGroup = 1

// podLinkLocal is the address from which a pod solicits its gateway.
var podLinkLocal = netip.MustParseAddr("fe80::2")

// wireKind is what cannot be changed about a wire.
type wireKind struct {
	tap bool
	// resolves means that the ends have MACs of their own, and find each other by
	// ARP and neighbour discovery.
	//
	// The built-in datapath carries neither, so its wires have ARP off and a
	// permanent gateway. The kernel then addresses a neighbour that it does not know
	// by the link's own MAC. Both ends have the same one, so such a packet arrives.
	resolves bool
}

// wire joins a slot to its machine: a veth, or two taps with a pump between.
type wire struct {
	wireKind
	iface kernel.Interface
	inner int
	// mtu is what both ends were last given. The others are what each was last seen to have.
	mtu, nodeMTU, innerMTU int
	taps                   *tapPair
	// link is the row of the Links table that it serves, if any.
	link string
	// up may outlast link, for a wire that was stripped.
	up bool
}

func wireName(index int) string { return fmt.Sprint("pod", index) }

func (s *slot) addWire(kind wireKind) error {
	m, c := s.machine, s.cluster
	index, inner := c.nextIndex(), c.nextIndex()
	iface := kernel.Interface{Index: index, Name: wireName(index), MAC: macOf(index), PeerMAC: macOf(index), Tap: kind.tap}
	if kind.resolves {
		iface.PeerMAC = macOf(inner)
	}
	s.wire = &wire{wireKind: kind, iface: iface, inner: inner, mtu: kernel.PodMTU, nodeMTU: kernel.PodMTU, innerMTU: kernel.PodMTU}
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
	if err := m.apply(rtnl.SetGroup(near.Index, podLinkGroup), rtnl.AddClsact(near.Index)); err != nil {
		return err
	}
	if err := s.apply(s.observe(far.Index)...); err != nil {
		return err
	}
	if err := errors.Join(w.prepareEnd(m.namespace, near), w.prepareEnd(s.namespace, far)); err != nil {
		return err
	}
	return eachResident(m, func(p kernel.Plugger) error { return p.Plug(w.iface) })
}

// prepareEnd sets how one end finds its neighbours.
func (w *wire) prepareEnd(n *namespace, end rtnl.End) error {
	if !w.resolves {
		return n.apply(rtnl.Silence(end.Index))
	}
	discard := n.cluster.tracer.objects.DiscardMld.FD()
	return errors.Join(n.apply(rtnl.NoLinkLocal(end.Index), rtnl.PutSecondFilter(end.Index, rtnl.Egress, discard)), n.setNeighborTimers(end.Name))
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
	onNode, requests := []rtnl.Request{rtnl.SetAlias(w.iface.Index, name)}, w.configure(kernel.Link{}, link)
	if w.resolves && link.IPv6.IsValid() {
		// The link-local address is added anew, so that it shows when the other is ready.
		requests = slices.Concat(requests, rtnl.DeleteAddress(w.inner, podLinkLocal), []rtnl.Request{rtnl.AddLinkLocal(w.inner, podLinkLocal)})
		m.unready, s.unready = true, true
	}
	if w.up {
		return errors.Join(m.apply(onNode...), s.apply(requests...))
	}
	w.up = true
	onNode, requests = append(onNode, rtnl.Up(w.iface.Index)), slices.Insert(requests, 0, rtnl.Up(w.inner))
	if w.resolves {
		onNode = append(onNode, rtnl.AddLinkLocal(w.iface.Index, gatewayIPv6))
	}
	if err := m.apply(onNode...); err != nil {
		return err
	}
	if w.iface.Tap {
		return s.apply(requests...)
	}
	if err := s.conn.AwaitRunning(w.inner, requests...); err != nil {
		return ExplainLimit(err)
	}
	return m.conn.AwaitRunning(w.iface.Index)
}

// shownMTU is that of the end which someone else has changed, if any.
func (w *wire) shownMTU() int {
	if w.innerMTU != w.mtu {
		return w.innerMTU
	}
	return w.nodeMTU
}

// setMTU gives both ends an MTU, where zero is the default.
func (s *slot) setMTU(mtu int) error {
	w := s.wire
	if mtu = cmp.Or(mtu, kernel.PodMTU); mtu == w.shownMTU() {
		return nil
	}
	w.mtu, w.nodeMTU, w.innerMTU = mtu, mtu, mtu
	return errors.Join(s.machine.apply(rtnl.SetMTU(w.iface.Index, w.mtu)), s.apply(rtnl.SetMTU(w.inner, w.mtu)))
}

// configure takes the inner end from one set of addresses to another.
func (w *wire) configure(from, to kernel.Link) []rtnl.Request {
	gateway := gatewayIP
	if w.resolves {
		// The node holds this address, and so answers for it on every link.
		gateway = anchorIP
	}
	return append(w.configureFamily(from.IP, to.IP, gateway), w.configureFamily(from.IPv6, to.IPv6, gatewayIPv6)...)
}

func (w *wire) configureFamily(from, to, gateway netip.Addr) []rtnl.Request {
	switch {
	case from == to:
		return nil
	case to.IsValid() && w.resolves:
		return append(readdress(w.inner, from, to), rtnl.PutRoute(defaultRoute(w.inner, gateway)))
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
	onNode, inPod := []rtnl.Request{rtnl.SetAlias(w.iface.Index, "")}, w.configure(link, kernel.Link{})
	if w.resolves {
		// Setting its MAC, even to the same one, makes an end forget its neighbours.
		onNode, inPod = append(onNode, rtnl.SetMAC(w.iface.Index, w.iface.MAC)), append(inPod, rtnl.SetMAC(w.inner, w.iface.PeerMAC))
	}
	err := errors.Join(s.machine.apply(onNode...), s.apply(inPod...))
	if w.taps != nil {
		err = errors.Join(err, w.taps.carry())
	}
	return err
}
