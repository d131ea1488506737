package packet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/sim"
)

const (
	defaultTTL = 64
	ipv4Size   = 20
	ipv6Size   = 40
)

// ecnNames is in the order of the two bits' value.
var ecnNames = []string{"not-ect", "ect1", "ect0", "ce"}

// ipLayer is the options of a layer that gives addresses to those inside it.
type ipLayer interface {
	resolve(c sim.LayerContext) (src, dst netip.Addr, err error)
}

type ipOptions struct {
	TTL  *uint8     `yaml:"ttl" help:"The TTL or hop limit; 64 if not given."`
	ECN  string     `yaml:"ecn" enum:"not-ect|ect0|ect1|ce"`
	DSCP uint8      `yaml:"dscp" max:"63"`
	Next nextHeader `yaml:"next" help:"The protocol that follows, by name or number."`
}

func (o ipOptions) trafficClass() uint8 {
	return o.DSCP<<2 | uint8(max(slices.Index(ecnNames, o.ECN), 0))
}

type ipv4Options struct {
	Src sim.Address `yaml:"src" family:"4" help:"The internet's address if not given."`
	Dst sim.Address `yaml:"dst" family:"4" help:"The node's address if not given."`
	ipOptions
	ID            uint16  `yaml:"id"`
	DontFragment  bool    `yaml:"dontFragment"`
	MoreFragments bool    `yaml:"moreFragments"`
	Offset        uint16  `yaml:"offset" max:"8191" help:"The fragment's offset, in units of 8 bytes."`
	Length        *uint16 `yaml:"length" help:"The total length, header included."`
	Checksum      *uint16 `yaml:"checksum"`
}

type ipv6Options struct {
	Src sim.Address `yaml:"src" family:"6" help:"The internet's address if not given."`
	Dst sim.Address `yaml:"dst" family:"6" help:"If not given, the active segment of an SRH that follows, or else the node's address."`
	ipOptions
	FlowLabel uint32  `yaml:"flowLabel" max:"0xfffff"`
	Length    *uint16 `yaml:"length" help:"The length of the payload."`
}

func (o ipv4Options) resolve(c sim.LayerContext) (src, dst netip.Addr, err error) {
	return resolvePair(c, o.Src, o.Dst, 4)
}

func (o ipv6Options) resolve(c sim.LayerContext) (src, dst netip.Addr, err error) {
	return resolvePair(c, o.Src, o.Dst, 6)
}

func resolvePair(c sim.LayerContext, from, to sim.Address, family int) (src, dst netip.Addr, err error) {
	if src, err = resolve(c.World, cmp.Or(from, internet), family); err == nil {
		dst, err = resolve(c.World, cmp.Or(to, sim.Address("node/"+c.Node)), family)
	}
	return src, dst, err
}

func buildIPv4(c sim.LayerContext, o ipv4Options) ([]byte, error) {
	src, dst, err := o.resolve(c)
	if err != nil {
		return nil, err
	}
	length, err := lengthOf(o.Length, ipv4Size+len(c.Inner))
	if err != nil {
		return nil, err
	}
	h := &layers.IPv4{
		Version: 4, IHL: ipv4Size / 4, TOS: o.trafficClass(), Length: length, Id: o.ID, FragOffset: o.Offset,
		TTL: valueOr(o.TTL, defaultTTL), Protocol: layers.IPProtocol(o.Next.or(c.InnerProtocol, 4)),
		SrcIP: src.AsSlice(), DstIP: dst.AsSlice(),
	}
	if o.DontFragment {
		h.Flags |= layers.IPv4DontFragment
	}
	if o.MoreFragments {
		h.Flags |= layers.IPv4MoreFragments
	}
	return serialize(h, c.Inner, 10, o.Checksum)
}

func buildIPv6(c sim.LayerContext, o ipv6Options) ([]byte, error) {
	src, dst, err := o.resolve(c)
	if err != nil {
		return nil, err
	}
	if srh, ok := findSRH(c.InnerProtocol, c.Inner); ok && o.Dst == "" && int(srh.SegmentsLeft) < len(srh.Segments) {
		dst = srh.Segments[srh.SegmentsLeft]
	}
	length, err := lengthOf(o.Length, len(c.Inner))
	if err != nil {
		return nil, err
	}
	return serialize(&layers.IPv6{
		Version: 6, TrafficClass: o.trafficClass(), FlowLabel: o.FlowLabel, Length: length,
		NextHeader: layers.IPProtocol(o.Next.or(c.InnerProtocol, 6)), HopLimit: valueOr(o.TTL, defaultTTL),
		SrcIP: src.AsSlice(), DstIP: dst.AsSlice(),
	}, c.Inner, 0, nil)
}

func valueOr[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

func lengthOf(given *uint16, actual int) (uint16, error) {
	if actual > math.MaxUint16 {
		return 0, fmt.Errorf("%d bytes are more than its length field can hold", actual)
	}
	return valueOr(given, uint16(actual)), nil
}

// serialize puts a header before its payload, with the right checksum unless
// one is given.
func serialize(header gopacket.SerializableLayer, payload []byte, checksumAt int, checksum *uint16) ([]byte, error) {
	buf := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{ComputeChecksums: true}, header, gopacket.Payload(payload)); err != nil {
		return nil, err
	}
	if checksum != nil {
		binary.BigEndian.PutUint16(buf.Bytes()[checksumAt:], *checksum)
	}
	return buf.Bytes(), nil
}
