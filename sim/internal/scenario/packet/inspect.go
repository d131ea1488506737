package packet

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/lab/probe"
)

const (
	etherIPv4 = 0x0800
	etherARP  = 0x0806
	etherVLAN = 0x8100
	etherIPv6 = 0x86dd
	etherQinQ = 0x88a8

	etherTypeAt = 12
)

// etherTypeOf returns 0 for what is not an IP packet.
func etherTypeOf(data []byte) uint16 {
	switch {
	case len(data) > 0 && data[0]>>4 == 4:
		return etherIPv4
	case len(data) > 0 && data[0]>>4 == 6:
		return etherIPv6
	default:
		return 0
	}
}

// unwrap strips a link header of the given size, and any VLAN tags after it.
// The type is 0 if the frame is too short.
func unwrap(frame []byte, typeAt, size int) (etherType uint16, payload []byte) {
	for len(frame) >= size {
		etherType, frame = binary.BigEndian.Uint16(frame[typeAt:]), frame[size:]
		if etherType != etherVLAN && etherType != etherQinQ {
			return etherType, frame
		}
		typeAt, size = 2, 4
	}
	return 0, nil
}

// decodeFixed decodes the first size bytes, if there are that many. It ignores
// gopacket's error, which comes after the fixed fields are set and is about a
// length or an option. Scenarios get those wrong on purpose.
func decodeFixed(layer gopacket.DecodingLayer, data []byte, size int) bool {
	if len(data) >= size {
		_ = layer.DecodeFromBytes(data[:size], gopacket.NilDecodeFeedback)
	}
	return len(data) >= size
}

// header is what one header says about itself and the next.
type header struct {
	text string
	// size is 0 if the header is cut short.
	size int
	// next is the protocol that follows, if more says that its header can be read.
	next layers.IPProtocol
	more bool
}

// Inspect reads what a receiver needs to know of an IP packet, which may be malformed.
func Inspect(data []byte) *Packet {
	p := &Packet{Data: data, EtherType: etherTypeOf(data)}
	p.inspect(versions[p.EtherType], data)
	return p
}

// InspectSealed goes on with what the packet's ESP holds, which starts with a header of the protocol.
func (p *Packet) InspectSealed(protocol layers.IPProtocol, plain []byte) {
	p.sealed = plain
	p.inspect(protocol, plain)
}

var versions = map[uint16]layers.IPProtocol{etherIPv4: protoIPv4, etherIPv6: protoIPv6, 0: protoNone}

// inspect describes each header that is there in full, and notes its addresses or port. It
// calls gopacket for one header at a time, since wire.Decode stops at a wrong length.
func (p *Packet) inspect(protocol layers.IPProtocol, data []byte) (headers []string) {
	for more := protocol != protoNone; more; {
		h := p.decodeHeader(protocol, data)
		if h.size == 0 {
			break
		}
		p.Protocol, headers = transportName(uint8(protocol)), append(headers, h.text)
		protocol, data, more = h.next, data[h.size:], h.more
	}
	return headers
}

// decodeHeader decodes the header at the start of data, and records its
// addresses or port in p.
func (p *Packet) decodeHeader(protocol layers.IPProtocol, data []byte) header {
	const shortest = 8
	if len(data) < shortest {
		return header{}
	}
	h := header{text: fmt.Sprintf("protocol %d", protocol), size: shortest}
	switch protocol {
	case protoIPv4:
		var ip layers.IPv4
		if !decodeFixed(&ip, data, ipv4Size) || 4*int(ip.IHL) > len(data) {
			return header{}
		}
		h = header{p.setAddresses(ip.SrcIP, ip.DstIP, ip.TTL), max(4*int(ip.IHL), ipv4Size), ip.Protocol, ip.FragOffset == 0}
		if ip.FragOffset != 0 || ip.Flags&layers.IPv4MoreFragments != 0 {
			h.text, p.fragmentOf = h.text+", fragment", probe.Datagram{Src: p.Src, Dst: p.Dst, ID: uint32(ip.Id)}
		}
	case protoIPv6:
		var ip layers.IPv6
		if !decodeFixed(&ip, data, ipv6Size) {
			return header{}
		}
		h = header{p.setAddresses(ip.SrcIP, ip.DstIP, ip.HopLimit), ipv6Size, ip.NextHeader, true}
	case protoHopByHop, protoRouting, protoDestination:
		var extension layers.IPv6ExtensionSkipper
		if extension.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return header{}
		}
		h.size, h.next, h.more = len(extension.Contents), extension.NextHeader, true
		if protocol != protoRouting {
			h.text = "options"
		} else if srh, ok := decodeSRH(uint8(protocol), data); ok {
			h.text, p.Dst = fmt.Sprintf("srh left %d", srh.SegmentsLeft), srh.Segments[0]
		}
	case protoFragment:
		var f wire.Fragment
		decodeFixed(&f, data, shortest)
		h, p.fragmentOf = header{"fragment", shortest, f.NextHeader, f.Offset == 0}, probe.Datagram{Src: p.Src, Dst: p.Dst, ID: f.ID}
	case protoESP:
		var esp wire.ESP
		decodeFixed(&esp, data, shortest)
		h.text = fmt.Sprintf("esp spi %d seq %d", esp.SPI, esp.Seq)
	case protoUDP:
		var udp layers.UDP
		decodeFixed(&udp, data, udpSize)
		h.text, p.Port = fmt.Sprintf("udp %d > %d", udp.SrcPort, udp.DstPort), uint16(udp.DstPort)
		p.Payload = data[udpSize:max(udpSize, min(len(data), int(udp.Length)))]
	case protoTCP:
		var tcp layers.TCP
		if !decodeFixed(&tcp, data, tcpSize) {
			return header{}
		}
		h.text, p.Port = fmt.Sprintf("tcp %d > %d", tcp.SrcPort, tcp.DstPort), uint16(tcp.DstPort)
		for i, set := range flagsOf(&tcp) {
			if *set {
				h.text += " " + tcpFlags[i]
			}
		}
	case protoICMP, protoICMPv6:
		var icmp layers.ICMPv4 // ICMPv6 has its type and code in the same places.
		decodeFixed(&icmp, data, shortest)
		h.text = fmt.Sprintf("icmp type %d code %d", icmp.TypeCode.Type(), icmp.TypeCode.Code())
	default:
	}
	return h
}

// setAddresses records the addresses of an IP header, and returns its description.
func (p *Packet) setAddresses(src, dst net.IP, ttl uint8) string {
	p.Src, _ = netip.AddrFromSlice(src)
	p.Dst, _ = netip.AddrFromSlice(dst)
	return fmt.Sprintf("%s > %s ttl %d", p.Src, p.Dst, ttl)
}

// decodeSRH reports whether data, which is of the given protocol, starts with an SRH.
func decodeSRH(protocol uint8, data []byte) (srh wire.SRH, ok bool) {
	ok = protocol == protoRouting && srh.DecodeFromBytes(data, gopacket.NilDecodeFeedback) == nil
	return srh, ok
}

// Describe returns a line about an Ethernet frame, such as
// "10.0.0.1 > 10.0.0.2 ttl 64, udp 40000 > 53, 50 bytes".
func Describe(frame []byte) string {
	var parts []string
	switch etherType, payload := unwrap(frame, etherTypeAt, etherTypeAt+2); etherType {
	case etherIPv4, etherIPv6:
		parts = new(Packet).inspect(versions[etherTypeOf(payload)], payload)
	case etherARP:
		parts = append(parts, "arp")
	case 0:
	default:
		parts = append(parts, fmt.Sprintf("ethertype 0x%04x", etherType))
	}
	return describe(parts, len(frame))
}

// DescribeIP is Describe for an IP packet.
func DescribeIP(data []byte) string {
	return describe(new(Packet).inspect(versions[etherTypeOf(data)], data), len(data))
}

func describe(parts []string, size int) string {
	const most = 8
	if len(parts) == 0 {
		parts = append(parts, "malformed")
	} else if len(parts) > most {
		parts = append(parts[:most], "...")
	}
	return fmt.Sprintf("%s, %d bytes", strings.Join(parts, ", "), size)
}
