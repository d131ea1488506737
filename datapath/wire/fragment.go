package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	fragmentLen       = 8
	fragmentMaxOffset = 1<<13 - 1
)

// LayerTypeFragment is the type of Fragment.
var LayerTypeFragment = gopacket.RegisterLayerType(2044, gopacket.LayerTypeMetadata{Name: "FragmentHeader", Decoder: decoderOf[Fragment]()})

// Fragment is an IPv6 Fragment header. Unlike gopacket's, it can be serialized.
type Fragment struct {
	layers.BaseLayer
	NextHeader layers.IPProtocol
	// Offset is in units of 8 bytes.
	Offset uint16
	More   bool
	ID     uint32
}

func (f *Fragment) LayerType() gopacket.LayerType { return LayerTypeFragment }

// NextLayerType is that of a payload, unless this is the first fragment.
func (f *Fragment) NextLayerType() gopacket.LayerType {
	if f.Offset != 0 {
		return gopacket.LayerTypePayload
	}
	return f.NextHeader.LayerType()
}

// CanDecode includes the type that gopacket's IPv6 layer announces.
func (f *Fragment) CanDecode() gopacket.LayerClass {
	return gopacket.NewLayerClass([]gopacket.LayerType{LayerTypeFragment, layers.LayerTypeIPv6Fragment})
}

// DecodeFromBytes keeps references to data.
func (f *Fragment) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < fragmentLen {
		feedback.SetTruncated()
		return fmt.Errorf("decode a fragment header: got %d bytes, want %d", len(data), fragmentLen)
	}
	word := binary.BigEndian.Uint16(data[2:])
	*f = Fragment{
		BaseLayer:  layers.BaseLayer{Contents: data[:fragmentLen], Payload: data[fragmentLen:]},
		NextHeader: layers.IPProtocol(data[0]), Offset: word >> 3, More: word&1 != 0, ID: binary.BigEndian.Uint32(data[4:]),
	}
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (f *Fragment) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	if f.Offset > fragmentMaxOffset {
		return fmt.Errorf("serialize a fragment header: offset %d is above %d", f.Offset, fragmentMaxOffset)
	}
	word := f.Offset << 3
	if f.More {
		word |= 1
	}
	return prepend(b, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{byte(f.NextHeader), 0}, word), f.ID))
}
