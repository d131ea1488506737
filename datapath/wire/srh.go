package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	srhRoutingType = 4
	srhFixedLen    = 8
	srhUnit        = 8
	srhSegmentLen  = 16
	srhMaxLen      = srhFixedLen + math.MaxUint8*srhUnit
)

// The types of TLV that RFC 8754 defines.
const (
	SRHPad1 = 0
	SRHPadN = 4
	SRHHMAC = 5
)

// LayerTypeSRH is the type of SRH. gopacket's own routing layer refuses one, so
// decode an IPv6 layer's payload as this type, or use a DecodingLayerParser.
var LayerTypeSRH = gopacket.RegisterLayerType(2043, gopacket.LayerTypeMetadata{
	Name: "SRH", Decoder: gopacket.DecodeFunc(decodeSRH),
})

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
	TLVs     []SRHTLV
	// Trailer is what follows the last whole TLV. Only a node that processes
	// TLVs objects to it.
	Trailer []byte
}

// SRHTLV is one TLV. A SRHPad1 has no value.
type SRHTLV struct {
	Type  uint8
	Value []byte
}

func (s *SRH) LayerType() gopacket.LayerType     { return LayerTypeSRH }
func (s *SRH) NextLayerType() gopacket.LayerType { return s.NextHeader.LayerType() }

// CanDecode includes the type that gopacket's IPv6 layer announces.
func (s *SRH) CanDecode() gopacket.LayerClass {
	return gopacket.NewLayerClass([]gopacket.LayerType{LayerTypeSRH, layers.LayerTypeIPv6Routing})
}

func decodeSRH(data []byte, p gopacket.PacketBuilder) error {
	s := &SRH{}
	if err := s.DecodeFromBytes(data, p); err != nil {
		return err
	}
	p.AddLayer(s)
	if s.NextLayerType() == gopacket.LayerTypeZero {
		return p.NextDecoder(gopacket.LayerTypePayload)
	}
	return p.NextDecoder(s.NextLayerType())
}

// DecodeFromBytes keeps references to data.
func (s *SRH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	length := srhFixedLen
	if len(data) >= length {
		length += int(data[1]) * srhUnit
	}
	if len(data) < length {
		feedback.SetTruncated()
		return fmt.Errorf("decode SRH: got %d bytes, want %d", len(data), length)
	}
	if data[2] != srhRoutingType {
		return fmt.Errorf("decode SRH: routing type is %d, want %d", data[2], srhRoutingType)
	}
	count := int(data[4]) + 1
	end := srhFixedLen + count*srhSegmentLen
	if end > length {
		return fmt.Errorf("decode SRH: %d segments do not fit in %d bytes", count, length)
	}
	*s = SRH{
		BaseLayer:    layers.BaseLayer{Contents: data[:length], Payload: data[length:]},
		NextHeader:   layers.IPProtocol(data[0]),
		SegmentsLeft: data[3],
		Flags:        data[5],
		Tag:          binary.BigEndian.Uint16(data[6:]),
	}
	for at := srhFixedLen; at < end; at += srhSegmentLen {
		s.Segments = append(s.Segments, netip.AddrFrom16([srhSegmentLen]byte(data[at:])))
	}
	s.TLVs, s.Trailer = splitTLVs(data[end:length])
	return nil
}

func splitTLVs(data []byte) (tlvs []SRHTLV, trailer []byte) {
	for len(data) > 0 {
		switch {
		case data[0] == SRHPad1:
			tlvs, data = append(tlvs, SRHTLV{Type: SRHPad1}), data[1:]
		case len(data) >= 2 && len(data) >= 2+int(data[1]):
			end := 2 + int(data[1])
			tlvs, data = append(tlvs, SRHTLV{Type: data[0], Value: data[2:end]}), data[end:]
		default:
			return tlvs, data
		}
	}
	return tlvs, nil
}

// SerializeTo pads the header to a multiple of 8 bytes if options.FixLengths is
// set, and otherwise fails unless it is one.
func (s *SRH) SerializeTo(b gopacket.SerializeBuffer, options gopacket.SerializeOptions) error {
	header, err := s.marshal(options.FixLengths)
	if err != nil {
		return fmt.Errorf("serialize SRH: %w", err)
	}
	room, err := b.PrependBytes(len(header))
	copy(room, header)
	return err
}

func (s *SRH) marshal(pad bool) ([]byte, error) {
	out := []byte{byte(s.NextHeader), 0, srhRoutingType, s.SegmentsLeft, byte(len(s.Segments) - 1), s.Flags}
	out = binary.BigEndian.AppendUint16(out, s.Tag)
	for _, segment := range s.Segments {
		if !segment.Is6() {
			return nil, fmt.Errorf("segment %s is not an IPv6 address", segment)
		}
		out = append(out, segment.AsSlice()...)
	}
	for _, tlv := range s.TLVs {
		if len(tlv.Value) > math.MaxUint8 || tlv.Type == SRHPad1 && len(tlv.Value) > 0 {
			return nil, fmt.Errorf("a TLV of type %d cannot hold %d bytes", tlv.Type, len(tlv.Value))
		}
		out = tlv.appendTo(out)
	}
	if missing := -(len(out) + len(s.Trailer)) & (srhUnit - 1); pad && missing == 1 {
		out = SRHTLV{Type: SRHPad1}.appendTo(out)
	} else if pad && missing > 1 {
		out = SRHTLV{Type: SRHPadN, Value: make([]byte, missing-2)}.appendTo(out)
	}
	out = append(out, s.Trailer...)
	if len(s.Segments) == 0 || len(out)%srhUnit != 0 || len(out) > srhMaxLen {
		return nil, fmt.Errorf("got %d segments in %d bytes, want at least one in a multiple of %d up to %d",
			len(s.Segments), len(out), srhUnit, srhMaxLen)
	}
	out[1] = byte((len(out) - srhFixedLen) / srhUnit)
	return out, nil
}

func (t SRHTLV) appendTo(out []byte) []byte {
	if t.Type == SRHPad1 {
		return append(out, SRHPad1)
	}
	return append(append(out, t.Type, byte(len(t.Value))), t.Value...)
}
