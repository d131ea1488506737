package wire_test

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/wire"
)

func segments(texts ...string) (addrs []netip.Addr) {
	for _, text := range texts {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs
}

func serializeSRH(s *wire.SRH, pad bool) ([]byte, error) {
	buffer := gopacket.NewSerializeBuffer()
	err := s.SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: pad})
	return buffer.Bytes(), err
}

func capturedSRH(t *testing.T, path string) wire.SRH {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	require.NoError(t, err)
	frame, _, err := reader.ReadPacketData()
	require.NoError(t, err)

	var ip layers.IPv6
	var srh wire.SRH
	require.NoError(t, ip.DecodeFromBytes(frame[14:], gopacket.NilDecodeFeedback))
	require.True(t, srh.CanDecode().Contains(ip.NextLayerType()))
	require.NoError(t, srh.DecodeFromBytes(ip.Payload, gopacket.NilDecodeFeedback))
	return srh
}

// The captures are from tcpdump's tests, and the values are those it prints.
func TestSRHCaptures(t *testing.T) {
	dir := os.Getenv("NETCHURN_VECTORS")
	if dir == "" {
		t.Skip("NETCHURN_VECTORS does not name the folder of test vectors")
	}
	const ethernet = 143
	hmac := slices.Concat([]byte{0x80, 0, 0x54, 0x12, 0xab, 0x30}, make([]byte, 8), []byte{0xaa, 0xaa})
	for name, want := range map[string]wire.SRH{
		"ext-header":    {NextHeader: layers.IPProtocolIPv6, SegmentsLeft: 1, Segments: segments("a:b:c:3::d6", "a:b:c:2::f1:0")},
		"insert-cksum":  {NextHeader: layers.IPProtocolUDP, SegmentsLeft: 2, Segments: segments("b2::2", "3::d6", "2::f1:0")},
		"ipproto-ether": {NextHeader: ethernet, Segments: segments("c::2")},
		"tlv-pad1-padn-5": {
			NextHeader: layers.IPProtocolNoNextHeader, Segments: segments("cafe:1::2"),
			TLVs: []wire.TLV{{Type: wire.Pad1}, {Type: wire.SRHPadN, Value: make([]byte, 5)}},
		},
		"tlv-hmac": {
			NextHeader: layers.IPProtocolNoNextHeader, Segments: segments("cafe:1::2"),
			TLVs: []wire.TLV{{Type: wire.SRHHMAC, Value: hmac}}, Trailer: bytes.Repeat([]byte{0xaa}, 6),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := capturedSRH(t, filepath.Join(dir, "srv6", "ipv6-srh-"+name+".pcap"))
			built, err := serializeSRH(&want, false)
			require.NoError(t, err)
			assert.Equal(t, got.Contents, built)
			got.BaseLayer = layers.BaseLayer{}
			assert.Equal(t, want, got)
		})
	}
}

func TestSRHLeadsToTheNextLayer(t *testing.T) {
	buffer := gopacket.NewSerializeBuffer()
	require.NoError(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true},
		&wire.SRH{NextHeader: layers.IPProtocolUDP, Segments: segments("a::1")}, &layers.UDP{DstPort: 9}, gopacket.Payload("hello")))

	packet := gopacket.NewPacket(buffer.Bytes(), wire.LayerTypeSRH, gopacket.Default)
	require.Nil(t, packet.ErrorLayer())
	assert.Equal(t, "hello", string(packet.TransportLayer().LayerPayload()))
}

func TestSRHIsPadded(t *testing.T) {
	for size := range 8 {
		in := wire.SRH{Segments: segments("a::1"), TLVs: []wire.TLV{{Type: 124, Value: make([]byte, size)}}}
		data, err := serializeSRH(&in, true)
		require.NoError(t, err)
		var out wire.SRH
		require.NoError(t, out.DecodeFromBytes(data, gopacket.NilDecodeFeedback))
		assert.Equal(t, in.TLVs[0], out.TLVs[0])
		assert.Empty(t, out.Trailer)
		assert.Empty(t, out.Payload)
	}
}

func TestSRHThatCannotBeBuilt(t *testing.T) {
	one := segments("a::1")
	for cause, s := range map[string]wire.SRH{
		"got 0 segments":        {},
		"got 128 segments":      {Segments: slices.Repeat(one, 128)},
		"not an IPv6 address":   {Segments: segments("10.0.0.1")},
		"has 26 bytes":          {Segments: one, TLVs: []wire.TLV{{Type: wire.SRHPadN}}},
		"cannot hold 256 bytes": {Segments: one, TLVs: []wire.TLV{{Type: wire.SRHHMAC, Value: make([]byte, 256)}}},
	} {
		_, err := serializeSRH(&s, false)
		assert.ErrorContains(t, err, cause)
	}
}

// Whatever decodes must serialize to the same bytes.
func FuzzSRH(f *testing.F) {
	valid, err := serializeSRH(&wire.SRH{
		SegmentsLeft: 1, Flags: 2, Tag: 3, Segments: segments("a::1", "b::2"), TLVs: []wire.TLV{{Type: wire.SRHHMAC, Value: []byte{1}}},
	}, true)
	require.NoError(f, err)
	for size := range len(valid) + 1 {
		f.Add(valid[:size])
		f.Add(slices.Concat(valid[:size], []byte{0xff}, valid[min(size+1, len(valid)):]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s wire.SRH
		if s.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return
		}
		again, err := serializeSRH(&s, false)
		require.NoError(t, err)
		require.Equal(t, data, slices.Concat(again, s.Payload))
	})
}
