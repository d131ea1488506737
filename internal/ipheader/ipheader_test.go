package ipheader_test

import (
	"encoding/hex"
	"testing"

	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ipheader"
)

func TestDecodeNeedsOnlyTheFixedHeader(t *testing.T) {
	const v6Addresses = "fd000000000000000000000000000001" + "fd000000000000000000000000000002"
	var h ipheader.Header
	for _, c := range []struct {
		name, packet, dst, payload string
		ipv6                       bool
	}{
		{"cut short", "45030100" + "00000000" + "09110000" + "0a0000010a000002" + "abcd", "10.0.0.2", "abcd", false},
		{"padded", "45030015" + "00000000" + "09110000" + "0a0000010a000002" + "ab00", "10.0.0.2", "ab", false},
		{"bad header length", "41030016" + "00000000" + "09110000" + "0a0000010a000002" + "abcd", "10.0.0.2", "", false},
		{"hop-by-hop options", "60300000" + "000a0009" + v6Addresses + "1100010400000000" + "abcd", "fd00::2", "abcd", true},
		{"malformed options", "60300000" + "00080009" + v6Addresses + "1100000000000005", "fd00::2", "", true},
		{"a chain of headers", "60300000" + "00123c09" + v6Addresses + "2c00010400000000" + "1100000100000007" + "abcd", "fd00::2", "abcd", true},
		{"a later fragment", "60300000" + "000a2c09" + v6Addresses + "1100000800000007" + "abcd", "fd00::2", "", true},
		{"no length", "60300000" + "00001109" + v6Addresses + "abcd", "fd00::2", "abcd", true},
	} {
		packet, err := hex.DecodeString(c.packet)
		require.NoError(t, err)
		require.True(t, h.Decode(packet, c.ipv6), c.name)
		require.Equal(t, []any{uint8(3), uint8(9), c.dst, layers.IPProtocolUDP, c.payload},
			[]any{h.Class, h.TTL, h.Dst.String(), h.Protocol, hex.EncodeToString(h.Payload)}, c.name)
		require.False(t, h.Decode(packet[:19], c.ipv6), "%s: the previous packet shows through", c.name)
	}
}
