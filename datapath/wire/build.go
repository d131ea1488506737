package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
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
	if i := slices.IndexFunc(stack, isNil); i >= 0 {
		return nil, fmt.Errorf("build a packet: layer %d is nil", i+1)
	}
	stack = slices.Clone(stack)
	var network gopacket.NetworkLayer
	for i := range stack {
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
		if len(buffer.Bytes()) > math.MaxUint16 {
			return nil, fmt.Errorf("build a packet: layer %d, %s: %d bytes are more than a length field can hold", i+1, l.LayerType(), len(buffer.Bytes()))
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
// Serializing writes to the layers that have a length or a checksum, so those are copied too.
func withNext(layer gopacket.SerializableLayer, next layers.IPProtocol) gopacket.SerializableLayer {
	if v := reflect.ValueOf(layer); v.Kind() == reflect.Pointer {
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		layer, _ = reflect.TypeAssert[gopacket.SerializableLayer](copied)
	}
	field := new(layers.IPProtocol)
	switch l := layer.(type) {
	case *layers.IPv4:
		l.Version, field = cmp.Or(l.Version, 4), &l.Protocol
	case *layers.IPv6:
		if l.Version, field = cmp.Or(l.Version, 6), &l.NextHeader; l.HopByHop != nil {
			l.HopByHop = new(*l.HopByHop)
			field = &l.HopByHop.NextHeader
		}
	case *layers.IPv6HopByHop:
		field = &l.NextHeader
	case *layers.IPv6Destination:
		field = &l.NextHeader
	case *SRH:
		field = &l.NextHeader
	case *Options:
		field = &l.NextHeader
	case *Fragment:
		field = &l.NextHeader
	case *ESP:
		field = &l.NextHeader
	}
	*field = cmp.Or(*field, next)
	return layer
}

func isNil(layer gopacket.SerializableLayer) bool {
	v := reflect.ValueOf(layer)
	return layer == nil || v.Kind() == reflect.Pointer && v.IsNil()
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
	if len(stack) == 0 {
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
