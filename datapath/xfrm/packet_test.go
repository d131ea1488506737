package xfrm

import (
	"net"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/internal/ipheader"
)

func TestMarkCongestedKeepsTheChecksumRight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, class := rapid.Uint16().Draw(t, "id"), rapid.Uint8().Draw(t, "class")
		build := func(class uint8) []byte {
			buffer := gopacket.NewSerializeBuffer()
			ip := &layers.IPv4{Version: 4, TOS: class, Id: id, SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 1, 1}}
			require.NoError(t, ip.SerializeTo(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}))
			return buffer.Bytes()
		}
		var got packet
		require.True(t, got.decode(build(class)))
		got.markCongested()
		if class&ipheader.ECNMask != 0 {
			class |= ipheader.ECNCongested
		}
		require.Equal(t, build(class), got.data)
	})
}

func TestWindowTakesEachRecentNumberOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w window
		seen, top := map[uint32]bool{0: true}, uint32(0)
		for _, seq := range rapid.SliceOf(rapid.Uint32Range(0, 100)).Draw(t, "arrivals") {
			want := !seen[seq] && seq+replayWindow > top
			require.Equal(t, want, w.fresh(seq), "number %d", seq)
			if want {
				w.record(seq)
				seen[seq], top = true, max(top, seq)
			}
		}
	})
}
