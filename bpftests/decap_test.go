package bpftests

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
)

var (
	_ = register(suite{name: "decapsulation", cases: arriving(decapsulation)})
	_ = register(suite{name: "outer header", cases: arriving(outerHeader)})
	_ = register(suite{name: "inner header", cases: arriving(innerHeader)})
	_ = register(suite{name: "ECN", cases: arriving(ecn)})
	_ = register(suite{name: "SID layout", cases: arriving(sidLayout)})
)

// arriving makes cases for the uplink out of red's packet from host 9 to host 1.
func arriving(cases func(f family, outer, inner ip) []packetCase) func(family) []packetCase {
	return func(f family) []packetCase {
		all := cases(f, red.tunnel(2, 1), ip{src: f.host(9), dst: f.host(1)})
		for i := range all {
			all[i].at = fromUplink
		}
		return all
	}
}

func decapsulation(f family, outer, inner ip) []packetCase {
	plain, delivered, toTap := outer.around(inner.udp()), inner.hop().udp(), ip{src: inner.src, dst: f.host(2)}
	route := hostRoute(red.table, inner.dst)
	neighbor := kernel.NeighborKey{Link: "red1", IP: inner.dst}
	return []packetCase{
		{
			name: "to a veth", in: plain, to: "red1", out: delivered, detail: "decapsulated to link red1",
			rows: []kernel.RowRef{
				row(datapath.Locators, datapath.LocatorKey{Block: block, Node: 1}),
				row(datapath.Functions, datapath.FunctionKey{Block: block, Function: sid.EndDT46}),
				row(datapath.VRFs, red.key()), row(kernel.Routes, route), row(datapath.VRFLinks, kernel.LinkKey{Name: "red1"}),
			},
		},
		{name: "to a tap", in: outer.around(toTap.udp()), to: "red2", out: toTap.hop().udp()},
		{name: "the same address in another tenant", in: blue.tunnel(2, 1).around(inner.udp()), to: "blue1", out: delivered},
		{name: "with IPsec on", ipsec: true, in: plain, to: "red1", out: delivered},
		{name: "as big as fits", in: outer.around(inner.udpOfSize(kernel.PodMTU)), to: "red1", out: inner.hop().udpOfSize(kernel.PodMTU)},
		{name: "too big", in: outer.around(inner.udpOfSize(kernel.PodMTU + 1)), dropped: "too_big"},
		{
			name: "too big for the route", in: outer.around(inner.udpOfSize(1301)), dropped: "too_big",
			setup: func(n *node) { put(n, n.machine.Routes(), route, kernel.Route{Link: "red1", MTU: 1300}) },
		},
		{name: "only another tenant has the address", in: blue.tunnel(2, 1).around(toTap.udp()), dropped: "no_route"},
		{name: "to a cluster pod", in: outer.around(ip{src: inner.src, dst: f.pod(1, 1)}.udp()), dropped: "no_route"},
		{name: "to a remote pod", in: outer.around(ip{src: inner.dst, dst: inner.src}.udp()), dropped: "no_route"},
		{
			name: "no neighbour", in: plain, dropped: "no_route", rows: []kernel.RowRef{row(kernel.Neighbors, neighbor)},
			setup: func(n *node) { remove(n, n.machine.Neighbors(), neighbor) },
		},
		{
			name: "a route into another tenant", in: plain, dropped: "no_route",
			setup: func(n *node) { put(n, n.machine.Routes(), route, kernel.Route{Link: "blue1"}) },
		},
	}
}

func outerHeader(_ family, outer, inner ip) []packetCase {
	packet, delivered := inner.udp(), inner.hop().udp()
	to := func(dst string) []byte { return ip{src: outer.src, dst: netip.MustParseAddr(dst)}.around(packet) }
	from := func(src string) []byte { return ip{src: netip.MustParseAddr(src), dst: outer.dst}.around(packet) }
	const srhLengthAt, segmentsLeftAt = 41, 43
	early, bigAndEarly := outer.aroundSRH(1, packet), outer.aroundSRH(1, inner.udpOfSize(1399))
	return []packetCase{
		{name: "another node's locator", in: red.tunnel(2, 3).around(packet)},
		{name: "another block", in: to("2001:db8:ff02:1:e001::")},
		{name: "no locator row", in: outer.around(packet), setup: func(n *node) { remove(n, n.Locators(), n.locator()) }},
		{name: "unknown function", in: to("2001:db8:ff01:1:d001::"), dropped: "unknown_function"},
		{
			name: "no function row", in: outer.around(packet), dropped: "unknown_function",
			setup: func(n *node) { remove(n, n.Functions(), datapath.FunctionKey{Block: block, Function: sid.EndDT46}) },
		},
		{name: "unknown argument", in: to("2001:db8:ff01:1:e063::"), dropped: "unknown_argument"},
		{name: "argument 0", in: to("2001:db8:ff01:1:e000::"), dropped: "unknown_argument"},
		{name: "bits after the argument", in: to("2001:db8:ff01:1:e001::1"), dropped: "unknown_argument"},

		{name: "another tenant's tag", in: from(blue.source(2).String()), dropped: "wrong_tenant"},
		{name: "the tag's top bit differs", in: from("2001:db8:ff01:2:0:21a2:a3a4:a5a6"), dropped: "wrong_tenant"},
		{name: "no tag", in: from("2001:db8:ff01:2::"), to: "red1", out: delivered},
		{name: "a source outside the block", in: from("2001:db8:ff00:2::5"), to: "red1", out: delivered},

		{name: "no segments left", in: outer.aroundSRH(0, packet), to: "red1", out: delivered},
		{name: "segments left", in: early, dropped: "segments_left", to: kernel.Uplink, out: outer.icmpError(4, 0, segmentsLeftAt, early)},
		{
			name: "segments left, and too long to quote", in: bigAndEarly, dropped: "segments_left",
			to: kernel.Uplink, out: outer.icmpError(4, 0, segmentsLeftAt, bigAndEarly),
		},
		{name: "segments left, from a group", in: patch(early, 8, 0xff), dropped: "segments_left"},
		{name: "an SRH longer than the packet", in: patch(outer.aroundSRH(0, packet), srhLengthAt, 200), dropped: "malformed_inner"},
	}
}

func innerHeader(f family, outer, inner ip) []packetCase {
	packet := inner.udp()
	const payloadLengthAt = 4
	cases := []packetCase{
		{name: "nothing", in: outer.carry(f.protocol(), nil), dropped: "malformed_inner"},
		{name: "short header", in: outer.around(packet[:f.headerLen()-1]), dropped: "malformed_inner"},
		{name: "short payload", in: outer.around(packet[:len(packet)-1]), dropped: "malformed_inner"},
		{name: "longer than the outer says", in: patch(outer.around(packet), payloadLengthAt, 0, byte(len(packet)-1)), dropped: "malformed_inner"},
		{name: "the other version", in: outer.carry(f.other().protocol(), packet), dropped: "malformed_inner"},
		{name: "TTL 1", in: outer.around(inner.withTTL(1).udp()), dropped: "ttl_exceeded"},
		{name: "TTL 2", in: outer.around(inner.withTTL(2).udp()), to: "red1", out: inner.withTTL(1).udp()},
	}
	if f == ipv4 {
		cases = append(cases, packetCase{name: "header length 16", in: outer.around(patch(packet, 0, 0x44)), dropped: "malformed_inner"})
	}
	return cases
}

// ecn is figure 4 of RFC 6040. The DSCP must come through unchanged.
func ecn(_ family, outer, inner ip) (cases []packetCase) {
	const drop, dscp = 0xFF, 0xB8
	order := []uint8{notECT, ect0, ect1, ce}
	for i, results := range [][4]uint8{
		{notECT, notECT, notECT, drop},
		{ect0, ect0, ect1, ce},
		{ect1, ect1, ect1, ce},
		{ce, ce, ce, ce},
	} {
		for j, want := range results {
			pc := packetCase{
				name: fmt.Sprintf("inner %02b in outer %02b", order[i], order[j]),
				in:   outer.withTOS(order[j]).around(inner.withTOS(dscp | order[i]).udp()),
			}
			if want == drop {
				pc.dropped = "ecn_violation"
			} else {
				pc.to, pc.out = "red1", inner.withTOS(dscp|want).hop().udp()
			}
			cases = append(cases, pc)
		}
	}
	return cases
}

// sidLayout holds the program to package sid, with each bit of each field in turn.
func sidLayout(_ family, _, inner ip) (cases []packetCase) {
	type fields struct {
		node, argument int
		tag            uint64
	}
	all := []fields{{7, 42, 1}, {sid.MaxNode, sid.MaxArgument, sid.MaxTag}}
	for bit := range 16 {
		all = append(all, fields{1 << bit, 1 << (bit % 12), 7 << (3 * bit)})
	}
	other := netip.MustParsePrefix("fd12:3456:789a::/48")
	for _, s := range all {
		outer := ip{src: must(sid.Source(other, 2, s.tag)), dst: must(sid.New(other, s.node, s.argument))}
		cases = append(cases, packetCase{
			name: outer.dst.String(), in: outer.around(inner.udp()), to: "red1",
			setup: func(n *node) {
				put(n, n.Locators(), datapath.LocatorKey{Block: other, Node: uint16(s.node)}, datapath.Locator{})
				put(n, n.Functions(), datapath.FunctionKey{Block: other, Function: sid.EndDT46}, datapath.Function{})
				put(n, n.VRFs(), datapath.VRFKey{Block: other, Argument: uint16(s.argument)}, datapath.VRF{Table: red.table, Tag: s.tag})
				put(n, n.VRFLinks(), kernel.LinkKey{Name: "red1"}, datapath.VRFLink{Table: red.table, Tag: s.tag, Source: outer.src})
			},
		})
	}
	return cases
}
