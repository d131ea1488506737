package wire

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	srhRoutingType = 4
	srhFixedLen    = 8
	srhSegmentLen  = 16
	srhMaxSegments = (extensionMaxLen - srhFixedLen) / srhSegmentLen
)

// The types of TLV that RFC 8754 defines, besides Pad1.
const (
	SRHPadN = 4
	SRHHMAC = 5
)

// LayerTypeSRH is the type of SRH. gopacket.NewPacket refuses one after an IPv6 header, so
// use Decode or a DecodingLayerParser, or decode that header's payload as this type.
var LayerTypeSRH = gopacket.RegisterLayerType(2043, gopacket.LayerTypeMetadata{Name: "SRH", Decoder: decoderOf[SRH]()})

// SRH is an IPv6 Segment Routing Header (RFC 8754). Its length and last entry
// follow from Segments and TLVs.
type SRH struct {
	layers.BaseLayer
	NextHeader layers.IPProtocol
	// SegmentsLeft is not checked, so that a bad header can be built.
	SegmentsLeft uint8
	Flags        uint8
	Tag          uint16
	// Segments are in the order of the wire: the final one comes first.
	Segments []netip.Addr
	TLVs     []TLV
	// Trailer is what follows the last whole TLV. Only a node that processes
	// TLVs objects to it.
	Trailer []byte
}

func (s *SRH) LayerType() gopacket.LayerType     { return LayerTypeSRH }
func (s *SRH) NextLayerType() gopacket.LayerType { return s.NextHeader.LayerType() }

// CanDecode includes the type that gopacket's IPv6 layer announces.
func (s *SRH) CanDecode() gopacket.LayerClass {
	return gopacket.NewLayerClass([]gopacket.LayerType{LayerTypeSRH, layers.LayerTypeIPv6Routing})
}

// DecodeFromBytes keeps references to data.
func (s *SRH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	header, rest, err := cutExtension(data, feedback)
	if err != nil {
		return fmt.Errorf("decode SRH: %w", err)
	}
	if header[2] != srhRoutingType {
		return fmt.Errorf("decode SRH: routing type is %d, want %d", header[2], srhRoutingType)
	}
	count := int(header[4]) + 1
	end := srhFixedLen + count*srhSegmentLen
	if end > len(header) {
		return fmt.Errorf("decode SRH: %d segments do not fit in %d bytes", count, len(header))
	}
	*s = SRH{
		BaseLayer:    layers.BaseLayer{Contents: header, Payload: rest},
		NextHeader:   layers.IPProtocol(header[0]),
		SegmentsLeft: header[3],
		Flags:        header[5],
		Tag:          binary.BigEndian.Uint16(header[6:]),
	}
	for at := srhFixedLen; at < end; at += srhSegmentLen {
		s.Segments = append(s.Segments, netip.AddrFrom16([srhSegmentLen]byte(header[at:])))
	}
	s.TLVs, s.Trailer = splitTLVs(header[end:])
	return nil
}

// SerializeTo pads the header to a multiple of 8 bytes if options.FixLengths is
// set, and otherwise fails unless it is one.
func (s *SRH) SerializeTo(b gopacket.SerializeBuffer, options gopacket.SerializeOptions) error {
	header, err := s.marshal(options.FixLengths)
	if err != nil {
		return fmt.Errorf("serialize SRH: %w", err)
	}
	return prepend(b, header)
}

func (s *SRH) marshal(pad bool) ([]byte, error) {
	if len(s.Segments) == 0 || len(s.Segments) > srhMaxSegments {
		return nil, fmt.Errorf("got %d segments, want 1 to %d", len(s.Segments), srhMaxSegments)
	}
	out := []byte{byte(s.NextHeader), 0, srhRoutingType, s.SegmentsLeft, byte(len(s.Segments) - 1), s.Flags}
	out = binary.BigEndian.AppendUint16(out, s.Tag)
	for _, segment := range s.Segments {
		if !segment.Is6() {
			return nil, fmt.Errorf("segment %s is not an IPv6 address", segment)
		}
		out = append(out, segment.AsSlice()...)
	}
	return extensionTail{s.TLVs, s.Trailer, SRHPadN}.finish(out, pad)
}
