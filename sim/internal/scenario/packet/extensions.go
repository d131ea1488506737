package packet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/sim"
)

// maxSegments is what the header's length field can count.
const maxSegments = 127

// extensionOptions are those of every IPv6 extension header.
type extensionOptions struct {
	Next nextHeader `yaml:"next" help:"The protocol that follows, by name or number."`
}

func (o extensionOptions) next(c sim.LayerContext) layers.IPProtocol {
	return layers.IPProtocol(o.Next.or(c.InnerProtocol, 6))
}

type tlv struct {
	Type  uint8  `yaml:"type,required"`
	Value []byte `yaml:"value" help:"In hex."`
}

func tlvsOf(written []tlv) (tlvs []wire.TLV) {
	for _, t := range written {
		tlvs = append(tlvs, wire.TLV(t))
	}
	return tlvs
}

// serializePadded puts an extension header before its payload.
func serializePadded(header gopacket.SerializableLayer, payload []byte) ([]byte, error) {
	buf := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, header, gopacket.Payload(payload))
	return buf.Bytes(), err
}

type srhOptions struct {
	Segments []sim.Address `yaml:"segments" family:"6" help:"In the order of travel; the packet's destination if not given."`
	Left     uint8         `yaml:"left" help:"How many segments are still to be visited."`
	Flags    uint8         `yaml:"flags"`
	Tag      uint16        `yaml:"tag"`
	TLVs     []tlv         `yaml:"tlvs" help:"Padding is added."`
	extensionOptions
}

func buildSRH(c sim.LayerContext, o srhOptions) ([]byte, error) {
	if len(o.Segments) > maxSegments {
		return nil, fmt.Errorf("%d segments: want at most %d", len(o.Segments), maxSegments)
	}
	h := &wire.SRH{NextHeader: o.next(c), SegmentsLeft: o.Left, Flags: o.Flags, Tag: o.Tag, TLVs: tlvsOf(o.TLVs)}
	for _, segment := range slices.Backward(o.Segments) {
		addr, err := resolve(c.World, segment, 6)
		if err != nil {
			return nil, err
		}
		h.Segments = append(h.Segments, addr)
	}
	if len(h.Segments) == 0 {
		h.Segments = append(h.Segments, netip.AddrFrom16(c.Dst.As16()))
	}
	return serializePadded(h, c.Inner)
}

// optionsOptions are those of the layers hop-by-hop and destination.
type optionsOptions struct {
	Options []tlv `yaml:"options" help:"Padding is added."`
	extensionOptions
}

func buildOptions(c sim.LayerContext, o optionsOptions) ([]byte, error) {
	return serializePadded(&wire.Options{NextHeader: o.next(c), TLVs: tlvsOf(o.Options)}, c.Inner)
}

type fragmentOptions struct {
	ID            uint32 `yaml:"id"`
	MoreFragments bool   `yaml:"moreFragments"`
	Offset        uint16 `yaml:"offset" max:"8191" help:"In units of 8 bytes."`
	extensionOptions
}

func buildFragment(c sim.LayerContext, o fragmentOptions) ([]byte, error) {
	return serializePadded(&wire.Fragment{NextHeader: o.next(c), Offset: o.Offset, More: o.MoreFragments, ID: o.ID}, c.Inner)
}

// findSRH looks past the options that data, which is of the given protocol, may start with.
func findSRH(protocol uint8, data []byte) (srh wire.SRH, ok bool) {
	var options wire.Options
	for (protocol == protoHopByHop || protocol == protoDestination) && options.DecodeFromBytes(data, gopacket.NilDecodeFeedback) == nil {
		protocol, data = uint8(options.NextHeader), options.Payload
	}
	return decodeSRH(protocol, data)
}
