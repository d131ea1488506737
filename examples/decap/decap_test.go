package decap

import (
	"net/netip"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/sim/packettest"
)

var (
	peer, redSID = netip.MustParseAddr("2001:db8:ff01:9::"), netip.MustParseAddr("2001:db8:ff01:1:e001::")
	client       = netip.MustParseAddr("fd00:1::9")
	red, blue    = netip.MustParseAddr("fd00:1::2"), netip.MustParseAddr("fd00:2::2")
)

func TestDecap(t *testing.T) {
	spec, err := loadDecap()
	if err != nil {
		t.Fatal(err)
	}
	node := packettest.Start(t).AddNode(t, "a")
	node.AddPod(t, "red", red)
	node.AddPod(t, "blue", blue)
	object := node.Load(t, packettest.Object{
		Spec:    spec,
		Attach:  map[packettest.Hook]string{packettest.UplinkIngress: "decap"},
		Reasons: packettest.Reasons{Counter: "drops"},
	})
	object.Put(t, "sids", redSID.As16(), red.AsSlice()[:8])

	outer, inner := packettest.IPv6(peer, redSID, 64), packettest.IPv6(client, red, 64)
	srh := &wire.SRH{Segments: []netip.Addr{redSID}}
	udp, data := &layers.UDP{SrcPort: 40000, DstPort: 53}, gopacket.Payload("hello")

	node.Inject(t, outer, srh, inner, udp, data).
		Delivered("pod/red").
		Received("pod/red", packettest.IPv6(client, red, 63), udp, data)

	node.Inject(t, packettest.IPv6(peer, redSID.Next(), 64), inner, udp, data).Dropped("bpf/decap/UNKNOWN_SID")
	node.Inject(t, outer, &wire.SRH{Segments: srh.Segments, SegmentsLeft: 1}, inner, udp, data).Dropped("bpf/decap/SEGMENTS_LEFT")
	node.Inject(t, outer, udp, data).Dropped("bpf/decap/NOT_IPV6")
	node.Inject(t, outer, packettest.IPv6(client, blue, 64), udp, data).Dropped("bpf/decap/WRONG_TENANT")

	// However a packet is damaged, the other tenant never sees it.
	node.Mutate(t, packettest.Mutations{Count: 5000}, func(r *packettest.Result) {
		if r.Fate.Place == "pod/blue" {
			t.Errorf("red's packet was %s", r)
		}
	}, outer, srh, inner, udp, data)
}
