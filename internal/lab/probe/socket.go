package probe

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/ipheader"
	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// binding is what a socket listens for. With no port it is a raw socket, by which
// ICMP and injected TCP are read.
type binding struct {
	at       cluster.Endpoint
	protocol string
	ipv6     bool
	port     uint16
}

// listens reports whether the socket accepts connections, and so reads nothing.
func (b binding) listens() bool { return b.protocol == TCP && b.port != 0 }

// socket is an unconnected socket, shared by all who want its binding.
type socket struct {
	binding
	fd int
	// flows counts those that keep it open.
	flows int
	// often means that it is kept idle, not closed, after its probe.
	often bool
	// watched is set for a socket of catchAll.
	watched *watched
}

type option struct{ level, name, value int }

// A probe is never fragmented, and its receiver learns the TTL and ECN.
var (
	ipv4Options = []option{
		{unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO}, {unix.SOL_IP, unix.IP_RECVTTL, 1}, {unix.SOL_IP, unix.IP_RECVTOS, 1},
	}
	ipv6Options = []option{
		{unix.SOL_IPV6, unix.IPV6_DONTFRAG, 1}, {unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_DO},
		{unix.SOL_IPV6, unix.IPV6_RECVHOPLIMIT, 1}, {unix.SOL_IPV6, unix.IPV6_RECVTCLASS, 1},
	}
)

func setOptions(fd int, options ...option) error {
	for _, o := range options {
		if err := unix.SetsockoptInt(fd, o.level, o.name, o.value); err != nil {
			return fmt.Errorf("set socket option %d: %w", o.name, err)
		}
	}
	return nil
}

// loadAcceptAll loads a filter that passes everything. With any filter on its
// socket, UDP verifies a checksum on arrival, where the drop can be traced,
// rather than during the read.
func loadAcceptAll() (*ebpf.Program, error) {
	return ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "accept_all", Type: ebpf.SocketFilter, License: "Dual BSD/GPL",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, -1), asm.Return()},
	})
}

func family(ipv6 bool) int {
	if ipv6 {
		return unix.AF_INET6
	}
	return unix.AF_INET
}

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func addrPort(a unix.Sockaddr) netip.AddrPort {
	switch a := a.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	}
	return netip.AddrPort{}
}

func unspecified(ipv6 bool) netip.Addr {
	if ipv6 {
		return netip.IPv6Unspecified()
	}
	return netip.IPv4Unspecified()
}

// newSocket makes an unbound socket of the binding's kind.
func (b binding) newSocket(create func(family, kind, protocol int) (int, error), acceptAll *ebpf.Program) (int, error) {
	kind, protocol, options := unix.SOCK_RAW, unix.IPPROTO_ICMP, ipv4Options
	if b.ipv6 {
		protocol, options = unix.IPPROTO_ICMPV6, ipv6Options
	}
	switch {
	case b.listens():
		kind, protocol, options = unix.SOCK_STREAM, unix.IPPROTO_TCP, streamOptions
	case b.protocol == UDP:
		kind, protocol = unix.SOCK_DGRAM, unix.IPPROTO_UDP
		// The port may be held by a socket that is closed here, but open in a child that is just starting.
		options = append(slices.Clip(options), option{unix.SOL_SOCKET, unix.SO_ATTACH_BPF, acceptAll.FD()}, option{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1})
	case b.protocol == TCP:
		protocol = unix.IPPROTO_TCP
	}
	fd, err := create(family(b.ipv6), kind, protocol)
	if err != nil {
		return -1, err
	}
	if err := setOptions(fd, options...); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

func bind(fd int, local netip.AddrPort) error {
	if local.Addr().Is6() {
		if err := setOptions(fd, option{unix.SOL_IPV6, unix.IPV6_V6ONLY, 1}); err != nil {
			return err
		}
	}
	if err := unix.Bind(fd, sockaddr(local)); err != nil {
		return fmt.Errorf("bind port %d: %w", local.Port(), err)
	}
	return nil
}

// bind gives a socket its port, if it has one, and starts a listener.
func (s *socket) bind(addr netip.Addr) error {
	if s.port == 0 {
		return nil
	}
	if err := bind(s.fd, netip.AddrPortFrom(addr, s.port)); err != nil || !s.listens() {
		return err
	}
	return unix.Listen(s.fd, 4)
}

func (p *Prober) find(b binding) *socket {
	if i := slices.IndexFunc(p.sockets, func(s *socket) bool { return s.binding == b }); i >= 0 {
		return p.sockets[i]
	}
	return nil
}

// open returns the socket for b, which lasts until the probe is finished.
func (p *Prober) open(b binding) (*socket, error) {
	if s := p.find(b); s != nil {
		return s, nil
	}
	if s := p.idle.take(b); s != nil {
		p.sockets = append(p.sockets, s)
		return s, nil
	}
	fd, err := b.newSocket(b.at.Socket, p.acceptAll)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.at.Place(), err)
	}
	s := &socket{binding: b, fd: fd}
	p.sockets = append(p.sockets, s)
	if err := s.bind(unspecified(b.ipv6)); err != nil {
		return nil, fmt.Errorf("%s: %w", b.at.Place(), err)
	}
	return s, nil
}

func (p *Prober) openAt(endpoints []cluster.Endpoint, b binding) error {
	for _, b.at = range endpoints {
		if _, err := p.open(b); err != nil {
			return err
		}
	}
	return nil
}

// closeUnkept closes the sockets that no flow keeps.
func (p *Prober) closeUnkept() {
	p.sockets = slices.DeleteFunc(p.sockets, func(s *socket) bool {
		if s.flows == 0 && (!s.often || !p.idle.put(s)) {
			// A child that is just starting keeps the socket alive, and must get no packet by it.
			_ = s.bindTo(loopback)
			_ = unix.Close(s.fd)
		}
		return s.flows == 0
	})
}

// arrival is a packet that a socket read.
type arrival struct {
	socket *socket
	src    netip.AddrPort
	// dst has an address only if a catch-all socket read the packet. ICMP has no port.
	dst      netip.AddrPort
	ttl, ecn uint8
	// data is the payload of UDP or ICMP.
	class class
	data  []byte
	// start is that of the header of ICMP or TCP.
	start []byte
}

// readAll appends what waits in the sockets, if wanted.
func (p *Prober) readAll(to []arrival, wanted func(arrival) bool) ([]arrival, error) {
	caught, err := p.catchAll.ready()
	if err != nil {
		return to, err
	}
	var control [128]byte
	for _, s := range append(slices.Clip(p.sockets), caught...) {
		// Each raw socket in a namespace reads a copy of the same packet.
		ignored := s.at == nil || s.watched != nil && s.protocol == ICMP && p.find(s.binding) != nil
		for !s.listens() {
			n, controlLen, _, from, err := unix.Recvmsg(s.fd, p.buffer, control[:], 0)
			if err == unix.EAGAIN {
				break
			}
			if err == nil && ignored {
				continue
			}
			if err != nil {
				return to, fmt.Errorf("read at %s: %w", s.at.Place(), err)
			}
			a := arrival{socket: s, src: addrPort(from), dst: netip.AddrPortFrom(netip.Addr{}, s.port)}
			a.setData(&p.decoder, p.buffer[:n])
			if err := a.setControl(control[:controlLen]); err != nil {
				return to, fmt.Errorf("read at %s: %w", s.at.Place(), err)
			}
			if wanted(a) {
				a.data = bytes.Clone(a.data)
				to = append(to, a)
			}
		}
	}
	return to, nil
}

func (a *arrival) setData(d *decoder, data []byte) {
	s := a.socket
	if s.protocol != UDP && !s.ipv6 {
		_, data = d.transport(unix.ETH_P_IP, data)
	}
	if s.protocol != UDP {
		a.start = bytes.Clone(startOf(data))
	}
	switch {
	case s.protocol == TCP && d.decodeTCP(data):
		a.src = netip.AddrPortFrom(a.src.Addr(), uint16(d.tcp.SrcPort))
		a.dst = netip.AddrPortFrom(netip.Addr{}, uint16(d.tcp.DstPort))
		if d.tcp.RST {
			a.class = reset
		}
	case s.protocol == ICMP && d.decodeICMP(data):
		a.src = netip.AddrPortFrom(a.src.Addr(), d.icmp.Id)
		a.class, data = classifyICMP(s.ipv6, d.icmp.TypeCode.Type()), d.icmp.Payload
	}
	a.data = data
}

func (a *arrival) setControl(control []byte) error {
	for len(control) > 0 {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			return err
		}
		// The values fit in a byte, which comes first on the machines that the BPF objects are for.
		switch header.Type {
		case unix.IP_TTL, unix.IPV6_HOPLIMIT:
			a.ttl = data[0]
		case unix.IP_TOS, unix.IPV6_TCLASS:
			a.ecn = data[0] & ipheader.ECNMask
		case unix.IP_ORIGDSTADDR, unix.IPV6_ORIGDSTADDR:
			dst, err := unix.ParseOrigDstAddr(&unix.SocketControlMessage{Header: header, Data: data})
			if err != nil {
				return err
			}
			a.dst = addrPort(dst)
		}
		control = rest
	}
	return nil
}
