package probe_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func TestNodesAsNextHops(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.cluster.SetRoutes(w.Routes[:2]))
	peer := w.Nodes[1].Addresses()
	require.NoError(t, w.Nodes[0].Routes().Put(kernel.RouteKey{To: w.Routes[3].To}, kernel.Route{Link: kernel.Uplink, Via: peer.IPv6}))
	for _, via := range []netip.Addr{peer.IP, peer.RouterIP, peer.IPv6} {
		require.NoError(t, w.Nodes[0].Routes().Put(kernel.RouteKey{To: w.Routes[2].To}, kernel.Route{Link: kernel.Uplink, Via: via}))
		w.expect(w.a, w.b, "delivered to pod/n2-1")
	}
	require.NoError(t, w.Nodes[0].SetAddresses(cluster.NumberedAddresses(7)))
	w.expect(w.a, w.b, "delivered to pod/n2-1")
	require.NoError(t, w.Nodes[1].SetAddresses(cluster.NumberedAddresses(8)))
	w.expect(w.a, w.b, "no_route at underlay")
}

func TestNewestClaimWins(t *testing.T) {
	w := pooled(t)
	old := w.Nodes[1]
	newer, err := w.cluster.AddMachine("newer", old.Addresses())
	require.NoError(t, err)
	w.expect(w.a, newer, "delivered to node/newer")
	require.NoError(t, w.cluster.RemoveMachine(newer))
	w.expect(w.a, old, "delivered to node/n2")
	s := between(w.a, old, probe.UDP, false)
	require.NoError(t, w.cluster.RemoveMachine(old))
	s.Receivers = nil
	assert.Equal(t, "no_route at underlay", outcome(w.send(s)))
}

func TestPortRanges(t *testing.T) {
	w := pooled(t)
	shared := kernel.Link{IP: netip.MustParseAddr("203.0.113.1"), IPv6: netip.MustParseAddr("2001:db8:5::1")}
	low, high := clustertest.AddPod(t, w.Nodes[0], "low", shared), clustertest.AddPod(t, w.Nodes[1], "high", shared)
	var routes []kernel.UnderlayRoute
	for _, addr := range []netip.Addr{shared.IP, shared.IPv6} {
		routes = append(routes,
			kernel.UnderlayRoute{To: host(addr), Node: "absent", FirstPort: 1001, LastPort: 2002},
			kernel.UnderlayRoute{To: host(addr), Node: "n1", FirstPort: 1001, LastPort: 2002},
			kernel.UnderlayRoute{To: host(addr), Node: "n2", FirstPort: 1001, LastPort: 2002},
			kernel.UnderlayRoute{To: host(addr), Node: "n2", FirstPort: 2003, LastPort: 65535})
	}
	require.NoError(t, w.cluster.SetRoutes(routes))
	eachKind(func(protocol string, ipv6 bool, label string) {
		for port, want := range map[uint16]string{
			1000: "no_route at underlay", 1001: "delivered to pod/low", 2002: "delivered to pod/low",
			2003: "delivered to pod/high", 65535: "delivered to pod/high",
		} {
			s := between(w.cluster.Internet(), low, protocol, ipv6)
			s.Receivers = []cluster.Endpoint{low, high}
			if s.Port = port; protocol == probe.ICMP {
				s.Port, s.SrcPort = 80, port
			}
			assert.Equal(t, want, outcome(w.send(s)), "%s, port %d", label, port)
		}
	})

	deaf, err := w.cluster.AddMachine("n3", cluster.NumberedAddresses(3))
	require.NoError(t, err)
	w.send(probe.Send{From: high, To: deaf.Addresses().IP, SrcPort: 3000})
	events := w.ipv4Events()
	last := events[len(events)-1].Hop
	assert.Equal(t, "pod/high received", last.Place+" "+last.Point, "an ICMP error goes by the port that it quotes")
}

func TestRoutesFollowARenamedMachine(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[1]
	assert.EqualError(t, m.Rename("n1"), "rename node/n2 to n1: there is a machine of that name already")
	require.NoError(t, m.Rename("other"))
	assert.Equal(t, "other", m.Name())
	w.expect(w.a, m, "delivered to node/other")
	w.expect(w.a, w.b, "no_route at underlay")

	w.Routes[2].Node, w.Routes[3].Node = "other", "other"
	require.NoError(t, w.cluster.SetRoutes(w.Routes))
	w.expect(w.a, w.b, "delivered to pod/n2-1")
	w.expect(w.a, w.addNode("n2", 3), "delivered to node/n2")
}
