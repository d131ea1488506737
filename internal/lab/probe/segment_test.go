package probe_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func macvlanMAC(n int) net.HardwareAddr { return net.HardwareAddr{6, 0, 0, 0, 0, byte(n)} }

// macvlanPod does what the macvlan plugin does, on one flat subnet.
func (w *world) macvlanPod(m *cluster.Machine, n int) *cluster.Sandbox {
	name := fmt.Sprint("flat", n)
	s, err := m.AddSandbox(name+".1", name)
	require.NoError(w, err)
	uplink, _ := m.Interface(kernel.Uplink)
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.ParentIndex, attrs.HardwareAddr, attrs.Namespace = kernel.PodInterface, uplink.Index, macvlanMAC(n), netlink.NsFd(s.FD())
	require.NoError(w, m.Netlink().LinkAdd(&netlink.Macvlan{LinkAttrs: attrs, Mode: netlink.MACVLAN_MODE_BRIDGE}))
	eth0 := w.eth0(s)
	require.NoError(w, s.Netlink().LinkSetUp(eth0))
	w.addAddress(s.Netlink(), eth0, fmt.Sprintf("10.9.0.%d/24", n))
	w.addAddress(s.Netlink(), eth0, fmt.Sprintf("fd09::%d/64", n))
	require.NoError(w, s.Adopt())
	return s
}

func (w *world) eth0(s *cluster.Sandbox) netlink.Link {
	eth0, err := s.Netlink().LinkByName(kernel.PodInterface)
	require.NoError(w, err)
	return eth0
}

// pinNeighbor spares the sender asking for the receiver's MAC, so the underlay learns nothing of that.
func (w *world) pinNeighbor(from, to *cluster.Sandbox, mac net.HardwareAddr) {
	for _, ipv6 := range []bool{false, true} {
		require.NoError(w, from.Netlink().NeighSet(&netlink.Neigh{
			LinkIndex: w.eth0(from).Attrs().Index, State: netlink.NUD_PERMANENT, IP: address(to, ipv6).AsSlice(), HardwareAddr: mac,
		}))
	}
}

// flatWorld has three nodes, each with a macvlan pod.
func flatWorld(t *testing.T) (w *world, one, two, three *cluster.Sandbox) {
	w = pooled(t)
	w.Nodes = append(w.Nodes, w.addNode("n3", 3))
	return w, w.macvlanPod(w.Nodes[0], 1), w.macvlanPod(w.Nodes[1], 2), w.macvlanPod(w.Nodes[2], 3)
}

// expectUDP is expect for one protocol, since a neighbour takes most of a second to fail.
func (w *world) expectUDP(from, to cluster.Endpoint, want string) {
	w.Helper()
	for _, ipv6 := range []bool{false, true} {
		fate := w.send(between(from, to, probe.UDP, ipv6))
		// Only some kernels show the error that a sender makes for itself.
		fate.ICMP = nil
		assert.Equal(w, want, outcome(fate), "IPv6: %t", ipv6)
	}
}

func TestMacvlanPodsFindEachOther(t *testing.T) {
	w, one, two, three := flatWorld(t)
	eachKind(func(protocol string, ipv6 bool, label string) {
		s := between(one, two, protocol, ipv6)
		s.Reply = true
		fate := w.send(s)
		assert.Equal(t, "pod/flat1 sent, node/n1 sent, node/n2 received, pod/flat2 received", path(fate), label)
		assert.EqualValues(t, 64, fate.TTL, label)
		assert.Equal(t, "delivered to pod/flat1", outcome(fate.Reply), label)
	})
	w.expect(three, w.macvlanPod(w.addNode("n4", 4), 4), "delivered to pod/flat4")
	w.expect(w.a, w.b, "delivered to pod/n2-1")
}

func TestUnknownUnicastHasOneFate(t *testing.T) {
	w, one, two, three := flatWorld(t)
	// A switch learns from any frame, so this MAC is one that has never been used.
	unseen := macvlanMAC(33)
	w.pinNeighbor(one, three, unseen)
	w.expect(one, three, "no_route at underlay")
	assert.Equal(t, "pod/flat1 sent, node/n1 sent, underlay switch", path(w.send(between(one, three, probe.UDP, false))))

	require.NoError(t, three.Netlink().LinkSetHardwareAddr(w.eth0(three), unseen))
	require.NoError(t, w.Nodes[2].SetCut(true))
	w.expect(one, three, "link_cut at underlay")
	require.NoError(t, errors.Join(w.Nodes[2].SetCut(false), two.Machine().SetCut(true)))
	fate := w.send(between(one, three, probe.UDP, false))
	assert.Equal(t, "delivered to pod/flat3", outcome(fate))
	assert.Equal(t, "pod/flat1 sent, node/n1 sent, node/n3 received, pod/flat3 received", path(fate))
}

func (w *world) flooded() (n int) {
	for _, e := range w.ipv4Events() {
		if e.Kind == cluster.Flooded {
			n++
		}
	}
	return n
}

func TestTheUnderlayLearnsAndForgetsMACs(t *testing.T) {
	w, one, two, _ := flatWorld(t)
	w.pinNeighbor(one, two, macvlanMAC(2))
	w.expect(one, two, "delivered to pod/flat2")
	s := between(one, two, probe.UDP, false)
	w.send(s)
	assert.Zero(t, w.flooded())

	s.Receivers = nil
	require.NoError(t, w.Nodes[1].RemoveSandbox(two))
	assert.Equal(t, "kernel/OTHERHOST at node/n2", outcome(w.send(s)))
	_, err := w.cluster.Replace(w.Nodes[1])
	require.NoError(t, err)
	assert.Equal(t, "no_route at underlay", outcome(w.send(s)))

	moved := w.macvlanPod(w.Nodes[2], 2)
	w.expect(one, moved, "delivered to pod/flat2")
}

func TestMulticastThatNobodyWantsHasOneFate(t *testing.T) {
	w, _, _, _ := flatWorld(t)
	assert.Equal(t, "no_route at underlay", outcome(w.send(probe.Send{From: w.Nodes[0], To: netip.MustParseAddr("239.1.1.1")})))
	var reached []string
	for _, e := range w.ipv4Events() {
		if e.Hop.Point == kernel.Received {
			reached = append(reached, e.Hop.Place)
		}
	}
	assert.Equal(t, []string{"node/n2", "node/n3"}, reached)
}

func TestACutHasOneReasonWhetherOrNotTheNeighborIsKnown(t *testing.T) {
	w, one, two, three := flatWorld(t)
	require.NoError(t, w.Nodes[0].SetCutFrom(w.Nodes[1], true))
	w.expectUDP(one, two, "link_cut at underlay")
	w.expect(one, three, "delivered to pod/flat3")
	nobody := probe.Send{From: one, To: netip.MustParseAddr("10.9.0.99")}
	assert.Equal(t, "kernel/NEIGH_FAILED at pod/flat1", outcome(w.send(nobody)), "the partition is not why")

	require.NoError(t, w.Nodes[2].SetCut(true))
	w.expect(one, three, "link_cut at underlay")
	assert.Equal(t, "link_cut at underlay", outcome(w.send(between(three, two, probe.TCP, false))))
}

func TestMacvlanPodsWorkAtOnceAfterAFlap(t *testing.T) {
	w, one, two, _ := flatWorld(t)
	for round := range 12 {
		require.NoError(t, w.Nodes[round%2].Flap())
		s := between(one, two, probe.UDP, round%4 < 2)
		s.Reply = true
		require.Equal(t, "delivered to pod/flat1", outcome(w.send(s).Reply))
	}
}

func TestNodesAnswerForTheirAddresses(t *testing.T) {
	w, one, _, _ := flatWorld(t)
	m, eth0 := w.Nodes[1], w.eth0(one)
	for _, subnet := range []string{"198.18.0.0/16", "2001:db8::/64"} {
		_, to, _ := net.ParseCIDR(subnet)
		require.NoError(t, one.Netlink().RouteAdd(&netlink.Route{LinkIndex: eth0.Attrs().Index, Dst: to}))
	}
	renumber := func() error { return m.SetAddresses(cluster.NumberedAddresses(9)) }
	for _, change := range []func() error{m.Reboot, renumber, m.Flap} {
		require.NoError(t, change())
		// Setting its MAC makes the pod forget its neighbours.
		require.NoError(t, one.Netlink().LinkSetHardwareAddr(eth0, macvlanMAC(1)))
		w.expectUDP(one, m, "delivered to node/n2")
	}
}

// addRouteVia does what ip route add does, with no onlink flag and no device.
func addRouteVia(m *cluster.Machine, to netip.Prefix, via netip.Addr) error {
	_, dst, _ := net.ParseCIDR(to.String())
	return m.Netlink().RouteReplace(&netlink.Route{Dst: dst, Gw: via.AsSlice()})
}

func TestOtherNodesAreOnTheLink(t *testing.T) {
	for name, prepare := range map[string]func(*cluster.Machine){"for a program": (*cluster.Machine).Taint, "for a system": (*cluster.Machine).ResolveNeighbors} {
		t.Run(name, func(t *testing.T) {
			w := pooled(t)
			m := w.Nodes[0]
			before, err := m.Routes().List()
			require.NoError(t, err)
			prepare(m)
			require.NoError(t, w.cluster.SetRoutes(w.Routes[:2]))
			odd := kernel.Addresses{IP: netip.MustParseAddr("172.16.5.5"), IPv6: netip.MustParseAddr("fd77::5")}
			for _, peer := range []kernel.Addresses{w.Nodes[1].Addresses(), odd} {
				require.NoError(t, w.Nodes[1].SetAddresses(peer))
				require.NoError(t, errors.Join(addRouteVia(m, w.Routes[2].To, peer.IP), addRouteVia(m, w.Routes[3].To, peer.IPv6)))
				w.expect(w.a, w.b, "delivered to pod/n2-1")
				rows, err := m.Routes().List()
				require.NoError(t, err)
				assert.Len(t, rows, len(before)+2)
				require.NoError(t, m.Flap())
			}
			assert.Error(t, addRouteVia(m, w.Routes[2].To, cluster.NumberedAddresses(2).IP), "no machine has that address now")

			w.rebuild()
			for _, m := range w.Nodes {
				uplink, err := m.Netlink().LinkByName(kernel.Uplink)
				require.NoError(t, err)
				assert.NotZero(t, uplink.Attrs().RawFlags&unix.IFF_NOARP)
			}
			assert.Error(t, addRouteVia(w.Nodes[0], w.Routes[2].To, w.Nodes[1].Addresses().IP), "a reused machine is as good as new")
		})
	}
}

func TestANodeAsksForANextHopThatTheClusterDoesNotKnow(t *testing.T) {
	w := pooled(t)
	w.Nodes[0].Taint()
	require.NoError(t, w.cluster.SetRoutes(w.Routes[:2]))
	hops := []netip.Addr{netip.MustParseAddr("198.18.9.9"), netip.MustParseAddr("2001:db8::99")}
	for i, via := range hops {
		require.NoError(t, w.Nodes[0].Routes().Put(kernel.RouteKey{To: w.Routes[2+i].To}, kernel.Route{Link: kernel.Uplink, Via: via}))
		assert.Contains(t, outcome(w.send(between(w.a, w.b, probe.UDP, via.Is6()))), "no_route at underlay")
	}
	uplink, err := w.Nodes[1].Netlink().LinkByName(kernel.Uplink)
	require.NoError(t, err)
	for _, via := range hops {
		w.addAddress(w.Nodes[1].Netlink(), uplink, host(via).String())
	}
	w.Nodes[1].ProgramRan()
	w.expect(w.a, w.b, "delivered to pod/n2-1")
}
