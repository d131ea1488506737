package probe_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func TestAReusedWireFindsItsNeighborsAnew(t *testing.T) {
	w := newWorld(t, cluster.Options{Reuse: true})
	m := w.Nodes[0]
	require.NoError(t, m.Reboot())
	m.ResolveNeighbors()
	learnt := func(ns kernel.Netns, index int) (n int) {
		all, err := ns.Netlink().NeighList(index, netlink.FAMILY_ALL)
		require.NoError(t, err)
		for _, entry := range all {
			if entry.State&(netlink.NUD_REACHABLE|netlink.NUD_STALE|netlink.NUD_DELAY) != 0 {
				n++
			}
		}
		return n
	}
	for round, kind := range []string{"veth", "veth", "tap", "tap"} {
		link := clustertest.PodLink(1, 7+round)
		link.Type = kind
		s := clustertest.AddPod(t, m, "web", link)
		iface, _ := m.Interface(s.ID())
		assert.Zero(t, learnt(s, 0)+learnt(m, iface.Index))
		for _, to := range []netip.Addr{cluster.InternetIP, cluster.InternetIPv6} {
			fate, err := w.Send(probe.Send{From: s, To: to, Reply: true, Receivers: []cluster.Endpoint{w.cluster.Internet()}})
			require.NoError(t, err)
			require.True(t, fate.Delivered && fate.Reply.Delivered, "%s %+v", kind, fate)
		}
		assert.NotZero(t, learnt(s, 0))
		require.NoError(t, m.Reboot())
	}
}
