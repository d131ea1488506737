package wire_test

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
)

// An SRv6 packet with an option and a TLV, built and read back.
func Example() {
	packet, err := wire.Build(
		&layers.IPv6{SrcIP: net.ParseIP("2001:db8::1"), DstIP: net.ParseIP("2001:db8:ff01:2:e001::"), HopLimit: 64},
		&wire.Options{TLVs: []wire.TLV{{Type: wire.OptionTunnelLimit, Value: []byte{4}}}},
		&wire.SRH{Segments: []netip.Addr{netip.MustParseAddr("2001:db8:ff01:2:e001::")}, TLVs: []wire.TLV{{Type: 124, Value: []byte("blue")}}},
		&layers.IPv4{SrcIP: net.IP{10, 1, 0, 9}, DstIP: net.IP{10, 1, 0, 2}, TTL: 64},
		&layers.UDP{SrcPort: 40000, DstPort: 53},
		gopacket.Payload("hello"),
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, layer := range wire.Decode(packet) {
		fmt.Println(layer.LayerType(), len(layer.LayerContents()))
		if srh, ok := layer.(*wire.SRH); ok {
			fmt.Printf("  for %s, with %q\n", srh.Segments[0], srh.TLVs[0].Value)
		}
	}
	// Output:
	// IPv6 40
	// Options 8
	// SRH 32
	//   for 2001:db8:ff01:2:e001::, with "blue"
	// IPv4 20
	// UDP 8
	// Payload 5
}

// Only the low half of an extended sequence number is sent, so whoever opens the packet
// has to know the high half.
func ExampleESP() {
	key, err := wire.NewESPKey(bytes.Repeat([]byte{7}, 20))
	if err != nil {
		log.Fatal(err)
	}
	packet, err := wire.Build(
		&layers.IPv4{SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2}, TTL: 64},
		&wire.ESP{SPI: 3, Extended: true, SeqHigh: 1, Seq: 5, IV: 1<<32 + 5, Key: key},
		&layers.UDP{SrcPort: 40000, DstPort: 53},
		gopacket.Payload("hello"),
	)
	if err != nil {
		log.Fatal(err)
	}

	esp := wire.Decode(packet)[1].(*wire.ESP)
	_, err = esp.Open(key)
	fmt.Println(err)

	esp.Extended, esp.SeqHigh = true, 1
	payload, err := esp.Open(key)
	fmt.Println(esp.NextHeader, len(payload), err)
	// Output:
	// open ESP: authentication failed
	// UDP 13 <nil>
}
