// Package ipheader gives one view of gopacket's IPv4 and IPv6 layers.
package ipheader

import (
	"net"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
)

// The ECN field is the low two bits of Header.Class.
const (
	ECNMask      = 3
	ECNCapable   = 2
	ECNCongested = 3
)

// Header is the header of the last packet decoded, and points into that packet.
// Reusing one saves an allocation for each packet.
type Header struct {
	// Class is the DSCP and ECN fields.
	Class, TTL uint8
	Src, Dst   net.IP
	// Protocol and Payload are what follows the header and its extension headers. A
	// fragment other than the first has no Payload.
	Protocol layers.IPProtocol
	Payload  []byte
	// Fragment is true of the first fragment too.
	Fragment bool

	// V4 has the fields that only IPv4 has. It is stale after an IPv6 packet.
	V4 layers.IPv4
	v6 layers.IPv6
}

// Decode reports whether the packet has the whole fixed header. The rest may be
// malformed or cut short, since to refuse a packet is up to the kernel.
func (h *Header) Decode(packet []byte, ipv6 bool) bool {
	if ipv6 {
		return h.decodeIPv6(packet)
	}
	// gopacket fills in the fixed header before it objects to a length or an option.
	ip := &h.V4
	ip.DstIP = nil
	_ = ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback)
	h.Class, h.TTL, h.Src, h.Dst, h.Protocol, h.Payload = ip.TOS, ip.TTL, ip.SrcIP, ip.DstIP, ip.Protocol, ip.Payload
	if h.Fragment = ip.FragOffset != 0 || ip.Flags&layers.IPv4MoreFragments != 0; ip.FragOffset != 0 {
		h.Payload = nil
	}
	return h.Dst != nil
}

func (h *Header) decodeIPv6(packet []byte) bool {
	const fixedLen = 40
	if len(packet) < fixedLen {
		return false
	}
	// Given more, gopacket would go on into hop-by-hop options, and panic at malformed ones.
	ip := &h.v6
	_ = ip.DecodeFromBytes(packet[:fixedLen], gopacket.NilDecodeFeedback)
	h.Class, h.TTL, h.Src, h.Dst, h.Protocol, h.Payload = ip.TrafficClass, ip.HopLimit, ip.SrcIP, ip.DstIP, ip.NextHeader, packet[fixedLen:]
	if h.Fragment = false; ip.Length != 0 {
		h.Payload = h.Payload[:min(len(h.Payload), int(ip.Length))]
	}
	for h.skipExtension() {
	}
	return true
}

// skipExtension reports whether Payload started with a whole extension header, and now follows it.
func (h *Header) skipExtension() bool {
	switch h.Protocol {
	case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Routing, layers.IPProtocolIPv6Destination:
		var extension layers.IPv6ExtensionSkipper
		if extension.DecodeFromBytes(h.Payload, gopacket.NilDecodeFeedback) != nil {
			return false
		}
		h.Protocol, h.Payload = extension.NextHeader, extension.Payload
	case layers.IPProtocolIPv6Fragment:
		var fragment wire.Fragment
		if fragment.DecodeFromBytes(h.Payload, gopacket.NilDecodeFeedback) != nil {
			return false
		}
		if h.Protocol, h.Payload, h.Fragment = fragment.NextHeader, fragment.Payload, true; fragment.Offset != 0 {
			h.Payload = nil
		}
	default:
		return false
	}
	return true
}
