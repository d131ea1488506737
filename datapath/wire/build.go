package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Build serializes a packet from its layers, outermost first, and changes none of them.
//
// It computes all lengths and checksums. Behind an SRH, a checksum covers the final
// segment. An IP version or a next header that is zero is filled in from the layers,
// and a gopacket.Payload counts as an IP packet if it starts like one.
func Build(stack ...gopacket.SerializableLayer) ([]byte, error) {
	stack = slices.Clone(stack)
	var network gopacket.NetworkLayer
	for i := range stack {
		if stack[i] == nil {
			return nil, fmt.Errorf("build a packet: layer %d is nil", i+1)
		}
		stack[i] = withNext(stack[i], protocolOf(stack[i+1:]))
		switch l := stack[i].(type) {
		case gopacket.NetworkLayer:
			network = l
		case *SRH:
			if ip, ok := network.(*layers.IPv6); ok && len(l.Segments) > 0 {
				network = &layers.IPv6{SrcIP: ip.SrcIP, DstIP: l.Segments[0].AsSlice()}
			}
		case checksummed:
			if network == nil || l.SetNetworkLayerForChecksum(network) != nil {
				return nil, fmt.Errorf("build a packet: the checksum of layer %d, %s, needs an IP layer before it", i+1, stack[i].LayerType())
			}
		}
	}
	buffer := gopacket.NewSerializeBuffer()
	for i, l := range slices.Backward(stack) {
		if err := l.SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}); err != nil {
			return nil, fmt.Errorf("build a packet: layer %d, %s: %w", i+1, l.LayerType(), err)
		}
		buffer.PushLayer(l.LayerType())
		if udp, ok := l.(*layers.UDP); ok && udp.Checksum == 0 {
			// Zero means that there is none (RFC 768), which gopacket overlooks.
			const checksumAt = 6
			binary.BigEndian.PutUint16(buffer.Bytes()[checksumAt:], 0xffff)
		}
	}
	return buffer.Bytes(), nil
}

type checksummed interface {
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

// withNext returns a copy of a layer that announces next, unless it announces another protocol.
func withNext(layer gopacket.SerializableLayer, next layers.IPProtocol) gopacket.SerializableLayer {
	switch l := layer.(type) {
	case *layers.IPv4:
		l = new(*l)
		l.Version, l.Protocol = cmp.Or(l.Version, 4), cmp.Or(l.Protocol, next)
		return l
	case *layers.IPv6:
		l = new(*l)
		l.Version, l.NextHeader = cmp.Or(l.Version, 6), cmp.Or(l.NextHeader, next)
		return l
	case *SRH:
		l = new(*l)
		l.NextHeader = cmp.Or(l.NextHeader, next)
		return l
	case *Options:
		l = new(*l)
		l.NextHeader = cmp.Or(l.NextHeader, next)
		return l
	case *Fragment:
		l = new(*l)
		l.NextHeader = cmp.Or(l.NextHeader, next)
		return l
	case *ESP:
		l = new(*l)
		l.NextHeader = cmp.Or(l.NextHeader, next)
		return l
	case *layers.UDP:
		return new(*l)
	case *layers.TCP:
		return new(*l)
	case *layers.ICMPv4:
		return new(*l)
	case *layers.ICMPv6:
		return new(*l)
	}
	return layer
}

var protocols = map[gopacket.LayerType]layers.IPProtocol{
	layers.LayerTypeIPv4: layers.IPProtocolIPv4, layers.LayerTypeIPv6: layers.IPProtocolIPv6,
	layers.LayerTypeIPv6HopByHop: layers.IPProtocolIPv6HopByHop, layers.LayerTypeIPv6Destination: layers.IPProtocolIPv6Destination,
	layers.LayerTypeUDP: layers.IPProtocolUDP, layers.LayerTypeTCP: layers.IPProtocolTCP, layers.LayerTypeSCTP: layers.IPProtocolSCTP,
	layers.LayerTypeICMPv4: layers.IPProtocolICMPv4, layers.LayerTypeICMPv6: layers.IPProtocolICMPv6,
	layers.LayerTypeGRE: layers.IPProtocolGRE, layers.LayerTypeEthernet: 143,
	LayerTypeSRH: layers.IPProtocolIPv6Routing, LayerTypeFragment: layers.IPProtocolIPv6Fragment, LayerTypeESP: layers.IPProtocolESP,
}

// protocolOf returns the number that announces the first of some layers.
func protocolOf(stack []gopacket.SerializableLayer) layers.IPProtocol {
	if len(stack) == 0 || stack[0] == nil {
		return layers.IPProtocolNoNextHeader
	}
	switch l := stack[0].(type) {
	case gopacket.Payload:
		return versionOf(l)
	case *Options:
		if l.HopByHop {
			return layers.IPProtocolIPv6HopByHop
		}
		return layers.IPProtocolIPv6Destination
	}
	if protocol, known := protocols[stack[0].LayerType()]; known {
		return protocol
	}
	return layers.IPProtocolNoNextHeader
}
