package probe_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
)

func (w *world) addAddress(handle *netlink.Handle, link netlink.Link, cidr string) {
	addr, err := netlink.ParseAddr(cidr)
	require.NoError(w, err)
	require.NoError(w, handle.AddrAdd(link, addr))
}

// bridgePod does what a bridge plugin does, with ARP and neighbour discovery on.
func (w *world) bridgePod(m *cluster.Machine, bridge netlink.Link, n int) *cluster.Sandbox {
	name := fmt.Sprint("bridged", n)
	s, err := m.AddSandbox(name+".1", name)
	require.NoError(w, err)
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MasterIndex, attrs.Flags = name, bridge.Attrs().Index, net.FlagUp
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerNamespace = "eth0", netlink.NsFd(s.FD())
	require.NoError(w, m.Netlink().LinkAdd(veth))
	eth0, err := s.Netlink().LinkByName("eth0")
	require.NoError(w, err)
	require.NoError(w, s.Netlink().LinkSetUp(eth0))
	w.addAddress(s.Netlink(), eth0, fmt.Sprintf("10.0.1.%d/25", n))
	w.addAddress(s.Netlink(), eth0, fmt.Sprintf("fd00::1:%d/120", n))
	for _, gateway := range []string{"10.0.1.129", "fd00::1:129"} {
		require.NoError(w, s.Netlink().RouteAdd(&netlink.Route{LinkIndex: eth0.Attrs().Index, Gw: net.ParseIP(gateway)}))
	}
	require.NoError(w, s.Adopt())
	return s
}

func TestAdopt(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	m := w.Nodes[0]
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br0", Flags: net.FlagUp, HardwareAddr: net.HardwareAddr{6, 0, 0, 0, 0, 1}}}
	require.NoError(t, m.Netlink().LinkAdd(bridge))
	w.addAddress(m.Netlink(), bridge, "10.0.1.129/25")
	w.addAddress(m.Netlink(), bridge, "fd00::1:129/120")

	first, second, third := w.bridgePod(m, bridge, 130), w.bridgePod(m, bridge, 131), w.bridgePod(m, bridge, 132)
	ip, ipv6 := first.Addrs()
	assert.Equal(t, clustertest.PodLink(1, 130).IP, ip)
	assert.Equal(t, clustertest.PodLink(1, 130).IPv6, ipv6)
	w.expect(w.b, third, "delivered to pod/bridged132")
	w.expect(first, second, "delivered to pod/bridged131")
	w.expect(first, w.b, "delivered to pod/n2-1")

	require.NoError(t, m.RemoveSandbox(first))
	_, err := m.Netlink().LinkByName("bridged130")
	assert.ErrorAs(t, err, &netlink.LinkNotFoundError{})

	bare, err := m.AddSandbox("bare.1", "bare")
	require.NoError(t, err)
	assert.ErrorContains(t, bare.Adopt(), "adopt eth0 of sandbox bare.1")
}
