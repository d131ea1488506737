package bpftests

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// everyKind returns valid packets of many protocols between two addresses.
func everyKind(f family, h ip) [][]byte {
	echo, tcp := conversations()[2], conversations()[1]
	h.without = layers.IPv4DontFragment
	packets := [][]byte{
		h.udp(), h.esp(), tcp.sent(h, srcPort), echo.sent(h, srcPort), echo.back(h, srcPort), h.around(h.udp()),
		h.transport(layers.IPProtocolTCP, &layers.TCP{SrcPort: srcPort, DstPort: dstPort, SYN: true}, nil),
		ip{src: h.dst, dst: h.src}.icmpError(pick[uint8](f, 3, 1), 0, 0, ip{src: h.dst, dst: h.src}.udp()),
	}
	packets = append(packets, h.around(packets[len(packets)-1]))
	if f == ipv4 {
		first, withOptions := serializable(h.udp()), serializable(h.udp())
		first[0].(*layers.IPv4).Flags = layers.IPv4MoreFragments
		withOptions[0].(*layers.IPv4).Options = []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}}
		query := h.carry(layers.IPProtocolIGMP, []byte{0x11, 0, 0xee, 0xff, 0, 0, 0, 0})
		return append(packets, serialize(first...), serialize(withOptions...), query)
	}
	udp := &layers.UDP{SrcPort: srcPort, DstPort: dstPort}
	solicitation := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(layers.ICMPv6TypeNeighborSolicitation, 0)}
	return append(packets,
		h.aroundHeaders(make([]byte, 8), &wire.Fragment{More: true}, udp),
		h.aroundHeaders(nil, &wire.Options{HopByHop: true}, option(wire.OptionTunnelLimit), udp),
		h.aroundHeaders(nil, &wire.SRH{Segments: []netip.Addr{h.dst}}, udp),
		h.withTTL(255).aroundHeaders(slices.Concat(make([]byte, 4), h.dst.AsSlice()), solicitation))
}

// checkFates relies on the kit, which ends the test at a packet with no fate or with two.
func checkFates(t *testing.T, from sender, count int, ends func(family) (src netip.Addr, dsts []netip.Addr)) {
	var delivered, dropped, kept int
	for _, f := range families {
		var valid [][]byte
		src, dsts := ends(f)
		for _, dst := range dsts {
			valid = append(valid, everyKind(f, ip{src: src, dst: dst})...)
		}
		mutateAll(t, from, count/len(families), valid, func(r *packettest.Result) {
			switch {
			case r.Fate.Delivered:
				delivered++
			case r.Fate.Kept:
				kept++
			default:
				dropped++
			}
			// A node is not seen to receive from its own pod, so the path may end one place short.
			if last := r.Fate.Path[len(r.Fate.Path)-1]; last.Point == kernel.Received {
				assert.Equal(t, last.Place, r.Fate.Place, "the packet ends where it was last seen")
			}
			assert.Equal(t, r.Fate.Delivered, r.Fate.Reason == "")
		})
	}
	t.Logf("%d delivered, %d dropped, %d kept", delivered, dropped, kept)
	assert.NotContains(t, []int{delivered, dropped, kept}, 0, "the mutations are too tame")
}

func testEveryPacketHasOneFate(t *testing.T, count int) {
	arriving := func(f family) (netip.Addr, []netip.Addr) {
		return f.remote(), []netip.Addr{f.pod(1, 1), f.node(1), f.pod(2, 1), f.remote().Next()}
	}
	leaving := func(f family) (netip.Addr, []netip.Addr) {
		return f.pod(1, 1), []netip.Addr{f.pod(1, 2), f.node(1), f.pod(2, 1), f.remote()}
	}
	c := packettest.Start(t)
	t.Run("with the datapath", func(t *testing.T) {
		a, _ := twoNodes(t, c)
		checkFates(t, a.kit, count, arriving)
		checkFates(t, a.kitPods["web"], count, leaving)
	})
	c.Reset(t)
	t.Run("without", func(t *testing.T) {
		a, b := c.AddNode(t, "a"), c.AddNode(t, "b")
		web := a.AddPod(t, "web", ipv4.pod(1, 1), ipv6.pod(1, 1))
		a.AddPod(t, "db", ipv4.pod(1, 2), ipv6.pod(1, 2))
		b.AddPod(t, "far", ipv4.pod(2, 1), ipv6.pod(2, 1))
		checkFates(t, a, count, arriving)
		checkFates(t, web, count, leaving)
	})
}

func TestEveryMutatedPacketHasOneFate(t *testing.T) { testEveryPacketHasOneFate(t, mutants) }
