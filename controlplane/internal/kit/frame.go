package kit

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/internal/ipheader"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
)

// IP is the outermost IP header of a frame, and what follows it.
type IP struct {
	Src, Dst netip.Addr
	Protocol layers.IPProtocol
	// Payload is nil for a fragment other than the first.
	Payload []byte
}

// DecodeIP reads an Ethernet frame, which may be cut short after the fixed IP header.
func DecodeIP(frame []byte) (ip IP, ok bool) {
	var ethernet layers.Ethernet
	var h ipheader.Header
	err := ethernet.DecodeFromBytes(frame, gopacket.NilDecodeFeedback)
	ipv6 := ethernet.EthernetType == layers.EthernetTypeIPv6
	if err != nil || !ipv6 && ethernet.EthernetType != layers.EthernetTypeIPv4 || !h.Decode(ethernet.Payload, ipv6) {
		return ip, false
	}
	ip.Src, _ = netip.AddrFromSlice(h.Src)
	ip.Dst, _ = netip.AddrFromSlice(h.Dst)
	ip.Protocol, ip.Payload = h.Protocol, h.Payload
	return ip, true
}

// OnUplink is DecodeIP for a hop at which a frame crossed a node's uplink.
func OnUplink(hop kernel.Hop) (ip IP, ok bool) {
	if hop.Frame == nil || ref.Parse(hop.Place).Kind != ref.KindNode {
		return ip, false
	}
	return DecodeIP(hop.Frame)
}
