package wire_test

import (
	"encoding/hex"
	"net"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/wire"
)

func ipv6To(dst string) *layers.IPv6 {
	return &layers.IPv6{SrcIP: net.ParseIP("a::9"), DstIP: net.ParseIP(dst), HopLimit: 9}
}

func build(t testing.TB, stack ...gopacket.SerializableLayer) []byte {
	packet, err := wire.Build(stack...)
	require.NoError(t, err)
	return packet
}

func TestBuildAnnouncesEachHeader(t *testing.T) {
	packet := build(t, ipv6To("a::1"), &wire.Options{HopByHop: true},
		&wire.Options{TLVs: []wire.TLV{{Type: wire.OptionTunnelLimit, Value: []byte{4}}}}, &wire.Fragment{Offset: 2, More: true, ID: 7})
	assert.Equal(t, "60000000"+"00180009", hex.EncodeToString(packet[:8]))
	// The second header is as Linux's ip6tnl sends it.
	assert.Equal(t, "3c00010400000000"+"2c00040104010100"+"3b00001100000007", hex.EncodeToString(packet[40:]))
}

func TestBuildFillsInGopacketsOwnExtensionHeaders(t *testing.T) {
	ip := ipv6To("a::1")
	ip.HopByHop = &layers.IPv6HopByHop{Options: []*layers.IPv6HopByHopOption{{OptionType: wire.OptionPadN, OptionData: make([]byte, 4)}}}
	destination := &layers.IPv6Destination{Options: []*layers.IPv6DestinationOption{{OptionType: wire.OptionPadN, OptionData: make([]byte, 4)}}}
	assert.Equal(t, build(t, ipv6To("a::1"), &wire.Options{HopByHop: true}, &wire.Options{}, &layers.UDP{}), build(t, ip, destination, &layers.UDP{}))
}

func TestBuildKeepsANextHeaderThatIsGiven(t *testing.T) {
	ip := ipv6To("a::1")
	ip.NextHeader = layers.IPProtocolTCP
	assert.EqualValues(t, layers.IPProtocolTCP, build(t, ip, &layers.UDP{})[6])
}

func TestBuildChangesNoLayer(t *testing.T) {
	ip, udp := ipv6To("a::1"), &layers.UDP{DstPort: 9}
	build(t, ip, udp)
	assert.Equal(t, ipv6To("a::1"), ip)
	assert.Equal(t, &layers.UDP{DstPort: 9}, udp)
}

func TestAChecksumCoversTheFinalSegment(t *testing.T) {
	direct := build(t, ipv6To("c::3"), &layers.UDP{DstPort: 9})
	routed := build(t, ipv6To("b::2"), &wire.SRH{Segments: segments("c::3", "b::2"), SegmentsLeft: 1}, &layers.UDP{DstPort: 9})
	assert.Equal(t, direct[40:], routed[len(routed)-8:])
}

func TestAUDPChecksumIsNeverZero(t *testing.T) {
	// A payload that is the checksum of two zero bytes brings the sum to zero.
	sum := build(t, ipv6To("a::1"), &layers.UDP{}, gopacket.Payload{0, 0})[46:48]
	assert.Equal(t, []byte{0xff, 0xff}, build(t, ipv6To("a::1"), &layers.UDP{}, gopacket.Payload(sum))[46:48])
}

func TestBuildNamesTheLayerThatFails(t *testing.T) {
	for want, stack := range map[string][]gopacket.SerializableLayer{
		"layer 1, UDP, needs an IP layer": {&layers.UDP{}},
		"layer 2, SRH: serialize SRH":     {ipv6To("a::1"), &wire.SRH{}},
		"offset 8192 is above":            {ipv6To("a::1"), &wire.Fragment{Offset: 8192}},
		"layer 1 is nil":                  {(*layers.IPv4)(nil)},
		"65568 bytes are more than":       {ipv6To("a::1"), &layers.UDP{}, make(gopacket.Payload, 65520)},
		"layer 2 is nil":                  {ipv6To("a::1"), nil},
	} {
		_, err := wire.Build(stack...)
		assert.ErrorContains(t, err, want)
	}
}

// Whatever the bytes, the layers' contents make up the packet.
func FuzzDecode(f *testing.F) {
	valid := build(f, ipv6To("a::1"), &wire.Options{HopByHop: true}, &wire.SRH{Segments: segments("a::1")}, &wire.Fragment{},
		&layers.IPv4{SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 0, 2}}, &layers.TCP{}, gopacket.Payload("data"))
	require.Len(f, wire.Decode(valid), 7)
	// gopacket's IPv6 layer panics at an option that has only its type.
	f.Add(build(f, ipv6To("a::1"), &wire.Options{HopByHop: true, Trailer: []byte{wire.OptionRouterAlert}}))
	for size := range len(valid) + 1 {
		f.Add(valid[:size])
		for _, value := range []byte{0, 0x4f, 0xff} {
			f.Add(slices.Concat(valid[:size], []byte{value}, valid[min(size+1, len(valid)):]))
		}
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		joined := []byte{}
		for _, layer := range wire.Decode(packet) {
			joined = append(joined, layer.LayerContents()...)
		}
		require.Equal(t, packet, joined)
	})
}
