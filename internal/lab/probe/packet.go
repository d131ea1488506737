package probe

import (
	"errors"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/ipheader"
	"github.com/netchurn/netchurn/kernel"
)

// class is what a packet can have to do with a probe.
type class int

const (
	ordinary class = iota
	// noise is what interfaces say to each other unasked.
	noise
	icmpError
	reset
	echoAnswer
)

// decoder reads packets that may be malformed or cut short. It reuses its layers,
// because it runs for every event of every probe.
type decoder struct {
	ethernet layers.Ethernet
	ip       ipheader.Header
	tcp      layers.TCP
	// icmp also serves for ICMPv6, whose first eight bytes have the same layout.
	icmp layers.ICMPv4
}

// transport finds the upper layer. A fragment other than the first has none.
func (d *decoder) transport(etherType uint16, packet []byte) (protocol layers.IPProtocol, body []byte) {
	ipv6 := etherType == unix.ETH_P_IPV6
	if !ipv6 && etherType != unix.ETH_P_IP || !d.ip.Decode(packet, ipv6) {
		return layers.IPProtocolNoNextHeader, nil
	}
	return d.ip.Protocol, d.ip.Payload
}

// decodeTCP fills in d.tcp, and reports whether the fixed header was there.
func (d *decoder) decodeTCP(segment []byte) bool {
	const fixedHeader = 20
	// The options do not matter, and the event of a drop cuts them off.
	return d.tcp.DecodeFromBytes(segment, gopacket.NilDecodeFeedback) == nil || len(segment) >= fixedHeader
}

func (d *decoder) decodeICMP(message []byte) bool {
	return d.icmp.DecodeFromBytes(message, gopacket.NilDecodeFeedback) == nil
}

func (d *decoder) classify(etherType uint16, packet []byte) (class, kernel.ICMP) {
	protocol, body := d.transport(etherType, packet)
	switch ipv6 := etherType == unix.ETH_P_IPV6; {
	case etherType == unix.ETH_P_ARP, protocol == layers.IPProtocolIGMP && !ipv6:
		return noise, kernel.ICMP{}
	case protocol == layers.IPProtocolTCP && d.decodeTCP(body) && d.tcp.RST:
		return reset, kernel.ICMP{}
	case (protocol == layers.IPProtocolICMPv4 && !ipv6 || protocol == layers.IPProtocolICMPv6 && ipv6) && d.decodeICMP(body):
		icmp := kernel.ICMP{Type: d.icmp.TypeCode.Type(), Code: d.icmp.TypeCode.Code()}
		return classifyICMP(ipv6, icmp.Type), icmp
	}
	return ordinary, kernel.ICMP{}
}

func classifyICMP(ipv6 bool, kind uint8) class {
	switch {
	case ipv6 && kind < layers.ICMPv6TypeEchoRequest,
		!ipv6 && (kind == layers.ICMPv4TypeDestinationUnreachable || kind == layers.ICMPv4TypeTimeExceeded || kind == layers.ICMPv4TypeParameterProblem):
		return icmpError
	case ipv6 && kind == layers.ICMPv6TypeEchoReply, !ipv6 && kind == layers.ICMPv4TypeEchoReply:
		return echoAnswer
	case ipv6 && kind >= layers.ICMPv6TypeMLDv1MulticastListenerQueryMessage && kind <= layers.ICMPv6TypeRedirect,
		ipv6 && kind == layers.ICMPv6TypeMLDv2MulticastListenerReportMessageV2, !ipv6 && kind == layers.ICMPv4TypeRedirect:
		return noise
	}
	return ordinary
}

// ttlAndECN reads the IP header in an Ethernet frame.
func (d *decoder) ttlAndECN(frame []byte) (ttl, ecn uint8) {
	if d.ethernet.DecodeFromBytes(frame, gopacket.NilDecodeFeedback) != nil ||
		!d.ip.Decode(d.ethernet.Payload, d.ethernet.EthernetType == layers.EthernetTypeIPv6) {
		return 0, 0
	}
	return d.ip.TTL, d.ip.Class & ipheader.ECNMask
}

// echoRequest builds a message that is valid until the next call. It leaves the
// checksum of ICMPv6 to the kernel.
func (p *Prober) echoRequest(ipv6 bool, id uint16, payload []byte) ([]byte, error) {
	echo := layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(layers.ICMPv4TypeEchoRequest, 0), Id: id, Seq: uint16(p.serial)}
	if ipv6 {
		echo.TypeCode = layers.CreateICMPv4TypeCode(layers.ICMPv6TypeEchoRequest, 0)
	}
	options := gopacket.SerializeOptions{ComputeChecksums: !ipv6}
	err := errors.Join(p.echo.Clear(), gopacket.Payload(payload).SerializeTo(p.echo, options), echo.SerializeTo(p.echo, options))
	return p.echo.Bytes(), err
}
