package probe_test

import (
	"net/netip"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

// crafted is a packet from the internet, with TTL 9 and ECN 2.
func (w *world) crafted(to *cluster.Sandbox, protocol string, ipv6 bool) probe.Inject {
	src, dst := address(w.cluster.Internet(), ipv6), address(to, ipv6)
	number := map[string]layers.IPProtocol{probe.UDP: 17, probe.TCP: 6, probe.ICMP: 1}[protocol]
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	} = &layers.IPv4{Version: 4, TTL: 9, TOS: 2, Protocol: number, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}
	if ipv6 {
		if protocol == probe.ICMP {
			number = layers.IPProtocolICMPv6
		}
		ip = &layers.IPv6{Version: 6, HopLimit: 9, TrafficClass: 2, NextHeader: number, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}
	}
	stack := append([]gopacket.SerializableLayer{ip}, map[layers.IPProtocol][]gopacket.SerializableLayer{
		17: {&layers.UDP{SrcPort: 5000, DstPort: 80}},
		6:  {&layers.TCP{SrcPort: 5000, DstPort: 80, SYN: true}},
		1:  {&layers.ICMPv4{TypeCode: 8 << 8, Id: 5000}},
		58: {&layers.ICMPv6{TypeCode: 128 << 8}, &layers.ICMPv6Echo{Identifier: 5000}},
	}[number]...)
	if summed, ok := stack[1].(interface {
		SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
	}); ok {
		require.NoError(w, summed.SetNetworkLayerForChecksum(ip))
	}
	buffer := gopacket.NewSerializeBuffer()
	require.NoError(w, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		append(stack, make(gopacket.Payload, 200))...))
	return probe.Inject{
		At: to.Machine(), Packet: buffer.Bytes(), EtherType: cluster.EtherType(dst),
		Protocol: protocol, To: netip.AddrPortFrom(dst, 80), Payload: make([]byte, 200), Receivers: []cluster.Endpoint{to},
	}
}

func (w *world) inject(in probe.Inject) *kernel.Fate {
	w.Helper()
	fate, err := w.Inject(in)
	require.NoError(w, err, "%s", path(fate))
	return fate
}

func TestInject(t *testing.T) { checkInject(pooled(t)) }

func checkInject(w *world) {
	eachKind(func(protocol string, ipv6 bool, label string) {
		for _, to := range []*cluster.Sandbox{w.b, w.vmB} {
			in := w.crafted(to, protocol, ipv6)
			fate := w.inject(in)
			assert.Equal(w, "delivered to "+to.Place(), outcome(fate), label)
			assert.Equal(w, "node/n2 received, "+to.Place()+" received", path(fate), label)
			assert.Equal(w, in.Packet, fate.Path[0].Frame[14:], label)
			assert.Equal(w, netip.AddrPortFrom(address(w.cluster.Internet(), ipv6), 5000), fate.Src, label)
			assert.Equal(w, []uint8{8, 2}, []uint8{fate.TTL, fate.ECN}, label)

			in.Packet[len(in.Packet)-1]++
			assert.Regexp(w, "^kernel/[A-Z]+_CSUM at "+to.Place()+"$", outcome(w.inject(in)), label)
		}
	})
}

func TestInjectMalformed(t *testing.T) {
	w := pooled(t)
	for _, ipv6 := range []bool{false, true} {
		in := w.crafted(w.b, probe.UDP, ipv6)
		whole := in.Packet
		for _, length := range []int{0, 1, 19, 20, 39, 40, 47, 100} {
			in.Packet = whole[:length]
			assert.Regexp(t, "^kernel/[A-Z_]+ at node/n2$", outcome(w.inject(in)), "%d bytes", length)
		}
	}
	fate := w.inject(probe.Inject{At: w.Nodes[0], EtherType: 0x88b5, Packet: make([]byte, 50)})
	assert.Regexp(t, "^kernel/[A-Z_]+ at node/n1$", outcome(fate))
	require.NoError(t, w.Nodes[1].SetCut(true))
	assert.Equal(t, "link_cut at underlay", outcome(w.inject(w.crafted(w.b, probe.UDP, false))))
}

// New interfaces send multicast reports for a while, so the cluster is a fresh one.
func TestInjectWhatLooksLikeNoise(t *testing.T) {
	w := pooled(t)
	const neighborSolicitation, multicastReport = 135, 143
	for _, kind := range []byte{neighborSolicitation, multicastReport} {
		for range 200 {
			in := w.crafted(w.b, probe.ICMP, true)
			in.Packet[40] = kind
			require.Regexp(t, "^kernel/[A-Z]+_CSUM at "+w.b.Place()+"$", outcome(w.inject(in)))
		}
	}
}
