package probe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/catchall"
	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// catchAllPort is bound, on the loopback alone, because a socket needs a port to
// be handed packets. RFC 4727 sets this one aside for experiments.
const catchAllPort = 1021

// catchAll receives a probe that ends up where nobody expected it, as after DNAT.
// It keeps sockets in every namespace, opened when a probe first needs their kind,
// so the cost of a probe does not grow with the cluster. For UDP and TCP, the
// programs of bpf/catchall steer the probe to them. For ICMP they are raw sockets.
type catchAll struct {
	objects    bpf.CatchAllObjects
	tracepoint link.Link
	acceptAll  *ebpf.Program

	namespaces map[uint64]*watched
	// lacking has, for each kind, the namespaces with no such socket yet.
	lacking map[socketKind][]*watched

	// epoll tells which of the sockets, which are listed by descriptor, have something.
	epoll   int
	sockets map[int32]*socket
	// waiting means that a probe which the sockets may receive is in flight.
	waiting bool
	// wanted and caughtIn are copies of the programs' variables. Being fields saves an allocation.
	wanted   bpf.CatchAllProbeSignature
	caughtIn uint64
}

type socketKind struct {
	protocol string
	ipv6     bool
}

// The first four kinds are in the order of a namespace's entries in the socket map.
var socketKinds = []socketKind{{UDP, false}, {UDP, true}, {TCP, false}, {TCP, true}, {ICMP, false}, {ICMP, true}}

const mappedKinds = 4

// watched is a namespace with what catchAll keeps in it.
type watched struct {
	cluster.Namespace
	lookup  link.Link
	sockets map[socketKind]*socket
}

func (w *watched) firstSocket() uint32 { return uint32(w.ID()) * mappedKinds }

func newCatchAll(acceptAll *ebpf.Program, types *btf.Cache) (_ *catchAll, err error) {
	c := &catchAll{acceptAll: acceptAll, namespaces: map[uint64]*watched{}, lacking: map[socketKind][]*watched{}, sockets: map[int32]*socket{}}
	if c.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	if err = bpf.LoadCatchAllObjects(&c.objects, &ebpf.CollectionOptions{Cache: types}); err == nil {
		c.tracepoint, err = link.AttachRawTracepoint(link.RawTracepointOptions{Name: "netif_receive_skb", Program: c.objects.NotePacket})
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *catchAll) close() error {
	for _, w := range c.namespaces {
		c.empty(w)
	}
	var err error
	if c.tracepoint != nil {
		err = c.tracepoint.Close()
	}
	return errors.Join(err, c.objects.Close(), unix.Close(c.epoll))
}

func (c *catchAll) Opened(n cluster.Namespace) {
	w := &watched{Namespace: n, sockets: map[socketKind]*socket{}}
	c.namespaces[n.Cookie()] = w
	for _, kind := range socketKinds {
		c.lacking[kind] = append(c.lacking[kind], w)
	}
}

func (c *catchAll) Closing(n cluster.Namespace) {
	w := c.namespaces[n.Cookie()]
	c.empty(w)
	delete(c.namespaces, n.Cookie())
	for kind, lacking := range c.lacking {
		c.lacking[kind] = slices.DeleteFunc(lacking, func(other *watched) bool { return other == w })
	}
}

func (c *catchAll) empty(w *watched) {
	for kind := range w.sockets {
		c.closeSocket(w, kind)
	}
	if w.lookup != nil {
		_ = w.lookup.Close()
		_ = c.objects.Namespaces.Delete(w.Cookie())
	}
}

func (c *catchAll) closeSocket(w *watched, kind socketKind) {
	fd := w.sockets[kind].fd
	// A child process that is just starting may hold the descriptor, and so keep it in the set.
	_ = unix.EpollCtl(c.epoll, unix.EPOLL_CTL_DEL, fd, nil)
	_ = unix.Close(fd)
	delete(c.sockets, int32(fd))
	delete(w.sockets, kind)
}

// equip opens the sockets of a kind that endpoints still lack.
func (c *catchAll) equip(kind socketKind) (err error) {
	c.lacking[kind] = slices.DeleteFunc(c.lacking[kind], func(w *watched) bool {
		if w.Owner() == nil || err != nil {
			return false
		}
		if err = c.openSocket(w, kind); err != nil {
			err = fmt.Errorf("listen for redirected probes at %s: %w", w.Owner().Place(), cluster.ExplainLimit(err))
		}
		return err == nil
	})
	return err
}

func (c *catchAll) openSocket(w *watched, kind socketKind) error {
	b := binding{protocol: kind.protocol, ipv6: kind.ipv6}
	if kind.protocol != ICMP {
		b.port = catchAllPort
	}
	fd, err := b.newSocket(w.Socket, c.acceptAll)
	if err != nil {
		return err
	}
	s := &socket{binding: b, fd: fd, watched: w}
	w.sockets[kind], c.sockets[int32(fd)] = s, s
	if kind.protocol == ICMP {
		err = s.readOnlyEchoRequests()
	} else if err = s.bindToLoopback(); err == nil {
		err = errors.Join(c.attach(w), c.objects.Sockets.Put(w.firstSocket()+uint32(slices.Index(socketKinds, kind)), uint64(fd)))
	}
	if err == nil {
		err = unix.EpollCtl(c.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
	}
	if err != nil {
		c.closeSocket(w, kind)
	}
	return err
}

func (c *catchAll) attach(w *watched) error {
	if w.lookup != nil {
		return nil
	}
	entry := bpf.CatchAllNamespace{FirstSocket: w.firstSocket()}
	if isMachine(w.Owner()) {
		entry.IsNode = 1
	}
	if err := c.objects.Namespaces.Put(w.Cookie(), entry); err != nil {
		return err
	}
	lookup, err := link.AttachNetNs(w.FD(), c.objects.CatchProbe)
	if err == nil {
		w.lookup = lookup
	}
	return err
}

func isMachine(e cluster.Endpoint) bool {
	_, machine := e.(*cluster.Machine)
	return machine
}

// bindToLoopback also has the socket learn where each datagram was going.
func (s *socket) bindToLoopback() error {
	addr := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	options := []option{{unix.SOL_IP, unix.IP_FREEBIND, 1}, {unix.SOL_IP, unix.IP_RECVORIGDSTADDR, 1}}
	if s.ipv6 {
		addr, options[1] = netip.IPv6Loopback(), option{unix.SOL_IPV6, unix.IPV6_RECVORIGDSTADDR, 1}
	}
	if err := setOptions(s.fd, options...); err != nil {
		return err
	}
	return s.bind(addr)
}

func (s *socket) readOnlyEchoRequests() error {
	// A set bit blocks that type.
	if !s.ipv6 {
		return setOptions(s.fd, option{unix.SOL_RAW, unix.ICMP_FILTER, ^(1 << layers.ICMPv4TypeEchoRequest)})
	}
	var filter unix.ICMPv6Filter
	for i := range filter.Data {
		filter.Data[i] = ^uint32(0)
	}
	filter.Data[layers.ICMPv6TypeEchoRequest/32] &^= 1 << (layers.ICMPv6TypeEchoRequest % 32)
	return unix.SetsockoptICMPv6Filter(s.fd, unix.SOL_ICMPV6, unix.ICMPV6_FILTER, &filter)
}

// signature is what tells a probe from all other packets, even after NAT.
type signature struct {
	protocol string
	// to is the destination as it was sent, where the receivers listen.
	to        netip.AddrPort
	receivers []cluster.Endpoint
	// TCP is known by the sequence number of its SYN, and UDP by its payload.
	sequence uint32
	payload  []byte
}

// expect makes the sockets ready for a probe, until stop.
func (c *catchAll) expect(s signature) error {
	if err := c.equip(socketKind{s.protocol, s.to.Addr().Is6()}); err != nil {
		return err
	}
	c.waiting, c.caughtIn = true, 0
	wanted := &c.wanted
	*wanted = bpf.CatchAllProbeSignature{Address: s.to.Addr().As16(), Port: uint32(s.to.Port())}
	if len(s.receivers) > 0 {
		wanted.ExpectedCookie = s.receivers[0].Cookie()
	}
	switch s.protocol {
	case ICMP:
		return c.discardWaiting()
	case TCP:
		wanted.Protocol, wanted.TcpSequence = unix.IPPROTO_TCP, s.sequence
	case UDP:
		var start [4]byte
		known := copy(start[:], s.payload)
		wanted.Protocol, wanted.UdpLength = unix.IPPROTO_UDP, uint32(udpHeader+len(s.payload))
		wanted.UdpPayload, wanted.UdpPayloadMask = binary.LittleEndian.Uint32(start[:]), uint32(uint64(1)<<(8*known)-1)
	}
	return errors.Join(c.objects.CaughtIn.Set(&c.caughtIn), c.objects.Wanted.Set(wanted))
}

func (c *catchAll) stop() {
	if c.waiting {
		c.waiting, c.wanted.Protocol = false, 0
		// This writes to mapped memory, and fails only for a value of the wrong size.
		_ = c.objects.Wanted.Set(&c.wanted)
	}
}

// ready returns the sockets that have something to read or to accept.
func (c *catchAll) ready() (ready []*socket, err error) {
	if !c.waiting {
		return nil, nil
	}
	// Where the programs steer, they also say whether there is anything to look for.
	if c.wanted.Protocol != 0 {
		if err := c.objects.CaughtIn.Get(&c.caughtIn); err != nil || c.caughtIn == 0 {
			return nil, err
		}
	}
	var events [16]unix.EpollEvent
	n, err := unix.EpollWait(c.epoll, events[:], 0)
	if err != nil {
		return nil, fmt.Errorf("poll the catch-all sockets: %w", err)
	}
	for _, event := range events[:n] {
		s := c.sockets[event.Fd]
		s.at, ready = s.watched.Owner(), append(ready, s)
	}
	return ready, nil
}

// discardWaiting empties the raw sockets of the pings that others have sent.
func (c *catchAll) discardWaiting() error {
	for discarded := true; discarded; {
		ready, err := c.ready()
		if err != nil {
			return err
		}
		discarded = false
		for _, s := range ready {
			if _, err := unix.Read(s.fd, make([]byte, 1)); err == nil {
				discarded = true
			}
		}
	}
	return nil
}

// dropHalfOpen closes the listener that was handed a SYN, if any. After a failed
// handshake it would repeat its answer by the wall clock, during some later probe.
func (c *catchAll) dropHalfOpen() error {
	if err := c.objects.CaughtIn.Get(&c.caughtIn); err != nil {
		return err
	}
	if w := c.namespaces[c.caughtIn]; w != nil {
		for kind := range w.sockets {
			if kind.protocol == TCP {
				c.closeSocket(w, kind)
				c.lacking[kind] = append(c.lacking[kind], w)
			}
		}
	}
	return nil
}
