package bpftests

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// twoNodes adds node 2 to the standard node, with the pods that it knows of.
func twoNodes(tb testing.TB, c *packettest.Cluster) (a, b *node) {
	a, b = standardNode(tb, c), addNode(tb, c, 2)
	b.addClusterPod("far", 1)
	b.addTenantPod("red9", red, 9, "veth")
	b.learnClusterPod(1, 1)
	b.learnTenantPod(red, 1, 1)
	b.learnTenantPod(red, 1, 2)
	return a, b
}

func TestDeliveryToASocket(t *testing.T) {
	a, b := twoNodes(t, packettest.Start(t))
	c := a.cluster
	for name, path := range map[string][2]*cluster.Sandbox{
		"cluster, local":      {a.pods["web"], a.pods["db"]},
		"cluster, remote":     {a.pods["web"], b.pods["far"]},
		"tenant, veth to tap": {a.pods["red1"], a.pods["red2"]},
		"tenant, tap to veth": {a.pods["red2"], a.pods["red1"]},
		"tenant, remote veth": {a.pods["red2"], b.pods["red9"]},
		"tenant, remote tap":  {b.pods["red9"], a.pods["red2"]},
	} {
		t.Run(name, func(t *testing.T) {
			in := listen(t, path[1])
			four, six := path[1].Addrs()
			for _, f := range families {
				watch(t, c, func() error { return sendTo(t, path[0], pick(f, four, six).AsSlice(), f.String()) })
				assert.Equal(t, f.String(), string(in.await(t)))
			}
		})
	}
}

func dropReasons(events []cluster.Event) (reasons []string) {
	for _, event := range events {
		if event.Hop.Dropped != "" {
			reasons = append(reasons, event.Hop.Dropped)
		}
	}
	return reasons
}

// The datapath takes the decrypt mark as proof of decryption.
func TestAMarkDoesNotCrossTheWire(t *testing.T) {
	a, b := twoNodes(t, packettest.Start(t))
	c := a.cluster
	require.NoError(t, a.SetIPsec(true))
	fd := openSocket(t, b.machine, unix.AF_PACKET, unix.SOCK_RAW)
	require.NoError(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_MARK, int(datapath.DecryptMark(2))))

	from := b.iface(kernel.Uplink)
	for _, f := range families {
		frame := ethernet(a.iface(kernel.Uplink).MAC, from.MAC, f.etherType(), ip{src: f.pod(2, 1), dst: f.pod(1, 1)}.udp())
		events := watch(t, c, func() error { return unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: from.Index}) })
		assert.Equal(t, []string{"unencrypted"}, dropReasons(events))
	}
}

func TestCountersSurviveASecondPut(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	inner := ip{src: ipv4.host(9), dst: ipv4.host(1)}
	for _, packet := range [][]byte{inner.udpOfSize(100), inner.udpOfSize(50), inner.withTTL(1).udp()} {
		n.run(packetCase{at: fromUplink, in: red.tunnel(2, 1).around(packet)})
	}

	put(n, n.VRFs(), red.key(), datapath.VRF{Table: red.table, Tag: red.tag})
	assert.Equal(t, datapath.VRF{Table: red.table, Tag: red.tag, Packets: 2, Bytes: 150}, must(n.VRFs().Get(red.key())))

	put(n, n.VRFs(), red.key(), datapath.VRF{Table: red.table, Tag: blue.tag, Packets: 7})
	assert.Equal(t, datapath.VRF{Table: red.table, Tag: blue.tag}, must(n.VRFs().Get(red.key())), "another tenant")
}

func TestNothingIsReportedUnlessArmed(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	c := n.cluster
	watch(t, c, func() error { return nil })
	// A new link's multicast report may have passed while it was armed.
	before := len(must(c.Events()))
	in := listen(t, n.pods["db"])
	require.NoError(t, sendTo(t, n.pods["web"], ipv4.pod(1, 2).AsSlice(), "quiet"))
	assert.Equal(t, "quiet", string(in.await(t)))
	assert.Len(t, must(c.Events()), before)
}

func TestWatchLeavesOutMulticastReports(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	c := n.cluster
	fd, link := openSocket(t, n.machine, unix.AF_PACKET, unix.SOCK_RAW), n.iface("red1")
	arrivals := func(from netip.Addr) [][]byte {
		frame := ethernet(link.PeerMAC, link.MAC, ipv6.etherType(), ip{src: from, dst: netip.MustParseAddr("ff02::16")}.udp())
		send := func() error { return unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: link.Index}) }
		return receivedAt(watch(t, c, send), "pod/red1")
	}
	assert.Empty(t, arrivals(netip.IPv6Unspecified()))
	assert.Len(t, arrivals(ipv6.host(9)), 1, "multicast from an address that a test uses")
}
