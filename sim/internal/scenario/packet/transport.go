package packet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/sim"
)

const (
	defaultSrcPort = 40000
	defaultPort    = 9000
	filler         = "netchurn"
	udpSize        = 8
	tcpSize        = 20
)

// tcpFlags is in the order of the bits, lowest first.
var tcpFlags = []string{"fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"}

// flagsOf returns the flags of a header in the order of tcpFlags.
func flagsOf(h *layers.TCP) []*bool {
	return []*bool{&h.FIN, &h.SYN, &h.RST, &h.PSH, &h.ACK, &h.URG, &h.ECE, &h.CWR}
}

type portOptions struct {
	SrcPort *uint16 `yaml:"srcPort" help:"40000 if not given."`
	Port    *uint16 `yaml:"port" help:"The destination port; 9000 if not given."`
}

type payloadOptions struct {
	Size     *uint16 `yaml:"size" help:"How many bytes of payload to make up, if no layer follows."`
	Checksum *uint16 `yaml:"checksum"`
}

// payload returns what follows, or else filler.
func (o payloadOptions) payload(c sim.LayerContext, size uint16) ([]byte, error) {
	switch {
	case !c.Dst.IsValid():
		return nil, errors.New("its checksum needs an ipv4 or ipv6 layer before it")
	case c.Inner != nil && o.Size != nil:
		return nil, errors.New("size cannot be given when another layer follows")
	case c.Inner != nil:
		return c.Inner, nil
	default:
		n := int(valueOr(o.Size, size))
		return bytes.Repeat([]byte(filler), n/len(filler)+1)[:n], nil
	}
}

func pseudoHeader(c sim.LayerContext) gopacket.NetworkLayer {
	if c.Dst.Is4() {
		return &layers.IPv4{SrcIP: c.Src.AsSlice(), DstIP: c.Dst.AsSlice()}
	}
	return &layers.IPv6{SrcIP: c.Src.AsSlice(), DstIP: c.Dst.AsSlice()}
}

type udpOptions struct {
	portOptions
	payloadOptions
	Length *uint16 `yaml:"length" help:"The length, header included."`
}

func buildUDP(c sim.LayerContext, o udpOptions) ([]byte, error) {
	const checksumAt = 6
	payload, err := o.payload(c, uint16(len(filler)))
	if err != nil {
		return nil, err
	}
	h := &layers.UDP{SrcPort: layers.UDPPort(valueOr(o.SrcPort, defaultSrcPort)), DstPort: layers.UDPPort(valueOr(o.Port, defaultPort))}
	if h.Length, err = lengthOf(o.Length, udpSize+len(payload)); err != nil {
		return nil, err
	}
	if err := h.SetNetworkLayerForChecksum(pseudoHeader(c)); err != nil {
		return nil, err
	}
	data, err := serialize(h, payload, checksumAt, o.Checksum)
	if err == nil && o.Checksum == nil && h.Checksum == 0 {
		// Zero means that there is none (RFC 768), which gopacket overlooks.
		binary.BigEndian.PutUint16(data[checksumAt:], 0xffff)
	}
	return data, err
}

type tcpOptions struct {
	portOptions
	payloadOptions
	Flags []string `yaml:"flags" enum:"fin|syn|rst|psh|ack|urg|ece|cwr" help:"syn if not given."`
	Seq   uint32   `yaml:"seq"`
	Ack   uint32   `yaml:"ack"`
}

func buildTCP(c sim.LayerContext, o tcpOptions) ([]byte, error) {
	payload, err := o.payload(c, 0)
	if err != nil {
		return nil, err
	}
	h := &layers.TCP{
		SrcPort: layers.TCPPort(valueOr(o.SrcPort, defaultSrcPort)), DstPort: layers.TCPPort(valueOr(o.Port, defaultPort)),
		Seq: o.Seq, Ack: o.Ack, DataOffset: tcpSize / 4, Window: 0xffff,
	}
	for i, flag := range flagsOf(h) {
		*flag = slices.Contains(o.Flags, tcpFlags[i])
	}
	h.SYN = h.SYN || o.Flags == nil
	if err := h.SetNetworkLayerForChecksum(pseudoHeader(c)); err != nil {
		return nil, err
	}
	return serialize(h, payload, 16, o.Checksum)
}

type icmpOptions struct {
	Type *uint8 `yaml:"type" help:"An echo request if not given. Inside IPv6, the layer is ICMPv6."`
	Code uint8  `yaml:"code"`
	ID   uint16 `yaml:"id"`
	Seq  uint16 `yaml:"seq" help:"An echo's sequence number, or the MTU in a message that has one."`
	payloadOptions
}

func buildICMP(c sim.LayerContext, o icmpOptions) ([]byte, error) {
	const checksumAt = 2
	payload, err := o.payload(c, uint16(len(filler)))
	if err != nil {
		return nil, err
	}
	if c.Dst.Is4() {
		typeCode := layers.CreateICMPv4TypeCode(valueOr(o.Type, layers.ICMPv4TypeEchoRequest), o.Code)
		return serialize(&layers.ICMPv4{TypeCode: typeCode, Id: o.ID, Seq: o.Seq}, payload, checksumAt, o.Checksum)
	}
	h := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(valueOr(o.Type, layers.ICMPv6TypeEchoRequest), o.Code)}
	if err := h.SetNetworkLayerForChecksum(pseudoHeader(c)); err != nil {
		return nil, err
	}
	body := binary.BigEndian.AppendUint32(nil, uint32(o.ID)<<16|uint32(o.Seq))
	return serialize(h, append(body, payload...), checksumAt, o.Checksum)
}

// rawOptions is written in hex.
type rawOptions []byte

// buildRaw never returns nil, so that raw: "" asks for an empty payload.
func buildRaw(c sim.LayerContext, o rawOptions) ([]byte, error) {
	return append(append([]byte{}, o...), c.Inner...), nil
}
