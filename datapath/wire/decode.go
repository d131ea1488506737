package wire

import (
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// header is a layer that can be decoded by itself.
type header interface {
	gopacket.Layer
	DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error
	NextLayerType() gopacket.LayerType
}

// decoderOf lets gopacket.NewPacket decode a layer of this package.
func decoderOf[T any, H interface {
	*T
	header
}]() gopacket.DecodeFunc {
	return func(data []byte, p gopacket.PacketBuilder) error {
		h := H(new(T))
		if err := h.DecodeFromBytes(data, p); err != nil {
			return err
		}
		p.AddLayer(h)
		if h.NextLayerType() == gopacket.LayerTypeZero {
			return p.NextDecoder(gopacket.LayerTypePayload)
		}
		return p.NextDecoder(h.NextLayerType())
	}
}

// Decode splits an IP packet into its headers, outermost first, through tunnels and
// extension headers. Each is a pointer to a layer of this package or of gopacket's
// layers. What follows ESP, UDP, TCP or ICMP, or cannot be decoded, comes last as a
// gopacket.Payload. The layers keep references to the packet.
func Decode(packet []byte) []gopacket.Layer {
	var stack []gopacket.Layer
	for protocol := versionOf(packet); len(packet) > 0; {
		h := decodeHeader(protocol, packet)
		if h == nil {
			return append(stack, gopacket.Payload(packet))
		}
		stack, packet, protocol = append(stack, h), packet[len(h.LayerContents()):], following(h)
	}
	return stack
}

// versionOf returns the protocol that stands for a packet's IP version.
func versionOf(packet []byte) layers.IPProtocol {
	switch {
	case len(packet) > 0 && packet[0]>>4 == 4:
		return layers.IPProtocolIPv4
	case len(packet) > 0 && packet[0]>>4 == 6:
		return layers.IPProtocolIPv6
	}
	return layers.IPProtocolNoNextHeader
}

// decodeHeader returns nil unless data starts with a whole header of a known protocol.
func decodeHeader(protocol layers.IPProtocol, data []byte) (h header) {
	const ipv6Len = 40
	switch protocol {
	case layers.IPProtocolIPv6:
		if len(data) < ipv6Len {
			return nil
		}
		// Given more, gopacket would go on into hop-by-hop options, and panic at malformed
		// ones. Its error is only about what it then misses.
		ip := &layers.IPv6{}
		_ = ip.DecodeFromBytes(data[:ipv6Len], gopacket.NilDecodeFeedback)
		ip.Payload = data[ipv6Len:]
		return ip
	case layers.IPProtocolIPv4:
		h = &layers.IPv4{}
	case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Destination:
		h = &Options{HopByHop: protocol == layers.IPProtocolIPv6HopByHop}
	case layers.IPProtocolIPv6Routing:
		h = &SRH{}
	case layers.IPProtocolIPv6Fragment:
		h = &Fragment{}
	case layers.IPProtocolESP:
		h = &ESP{}
	case layers.IPProtocolUDP:
		h = &layers.UDP{}
	case layers.IPProtocolTCP:
		h = &layers.TCP{}
	case layers.IPProtocolICMPv4:
		h = &layers.ICMPv4{}
	case layers.IPProtocolICMPv6:
		h = &layers.ICMPv6{}
	default:
		return nil
	}
	if h.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	return h
}

// following returns the protocol whose header comes after h, if one does.
func following(h header) layers.IPProtocol {
	switch h := h.(type) {
	case *layers.IPv4:
		if h.FragOffset == 0 {
			return h.Protocol
		}
	case *Fragment:
		if h.Offset == 0 {
			return h.NextHeader
		}
	case *layers.IPv6:
		return h.NextHeader
	case *Options:
		return h.NextHeader
	case *SRH:
		return h.NextHeader
	}
	return layers.IPProtocolNoNextHeader
}
