package bpftests

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
)

// family is 4 or 6.
type family int

const (
	ipv4 family = 4
	ipv6 family = 6
)

var families = []family{ipv4, ipv6}

func (f family) String() string { return fmt.Sprintf("IPv%d", f) }

func pick[T any](f family, four, six T) T {
	if f == ipv4 {
		return four
	}
	return six
}

func (f family) other() family { return pick(f, ipv6, ipv4) }

func (f family) protocol() layers.IPProtocol {
	return pick(f, layers.IPProtocolIPv4, layers.IPProtocolIPv6)
}

func (f family) etherType() layers.EthernetType {
	return pick(f, layers.EthernetTypeIPv4, layers.EthernetTypeIPv6)
}

func (f family) headerLen() int { return pick(f, 20, 40) }

func (f family) addr(four, six string) netip.Addr { return netip.MustParseAddr(pick(f, four, six)) }

// node is the address of the nth node.
func (f family) node(n int) netip.Addr {
	a := cluster.NumberedAddresses(n)
	return pick(f, a.IP, a.IPv6)
}

// pod is an address of the cluster network.
func (f family) pod(node, pod int) netip.Addr {
	link := clustertest.PodLink(node, pod)
	return pick(f, link.IP, link.IPv6)
}

// host is an address that every tenant may use.
func (f family) host(n int) netip.Addr {
	return f.addr(fmt.Sprint("10.1.0.", n), fmt.Sprint("fd01::", n))
}

func familyOf(packet []byte) family { return family(packet[0] >> 4) }

// The values of the ECN field.
const (
	notECT = iota
	ect1
	ect0
	ce
)

const (
	srcPort, dstPort = 40000, 7000
	udpHeaderLen     = 8
	ethernetLen      = 14
)

// ip is an IP header of its addresses' family. A ttl of 0 stands for 64.
type ip struct {
	src, dst netip.Addr
	ttl, tos uint8
	label    uint32
	// without is the flags that an IPv4 header lacks.
	without layers.IPv4Flag
}

func (h ip) layer(next layers.IPProtocol) gopacket.SerializableLayer {
	ttl, src, dst := cmp.Or(h.ttl, 64), h.src.AsSlice(), h.dst.AsSlice()
	if h.dst.Is4() {
		return &layers.IPv4{Version: 4, TOS: h.tos, TTL: ttl, Flags: layers.IPv4DontFragment &^ h.without, Protocol: next, SrcIP: src, DstIP: dst}
	}
	return &layers.IPv6{Version: 6, TrafficClass: h.tos, FlowLabel: h.label, HopLimit: ttl, NextHeader: next, SrcIP: src, DstIP: dst}
}

// hop is the header as a router passes it on.
func (h ip) hop() ip {
	h.ttl = cmp.Or(h.ttl, 64) - 1
	return h
}

func (h ip) withTTL(ttl uint8) ip { h.ttl = ttl; return h }
func (h ip) withTOS(tos uint8) ip { h.tos = tos; return h }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serialize(stack ...gopacket.SerializableLayer) []byte { return must(wire.Build(stack...)) }

// serializable returns the layers of a packet.
func serializable(packet []byte) (stack []gopacket.SerializableLayer) {
	for _, l := range wire.Decode(packet) {
		stack = append(stack, l.(gopacket.SerializableLayer))
	}
	return stack
}

func (h ip) carry(next layers.IPProtocol, payload []byte) []byte {
	return serialize(h.layer(next), gopacket.Payload(payload))
}

func (h ip) transport(next layers.IPProtocol, header gopacket.SerializableLayer, payload []byte) []byte {
	return serialize(h.layer(next), header, gopacket.Payload(payload))
}

func (h ip) udp() []byte { return h.udpFrom(srcPort, []byte("a small datagram")) }

func (h ip) udpFrom(port layers.UDPPort, payload []byte) []byte {
	return h.transport(layers.IPProtocolUDP, &layers.UDP{SrcPort: port, DstPort: dstPort}, payload)
}

// udpOfSize is a packet of that many bytes in all.
func (h ip) udpOfSize(size int) []byte {
	payload := make([]byte, size-len(h.udpFrom(srcPort, nil)))
	for i := range payload {
		payload[i] = byte(i)
	}
	return h.udpFrom(srcPort, payload)
}

func (h ip) esp() []byte { return h.carry(layers.IPProtocolESP, make([]byte, 48)) }

// around puts the header in front of an IP packet.
func (h ip) around(inner []byte) []byte { return h.carry(familyOf(inner).protocol(), inner) }

// aroundHeaders is like around, with extension headers between the two.
func (h ip) aroundHeaders(inner []byte, headers ...gopacket.SerializableLayer) []byte {
	return serialize(slices.Concat([]gopacket.SerializableLayer{h.layer(0)}, headers, []gopacket.SerializableLayer{gopacket.Payload(inner)})...)
}

// aroundSRH is like around, with an SRH between the two.
func (h ip) aroundSRH(left uint8, inner []byte) []byte {
	srh := &wire.SRH{NextHeader: familyOf(inner).protocol(), SegmentsLeft: left, Segments: slices.Repeat([]netip.Addr{h.dst}, 2)}
	return serialize(h.layer(layers.IPProtocolIPv6Routing), srh, gopacket.Payload(inner))
}

// icmpError is the answer to a packet that has this header.
func (h ip) icmpError(kind, code uint8, value uint16, packet []byte) []byte {
	back := ip{src: h.dst, dst: h.src}
	if h.dst.Is6() {
		body := append([]byte{0, 0, byte(value >> 8), byte(value)}, packet[:min(len(packet), 1232)]...)
		return back.transport(layers.IPProtocolICMPv6, &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(kind, code)}, body)
	}
	header := &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolICMPv4, SrcIP: back.src.AsSlice(), DstIP: back.dst.AsSlice()}
	return serialize(header, &layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(kind, code), Seq: value},
		gopacket.Payload(packet[:min(len(packet), 548)]))
}

// patch returns a copy with some bytes replaced.
func patch(packet []byte, at int, with ...byte) []byte {
	out := slices.Clone(packet)
	copy(out[at:], with)
	return out
}
