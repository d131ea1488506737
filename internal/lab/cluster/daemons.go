package cluster

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/google/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/ipheader"
)

// RunDaemons notes that programs run on the machine at all times, and so during probes.
// What they say to each other, on one machine or between two, is then no part of a probe.
func (m *Machine) RunDaemons() {
	m.daemons = true
	m.noteDaemonAddresses()
}

// noteDaemonAddresses never forgets an address, since daemons go on calling a peer that has gone.
func (m *Machine) noteDaemonAddresses() {
	if t := &m.cluster.talk; m.daemons {
		if t.addresses == nil {
			t.addresses = map[netip.Addr]bool{}
		}
		t.addresses[m.addresses.IP], t.addresses[m.addresses.IPv6] = true, true
	}
}

// isLocalTalk reports whether a packet that the kernel has freed is from the loopback or a local socket.
func (m *Machine) isLocalTalk(e *Event) bool {
	if !m.daemons || e.Drop.Index > loopback {
		return false
	}
	var ip ipheader.Header
	if e.EtherType != unix.ETH_P_IP && e.EtherType != unix.ETH_P_IPV6 || !ip.Decode(e.Packet, e.EtherType == unix.ETH_P_IPV6) {
		return true
	}
	return ip.Src.IsLoopback() && ip.Dst.IsLoopback()
}

// Marks tell a probe from what daemons send between their machines' addresses.
type Marks struct {
	// Ports are those at which the probe is received, as far as they are known.
	Ports []uint16
	// Payload is that of a datagram or an echo, and Sequence the number of a SYN.
	// NAT changes neither, so they reveal a port that it has put in.
	Payload  []byte
	Sequence uint32
}

// Expect has the cluster leave daemons' packets out of its events, unless marks is nil. It goes
// by the marks as they are when it reads an event, and adds the ports that it learns.
func (c *Cluster) Expect(marks *Marks) { c.talk.marks, c.talk.tunnelPorts = marks, nil }

// talk is what the cluster knows in order to recognise daemons' packets between machines.
type talk struct {
	addresses map[netip.Addr]bool
	marks     *Marks
	// tunnelPorts is read from the kernel at most once for each probe.
	tunnelPorts []uint16
}

// isTalk reports whether a packet is between machines that run daemons, and neither is
// the probe nor may carry it. An ICMP error belongs with the packet that it quotes.
func (c *Cluster) isTalk(etherType uint16, packet []byte) bool {
	marks, ipv6 := c.talk.marks, etherType == unix.ETH_P_IPV6
	if marks == nil || c.talk.addresses == nil || !ipv6 && etherType != unix.ETH_P_IP {
		return false
	}
	// UDP and ICMP have headers of this length, and an error quotes as much of TCP's.
	const header, ipv6Header = 8, 40
	var ip ipheader.Header
	if !ip.Decode(packet, ipv6) || len(ip.Payload) < header ||
		!c.talk.addresses[toAddr(ip.Src)] || !c.talk.addresses[toAddr(ip.Dst)] {
		return false
	}
	head, body := ip.Payload[:header], ip.Payload[header:]
	from, to := binary.BigEndian.Uint16(head), binary.BigEndian.Uint16(head[2:])
	switch ip.Protocol {
	case layers.IPProtocolTCP:
		return !marks.hasPort(from, to, marks.Sequence != 0 && binary.BigEndian.Uint32(head[4:]) == marks.Sequence)
	case layers.IPProtocolUDP:
		return !marks.hasPort(from, to, marks.isIn(body)) && !c.isTunnelPort(to)
	case layers.IPProtocolICMPv4, layers.IPProtocolICMPv6:
		if isEcho(ipv6, head[0]) {
			return !marks.isIn(body)
		}
		// The event of a drop cuts off the quote of IPv6, and the error's frames are left to tell.
		return ipv6 && len(body) < ipv6Header || c.isTalk(etherType, body)
	default:
		return false
	}
}

func isEcho(ipv6 bool, kind uint8) bool {
	if ipv6 {
		return kind == layers.ICMPv6TypeEchoRequest || kind == layers.ICMPv6TypeEchoReply
	}
	return kind == layers.ICMPv4TypeEchoRequest || kind == layers.ICMPv4TypeEchoReply
}

// hasPort reports whether a packet goes to or comes from a port of the probe. The
// destination of a marked packet becomes one.
func (m *Marks) hasPort(from, to uint16, marked bool) bool {
	if marked && !slices.Contains(m.Ports, to) {
		m.Ports = append(m.Ports, to)
	}
	return slices.Contains(m.Ports, from) || slices.Contains(m.Ports, to)
}

// isIn looks only for the start of the payload, since the event of a drop cuts a packet short.
func (m *Marks) isIn(body []byte) bool {
	const distinctive = 8
	if len(m.Payload) < distinctive {
		return len(m.Payload) > 0 && bytes.HasPrefix(body, m.Payload)
	}
	return bytes.Contains(body, m.Payload[:distinctive])
}

// usualTunnelPorts are those of ESP in UDP, VXLAN, Geneve, Linux's VXLAN, and WireGuard.
var usualTunnelPorts = []uint16{4500, 4789, 6081, 8472, 51820, 51821}

func (c *Cluster) isTunnelPort(port uint16) bool {
	if slices.Contains(usualTunnelPorts, port) {
		return true
	}
	if c.talk.tunnelPorts == nil {
		c.talk.tunnelPorts = []uint16{}
		for _, m := range c.machines {
			// A namespace that cannot be read has no tunnel to send with either.
			links, _ := m.links()
			for _, link := range links {
				switch tunnel := link.(type) {
				case *netlink.Vxlan:
					c.talk.tunnelPorts = append(c.talk.tunnelPorts, uint16(tunnel.Port))
				case *netlink.Geneve:
					c.talk.tunnelPorts = append(c.talk.tunnelPorts, tunnel.Dport)
				}
			}
		}
	}
	return slices.Contains(c.talk.tunnelPorts, port)
}
