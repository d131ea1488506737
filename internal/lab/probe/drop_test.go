package probe_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

func (w *world) expect(from, to cluster.Endpoint, want string) {
	w.Helper()
	eachKind(func(protocol string, ipv6 bool, label string) {
		assert.Equal(w, want, outcome(w.send(between(from, to, protocol, ipv6))), label)
	})
}

func TestCutLink(t *testing.T) {
	w := pooled(t)
	for _, node := range w.Nodes {
		require.NoError(t, node.SetCut(true))
		w.expect(w.a, w.b, "link_cut at underlay")
		require.NoError(t, node.SetCut(false))
		w.expect(w.a, w.b, "delivered to pod/n2-1")
	}
	require.NoError(t, w.Nodes[0].SetCut(true))
	require.NoError(t, w.Nodes[0].Reboot())
	w.expect(w.b, w.Nodes[0], "link_cut at underlay")
}

func TestNoRoute(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.cluster.SetRoutes(nil))
	w.expect(w.a, w.b, "no_route at underlay")

	to := address(w.b, false)
	require.NoError(t, w.Nodes[0].Routes().Put(kernel.RouteKey{To: host(to)}, kernel.Route{Link: kernel.Uplink, Via: netip.MustParseAddr("198.18.0.99")}))
	assert.Equal(t, "no_route at underlay", outcome(w.send(probe.Send{From: w.a, To: to})), "nobody has the next hop")
}

func TestLostAnswer(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.cluster.SetRoutes(w.Routes[2:]))
	eachKind(func(protocol string, ipv6 bool, label string) {
		s := between(w.a, w.b, protocol, ipv6)
		if protocol == probe.TCP {
			fate := w.send(s)
			assert.Equal(t, "no_route at underlay", outcome(fate), label)
			assert.Contains(t, path(fate), "pod/n2-1 received, pod/n2-1 sent, node/n2 sent, underlay switch")
			return
		}
		assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(s)), label)
		s.Reply = true
		assert.Equal(t, "no_route at underlay", outcome(w.send(s).Reply), label)
	})
	require.NoError(t, w.cluster.SetRoutes(w.Routes))
	w.expect(w.a, w.b, "delivered to pod/n2-1")
}

func TestANodeDoesNotListen(t *testing.T) {
	w := pooled(t)
	to := w.Nodes[1]
	for ipv6, icmp := range map[bool]string{false: ", ICMP 3/3", true: ", ICMP 1/4"} {
		fate := w.send(probe.Send{From: w.a, To: address(to, ipv6)})
		assert.Equal(t, "kernel/NO_SOCKET at node/n2"+icmp, outcome(fate))
		assert.Equal(t, "pod/n1-1 sent, node/n1 sent, node/n2 received", path(fate))
		assert.Equal(t, "kernel/NO_SOCKET at node/n2", outcome(w.send(probe.Send{From: w.a, To: address(to, ipv6), Protocol: probe.TCP})))
	}
	require.NoError(t, w.cluster.SetRoutes(w.Routes[2:]))
	assert.Equal(t, "kernel/NO_SOCKET at node/n2, ICMP 3/3", outcome(w.send(probe.Send{From: w.a, To: address(to, false)})),
		"the loss of the error is no second fate")
}

func TestSenderWithoutLink(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.Nodes[0].Links().Delete(kernel.LinkKey{Name: w.a.ID()}))
	w.expect(w.a, w.b, "kernel/IP_OUTNOROUTES at pod/n1-1")
}

func TestSenderWithARouteThatRefuses(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	for _, kind := range []int{unix.RTN_BLACKHOLE, unix.RTN_PROHIBIT} {
		for _, ipv6 := range []bool{false, true} {
			require.NoError(t, w.a.Netlink().RouteReplace(&netlink.Route{Dst: netlink.NewIPNet(address(w.b, ipv6).AsSlice()), Type: kind}))
		}
		w.expect(w.a, w.b, "kernel/IP_OUTNOROUTES at pod/n1-1")
	}
}

func TestTTLRunsOutEveryTime(t *testing.T) {
	w := pooled(t)
	nobody := clustertest.PodLink(2, 99)
	for range 20 {
		assert.Equal(t, "kernel/IP_INHDR at node/n2, ICMP 11/0", outcome(w.send(probe.Send{From: w.a, To: nobody.IP})))
		assert.Equal(t, "kernel/IP_INHDR at node/n2, ICMP 3/0", outcome(w.send(probe.Send{From: w.a, To: nobody.IPv6})))
	}
}

func TestResetForgetsPathMTU(t *testing.T) {
	w := pooled(t)
	for range 2 {
		for ipv6, icmp := range map[bool]string{false: "3/4", true: "2/0"} {
			require.NoError(t, w.Nodes[1].Routes().Put(kernel.RouteKey{To: host(address(w.b, ipv6))}, kernel.Route{Link: w.b.ID(), MTU: 1300}))
			require.NoError(t, w.Nodes[1].Links().Put(kernel.LinkKey{Name: w.b.ID()}, withMTU(clustertest.PodLink(2, 1), 1300)))
			for _, from := range []cluster.Endpoint{w.a, w.Nodes[0], w.cluster.Internet()} {
				s := between(from, w.b, probe.UDP, ipv6)
				s.Size = 1340
				assert.Equal(t, "kernel/PKT_TOO_BIG at node/n2, ICMP "+icmp, outcome(w.send(s)), from.Place())
				assert.Equal(t, "kernel/PKT_TOO_BIG at "+from.Place(), outcome(w.send(s)))
			}
		}
		w.rebuild()
	}
}

func withMTU(link kernel.Link, mtu int) kernel.Link {
	link.MTU = mtu
	return link
}

// story is a run that leaves behind all it can.
func (w *world) story() (fates []*kernel.Fate) {
	record := func(from, to cluster.Endpoint, flow string) {
		eachKind(func(protocol string, ipv6 bool, label string) {
			s := between(from, to, protocol, ipv6)
			if flow != "" {
				s.Flow, s.SrcPort = flow+label, 6000
			}
			fate := w.send(s)
			for i := range fate.Path {
				fate.Path[i].Frame = nil
			}
			fates = append(fates, fate)
		})
	}
	record(w.a, w.vmB, "kept")
	require.NoError(w, w.Nodes[1].RemoveSandbox(w.b))
	idle, err := w.Nodes[1].AddSandbox("idle.1", "idle")
	require.NoError(w, err)
	record(idle, w.a, "")
	link := withMTU(clustertest.PodLink(2, 7), 1300)
	record(w.a, clustertest.AddPod(w, w.Nodes[1], "late", link), "")
	require.NoError(w, w.Nodes[0].SetAddresses(cluster.NumberedAddresses(9)))
	record(w.vmB, w.Nodes[0], "")
	require.NoError(w, w.Nodes[0].SetCut(true))
	record(w.a, w.vmB, "kept")
	return fates
}

func TestReusedIsAsFresh(t *testing.T) {
	want := newWorld(t, cluster.Options{}).story()
	w := pooled(t)
	for range 3 {
		assert.Equal(t, want, w.story())
		w.rebuild()
	}
}

func TestFirstPacketArrives(t *testing.T) {
	w := pooled(t)
	for range 200 {
		w.rebuild()
		require.True(t, w.send(between(w.a, w.b, probe.UDP, true)).Delivered)
		require.True(t, w.send(between(w.vmB, w.vmA, probe.UDP, true)).Delivered)
	}
}
