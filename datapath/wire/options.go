package wire

import (
	"fmt"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Types of IPv6 option, besides Pad1. The two high bits of a type tell a node that does
// not know it what to do (RFC 8200, section 4.2).
const (
	OptionPadN = 1
	// OptionTunnelLimit is the Tunnel Encapsulation Limit of RFC 2473, which Linux's ip6tnl sends.
	OptionTunnelLimit = 4
	OptionRouterAlert = 5
)

// LayerTypeOptions is the type of Options. Decoding by it gives Destination Options.
var LayerTypeOptions = gopacket.RegisterLayerType(2060, gopacket.LayerTypeMetadata{Name: "Options", Decoder: decoderOf[Options]()})

// Options is an IPv6 Destination Options or Hop-by-Hop Options header (RFC 8200). Unlike
// gopacket's, it can hold options that are malformed.
type Options struct {
	layers.BaseLayer
	// HopByHop is not on the wire: the header before this one announces it.
	HopByHop   bool
	NextHeader layers.IPProtocol
	TLVs       []TLV
	// Trailer is what follows the last whole option.
	Trailer []byte
}

func (o *Options) LayerType() gopacket.LayerType     { return LayerTypeOptions }
func (o *Options) NextLayerType() gopacket.LayerType { return o.NextHeader.LayerType() }

// CanDecode includes the type that gopacket's IPv6 layer announces for Destination Options.
func (o *Options) CanDecode() gopacket.LayerClass {
	return gopacket.NewLayerClass([]gopacket.LayerType{LayerTypeOptions, layers.LayerTypeIPv6Destination})
}

// DecodeFromBytes keeps references to data, and leaves HopByHop as it is.
func (o *Options) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	header, rest, err := cutExtension(data, feedback)
	if err != nil {
		return fmt.Errorf("decode IPv6 options: %w", err)
	}
	o.BaseLayer, o.NextHeader = layers.BaseLayer{Contents: header, Payload: rest}, layers.IPProtocol(header[0])
	o.TLVs, o.Trailer = splitTLVs(header[2:])
	return nil
}

// SerializeTo pads the header to a multiple of 8 bytes if options.FixLengths is
// set, and otherwise fails unless it is one.
func (o *Options) SerializeTo(b gopacket.SerializeBuffer, options gopacket.SerializeOptions) error {
	header, err := extensionTail{o.TLVs, o.Trailer, OptionPadN}.finish([]byte{byte(o.NextHeader), 0}, options.FixLengths)
	if err != nil {
		return fmt.Errorf("serialize IPv6 options: %w", err)
	}
	return prepend(b, header)
}
