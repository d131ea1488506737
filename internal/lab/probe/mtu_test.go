package probe_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func (w *world) fullSize(ipv6 bool) probe.Send {
	s := between(w.a, w.b, probe.UDP, ipv6)
	s.Size, s.Reply, s.Often = probe.FullMTU, true, true
	return s
}

func packetSize(fate *kernel.Fate) int {
	const ethernetHeader = 14
	return len(fate.Path[0].Frame) - ethernetHeader
}

func (w *world) narrowLinkOfB(mtu int) {
	require.NoError(w, w.Nodes[1].Links().Put(kernel.LinkKey{Name: w.b.ID()}, withMTU(clustertest.PodLink(2, 1), mtu)))
}

func TestFullMTUIsTheSendersOwn(t *testing.T) {
	w := pooled(t)
	for _, ipv6 := range []bool{false, true, false} {
		fate := w.send(w.fullSize(ipv6))
		assert.Equal(t, "delivered to pod/n1-1", outcome(fate.Reply))
		assert.Equal(t, kernel.PodMTU, packetSize(fate))
		assert.Equal(t, kernel.PodMTU, packetSize(fate.Reply))
	}
	require.NoError(t, w.Nodes[0].Links().Put(kernel.LinkKey{Name: w.a.ID()}, withMTU(clustertest.PodLink(1, 1), 1300)))
	assert.Equal(t, 1300, packetSize(w.send(w.fullSize(true))))

	require.NoError(t, w.Nodes[0].Links().Delete(kernel.LinkKey{Name: w.a.ID()}))
	assert.Equal(t, "kernel/IP_OUTNOROUTES at pod/n1-1", outcome(w.send(w.fullSize(false))))
}

func TestFullMTULeavesItsSocketOpenToOtherPeers(t *testing.T) {
	w := pooled(t)
	s := w.fullSize(true)
	s.Often = true
	w.send(s)
	s.To, s.Receivers, s.Size = cluster.InternetIPv6, []cluster.Endpoint{w.cluster.Internet()}, 0
	assert.Equal(t, "delivered to pod/n1-1", outcome(w.send(s).Reply))
}

func TestFullMTUFollowsTooBigAndForgetsIt(t *testing.T) {
	w := pooled(t)
	w.narrowLinkOfB(1300)
	for ipv6, icmp := range map[bool]string{false: "3/4", true: "2/0"} {
		s := w.fullSize(ipv6)
		for range 2 {
			fate := w.send(s)
			assert.Equal(t, "delivered to pod/n2-1", outcome(fate))
			assert.Equal(t, 1300, packetSize(fate))
			assert.Equal(t, 1300, packetSize(fate.Reply))
		}
		s.Size = 1340
		assert.Equal(t, "kernel/PKT_TOO_BIG at node/n2, ICMP "+icmp, outcome(w.send(s)))
	}
}

// The kernel collects IPv6 routes every 30 s of real time, which may be in the middle of a probe.
func TestALearntMTUOutlivesRouteCollection(t *testing.T) {
	w := pooled(t)
	w.narrowLinkOfB(1300)
	for _, from := range []cluster.Endpoint{w.a, w.cluster.Internet()} {
		s := w.fullSize(true)
		s.From, s.Size = from, 1340
		require.Equal(t, "kernel/PKT_TOO_BIG at node/n2, ICMP 2/0", outcome(w.send(s)))
		require.NoError(t, from.Do(func() error { return os.WriteFile("/proc/sys/net/ipv6/route/flush", []byte("1"), 0) }))
		assert.Equal(t, "kernel/PKT_TOO_BIG at "+from.Place(), outcome(w.send(s)))
	}
}

func TestFullMTUIsLostWithItsError(t *testing.T) {
	w := pooled(t)
	w.narrowLinkOfB(1300)
	require.NoError(t, w.cluster.SetRoutes(w.Routes[2:]))
	for ipv6, icmp := range map[bool]string{false: "3/4", true: "2/0"} {
		assert.Equal(t, "kernel/PKT_TOO_BIG at node/n2, ICMP "+icmp, outcome(w.send(w.fullSize(ipv6))))
	}
}
