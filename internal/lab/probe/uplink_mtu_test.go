package probe_test

import (
	"errors"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/tc"
	"github.com/netchurn/netchurn/kernel"
)

// sendPacketOf gives the outcome of an IPv4 datagram with that many bytes, headers included.
func (w *world) sendPacketOf(size int, from, to cluster.Endpoint) string {
	w.Helper()
	s := between(from, to, probe.UDP, false)
	s.Size = size - 28
	return outcome(w.send(s))
}

func TestAFrameLargerThanTheReceiversPortIsDropped(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.Nodes[1].SetUplinkMTU(1300))
	assert.Equal(t, "delivered to pod/n2-1", w.sendPacketOf(1300, w.a, w.b))
	assert.Equal(t, "link_mtu at underlay", w.sendPacketOf(1301, w.a, w.b))
	eachKind(func(protocol string, ipv6 bool, label string) {
		s := between(w.a, w.b, protocol, ipv6)
		if s.Size = 1340; protocol == probe.TCP {
			s.Size = 20000
		}
		assert.Equal(t, "link_mtu at underlay", outcome(w.send(s)), label)
	})
	assert.Equal(t, "link_mtu at underlay", outcome(w.send(w.fullSize(false))))

	buffer := gopacket.NewSerializeBuffer()
	ip := &layers.IPv4{Version: 4, TTL: 9, Protocol: 253, SrcIP: cluster.InternetIP.AsSlice(), DstIP: address(w.b, false).AsSlice()}
	require.NoError(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, make(gopacket.Payload, 1400)))
	assert.Equal(t, "link_mtu at underlay", outcome(w.inject(probe.Inject{At: w.Nodes[1], EtherType: unix.ETH_P_IP, Packet: buffer.Bytes()})))
}

func TestFullMTUShrinksToTheSendersUplink(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.Nodes[0].SetUplinkMTU(1300))
	assert.Equal(t, "kernel/PKT_TOO_BIG at node/n1", w.sendPacketOf(1301, w.Nodes[0], w.b))
	for _, ipv6 := range []bool{false, true} {
		fate := w.send(w.fullSize(ipv6))
		assert.Equal(t, "delivered to pod/n2-1", outcome(fate))
		assert.Equal(t, 1300, packetSize(fate))
		assert.Equal(t, "link_mtu at underlay", outcome(fate.Reply), "nobody tells the other end")
	}
}

func TestJumboFramesStopAtTheInternet(t *testing.T) {
	w := pooled(t)
	for _, m := range w.Nodes {
		require.NoError(t, m.SetUplinkMTU(9000))
	}
	assert.Equal(t, "delivered to node/n2", w.sendPacketOf(9000, w.Nodes[0], w.Nodes[1]))
	assert.Equal(t, "link_mtu at underlay", w.sendPacketOf(1501, w.Nodes[0], w.cluster.Internet()))
	for _, mtu := range []int{-1, 1279, 9001} {
		assert.ErrorContains(t, w.Nodes[0].SetUplinkMTU(mtu), "is outside 1280 to 9000")
	}
	require.NoError(t, w.Nodes[0].SetUplinkMTU(0))
	assert.Equal(t, kernel.UplinkMTU, w.Nodes[0].UplinkMTU())
}

// redirectToUplink has a program send all that the pod sends to the gateway, past the node's stack.
func (w *world) redirectToUplink(s *cluster.Sandbox) {
	m := s.Machine()
	link, _ := m.Interface(s.ID())
	uplink, _ := m.Interface(kernel.Uplink)
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, License: "Dual BSD/GPL", Instructions: asm.Instructions{
		asm.Mov.Imm(asm.R1, int32(uplink.Index)), asm.Mov.Imm(asm.R2, 0), asm.Mov.Imm(asm.R3, 0), asm.Mov.Imm(asm.R4, 0),
		asm.FnRedirectNeigh.Call(), asm.Return(),
	}})
	require.NoError(w, err)
	defer program.Close()
	require.NoError(w, m.Netlink().FilterAdd(tc.Filter(link.Index, netlink.HANDLE_MIN_INGRESS, 5, "redirect", program)))
}

func TestARedirectedFrameMustFitItsOwnUplink(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	require.NoError(t, w.Nodes[0].Links().Put(kernel.LinkKey{Name: w.a.ID()}, withMTU(clustertest.PodLink(1, 1), 4000)))
	require.NoError(t, errors.Join(w.Nodes[0].SetUplinkMTU(1300), w.Nodes[1].SetUplinkMTU(9000)))
	w.redirectToUplink(w.a)
	assert.Equal(t, "delivered to node/n2", w.sendPacketOf(1300, w.a, w.Nodes[1]))
	for _, size := range []int{1301, 1504, 1505, 4000} {
		assert.Equal(t, "link_mtu at underlay", w.sendPacketOf(size, w.a, w.Nodes[1]), size)
	}
	s := between(w.a, w.Nodes[1], probe.TCP, false)
	s.Size = 20000
	assert.Equal(t, "link_mtu at underlay", outcome(w.send(s)))
}

func TestAnUnsplitPacketIsJudgedByItsSegments(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	// With GRO on, the port joins the segments that the uplink has made.
	require.NoError(t, w.Nodes[0].AcceptXDPFrames())
	for mtu, want := range map[int]string{kernel.PodMTU: "delivered to pod/n2-1", kernel.PodMTU - 1: "link_mtu at underlay"} {
		require.NoError(t, w.Nodes[1].SetUplinkMTU(mtu))
		for _, ipv6 := range []bool{false, true} {
			s := between(w.a, w.b, probe.TCP, ipv6)
			s.Size = 8000
			assert.Equal(t, want, outcome(w.send(s)))
		}
	}
}

func TestUplinkMTULastsAsLongAsItsNode(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[1]
	require.NoError(t, m.SetUplinkMTU(1300))
	replace := func() (err error) { m, err = w.cluster.Replace(m); return err }
	for _, change := range []func() error{m.Flap, m.Reboot, replace} {
		require.NoError(t, change())
		assert.Equal(t, 1300, m.UplinkMTU())
		assert.Equal(t, "link_mtu at underlay", w.sendPacketOf(1301, w.a, m))
		assert.Equal(t, "kernel/PKT_TOO_BIG at node/n2", w.sendPacketOf(1301, m, w.a))
	}
	require.NoError(t, m.SetCut(true))
	require.NoError(t, m.SetUplinkMTU(1280))
	w.expect(w.a, m, "link_cut at underlay")

	w.rebuild()
	assert.Equal(t, "delivered to node/n2", w.sendPacketOf(1500, w.Nodes[0], w.Nodes[1]))
	assert.Equal(t, "delivered to node/n1", w.sendPacketOf(1500, w.Nodes[1], w.Nodes[0]))
}
