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

func bindPort(fd int, ipv6 bool, port uint16) error {
	addr := netip.IPv4Unspecified()
	if ipv6 {
		addr = netip.IPv6Unspecified()
		if err := setOptions(fd, option{unix.SOL_IPV6, unix.IPV6_V6ONLY, 1}); err != nil {
			return err
		}
	}
	if err := unix.Bind(fd, sockaddr(netip.AddrPortFrom(addr, port))); err != nil {
		return fmt.Errorf("bind port %d: %w", port, err)
	}
	return nil
}

// open returns the socket for b, which lasts until the probe is finished.
func (p *Prober) open(b binding) (*socket, error) {
	if i := slices.IndexFunc(p.sockets, func(s *socket) bool { return s.binding == b }); i >= 0 {
		return p.sockets[i], nil
	}
	if s := p.idle.take(b); s != nil {
		p.sockets = append(p.sockets, s)
		return s, nil
	}
	kind, protocol, options := unix.SOCK_RAW, unix.IPPROTO_ICMP, ipv4Options
	if b.ipv6 {
		protocol, options = unix.IPPROTO_ICMPV6, ipv6Options
	}
	switch {
	case b.listens():
		kind, protocol, options = unix.SOCK_STREAM, unix.IPPROTO_TCP, streamOptions
	case b.protocol == UDP:
		kind, protocol = unix.SOCK_DGRAM, unix.IPPROTO_UDP
	case b.protocol == TCP:
		protocol = unix.IPPROTO_TCP
	}
	fd, err := b.at.Socket(family(b.ipv6), kind, protocol)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.at.Place(), err)
	}
	s := &socket{binding: b, fd: fd}
	p.sockets = append(p.sockets, s)
	if err = setOptions(fd, options...); err == nil && b.protocol == UDP && b.port != 0 {
		err = errors.Join(setOptions(fd, option{unix.SOL_SOCKET, unix.SO_ATTACH_BPF, p.acceptAll.FD()}), bindPort(fd, b.ipv6, b.port))
	}
	if err == nil && b.listens() {
		if err = bindPort(fd, b.ipv6, b.port); err == nil {
			err = unix.Listen(fd, 4)
		}
	}
	if err != nil {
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
			_ = unix.Close(s.fd)
		}
		return s.flows == 0
	})
}

// arrival is a packet that a socket read.
type arrival struct {
	socket   *socket
	src      netip.AddrPort
	ttl, ecn uint8
	// class and data are of the ICMP message, or data is the UDP payload.
	class class
	data  []byte
}

// readAll appends what waits in the sockets, if wanted.
func (p *Prober) readAll(to []arrival, wanted func(arrival) bool) ([]arrival, error) {
	var control [64]byte
	for _, s := range p.sockets {
		for !s.listens() {
			n, controlLen, _, from, err := unix.Recvmsg(s.fd, p.buffer, control[:], 0)
			if err == unix.EAGAIN {
				break
			}
			if err != nil {
				return to, fmt.Errorf("read at %s: %w", s.at.Place(), err)
			}
			a := arrival{socket: s, src: addrPort(from)}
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
	switch {
	case s.protocol == TCP && d.decodeTCP(data):
		a.src = netip.AddrPortFrom(a.src.Addr(), uint16(d.tcp.SrcPort))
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
		}
		control = rest
	}
	return nil
}
