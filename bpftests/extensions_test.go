package bpftests

import (
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/kernel"
)

var (
	_ = register(suite{name: "extension headers", cases: arriving(extensionHeaders)})
	_ = register(suite{name: "upper layer", cases: arriving(upperLayer)})
)

// The codes of ICMPv6 Parameter Problem.
const (
	badField      = 0
	badNextHeader = 1
	badOption     = 2
	badUpperLayer = 4
)

// problem is the case of a packet that is dropped, and answered with a pointer to one of its bytes.
func problem(name string, outer ip, packet []byte, reason string, code uint8, pointer uint16) packetCase {
	return packetCase{name: name, in: packet, dropped: reason, to: kernel.Uplink, out: outer.icmpError(4, code, pointer, packet)}
}

func option(kind uint8) *wire.Options {
	return &wire.Options{TLVs: []wire.TLV{{Type: wire.Pad1}, {Type: kind, Value: []byte{4}}}}
}

func extensionHeaders(_ family, outer, inner ip) []packetCase {
	with := func(headers ...gopacket.SerializableLayer) []byte {
		return outer.aroundHeaders(inner.udp(), headers...)
	}
	delivered := func(name string, packet []byte) packetCase {
		return packetCase{name: name, in: packet, to: "red1", out: inner.hop().udp()}
	}
	hopByHop, limit := &wire.Options{HopByHop: true}, option(wire.OptionTunnelLimit)
	srh := func(left uint8) *wire.SRH {
		return &wire.SRH{SegmentsLeft: left, Segments: []netip.Addr{outer.dst, outer.dst}}
	}
	many := func(count int) []byte { return with(slices.Repeat([]gopacket.SerializableLayer{limit}, count)...) }
	const routingTypeAt, optionAt, optionLengthAt = 42, 43, 44
	return []packetCase{
		delivered("an encapsulation limit", with(limit)),
		delivered("hop-by-hop options", with(hopByHop)),
		delivered("every header", with(hopByHop, limit, srh(0), &wire.Fragment{ID: 7}, limit)),
		delivered("many single pads", with(&wire.Options{TLVs: make([]wire.TLV, 1022)})),
		delivered("an unknown option that may be skipped", with(option(0x1e))),
		delivered("another routing type with no segments left", patch(with(srh(0)), routingTypeAt, 0)),
		delivered("eight headers", many(8)),
		{name: "nine headers", in: many(9), dropped: "unexpected_next_header"},

		{name: "an unknown option that asks for silence", in: with(option(0x5e)), dropped: "unknown_option"},
		problem("an unknown option that asks for an error", outer, with(option(0x9e)), "unknown_option", badOption, optionAt),
		problem("the same, unless multicast", outer, with(limit, option(0xde)), "unknown_option", badOption, optionAt+8),
		{name: "an option longer than its header", in: patch(with(limit), optionLengthAt, 4), dropped: "malformed_inner"},
		{name: "a header longer than the packet", in: patch(with(limit), 41, 200), dropped: "malformed_inner"},

		problem("hop-by-hop options that are not first", outer, with(limit, hopByHop), "unexpected_next_header", badNextHeader, 40),
		problem("segments left after options", outer, with(limit, srh(1)), "segments_left", badField, 51),
		problem("another routing type with segments left", outer, patch(with(srh(1)), routingTypeAt, 0), "unexpected_next_header", badField, routingTypeAt),
		{name: "a first fragment", in: with(&wire.Fragment{More: true}), dropped: "unexpected_next_header"},
		{name: "a last fragment", in: with(&wire.Fragment{Offset: 1}), dropped: "unexpected_next_header"},
	}
}

func upperLayer(_ family, outer, inner ip) []packetCase {
	icmp := func(kind uint8) *layers.ICMPv6 { return &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(kind, 0)} }
	body, early := make([]byte, 52), &wire.SRH{SegmentsLeft: 1, Segments: []netip.Addr{outer.dst, outer.dst}}
	const reason, srhLen = "unexpected_next_header", 40
	return []packetCase{
		problem("UDP", outer, outer.udp(), reason, badUpperLayer, 40),
		problem("an echo request", outer, outer.aroundHeaders(body, icmp(layers.ICMPv6TypeEchoRequest)), reason, badUpperLayer, 40),
		problem("Ethernet after an SRH", outer, patch(outer.aroundSRH(0, inner.udp()), 40, 143), reason, badUpperLayer, 40+srhLen),
		{name: "an ICMP error", in: outer.aroundHeaders(body, icmp(layers.ICMPv6TypeTimeExceeded)), dropped: reason},
		{name: "an ICMP error with segments left", in: outer.aroundHeaders(body, early, icmp(layers.ICMPv6TypeTimeExceeded)), dropped: "segments_left"},
		{name: "no next header", in: outer.carry(layers.IPProtocolNoNextHeader, body), dropped: reason},
		{name: "UDP that is cut short", in: outer.udp()[:50], dropped: reason},
	}
}
