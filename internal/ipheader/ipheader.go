// Package ipheader gives one view of gopacket's IPv4 and IPv6 layers.
package ipheader

import (
	"net"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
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
	// Protocol and Payload are what follows the header and any hop-by-hop options.
	Protocol layers.IPProtocol
	Payload  []byte

	// V4 has the fields that only IPv4 has. It is stale after an IPv6 packet.
	V4 layers.IPv4
	v6 layers.IPv6
}

// Decode reports whether the packet has the whole fixed header. The rest may be
// malformed or cut short, since to refuse a packet is up to the kernel.
func (h *Header) Decode(packet []byte, ipv6 bool) bool {
	// gopacket fills in the fixed header before it objects to a length or an option.
	if ip := &h.v6; ipv6 {
		ip.DstIP = nil
		_ = ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback)
		h.Class, h.TTL, h.Src, h.Dst, h.Protocol, h.Payload = ip.TrafficClass, ip.HopLimit, ip.SrcIP, ip.DstIP, ip.NextHeader, ip.Payload
		if ip.HopByHop != nil {
			h.Protocol, h.Payload = ip.HopByHop.NextHeader, ip.HopByHop.Payload
		}
	} else {
		ip := &h.V4
		ip.DstIP = nil
		_ = ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback)
		h.Class, h.TTL, h.Src, h.Dst, h.Protocol, h.Payload = ip.TOS, ip.TTL, ip.SrcIP, ip.DstIP, ip.Protocol, ip.Payload
	}
	return h.Dst != nil
}
