// Package clustertest builds clusters that the kernel routes by itself, from the
// three tables alone.
package clustertest

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// New makes a cluster that is closed when the test ends.
func New(tb testing.TB, options cluster.Options) *cluster.Cluster {
	tb.Helper()
	c, err := cluster.New(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, c.Close()) })
	return c
}

// PodLink has the addresses 10.0.NODE.POD and fd00::NODE:POD.
func PodLink(node, pod int) kernel.Link {
	return kernel.Link{
		IP:   netip.AddrFrom4([4]byte{10, 0, byte(node), byte(pod)}),
		IPv6: netip.MustParseAddr(fmt.Sprintf("fd00::%d:%d", node, pod)),
	}
}

// AddPod makes the sandbox POD.1, with its link, routes and neighbours.
func AddPod(tb testing.TB, m *cluster.Machine, pod string, link kernel.Link) *cluster.Sandbox {
	tb.Helper()
	id := pod + ".1"
	s, err := m.AddSandbox(id, pod)
	require.NoError(tb, err)
	require.NoError(tb, m.Links().Put(kernel.LinkKey{Name: id}, link))
	for _, addr := range []netip.Addr{link.IP, link.IPv6} {
		if addr.IsValid() {
			require.NoError(tb, m.Routes().Put(kernel.RouteKey{To: netip.PrefixFrom(addr, addr.BitLen())}, kernel.Route{Link: id}))
			require.NoError(tb, m.Neighbors().Put(kernel.NeighborKey{Link: id, IP: addr}, kernel.Neighbor{}))
		}
	}
	return s
}

// Plain is a cluster in which the underlay routes each node's pods to it. Node
// nN has the pods nN-1, nN-2 and so on.
type Plain struct {
	Nodes  []*cluster.Machine
	Pods   [][]*cluster.Sandbox
	Routes []kernel.UnderlayRoute
}

// Build fills c. Each node gets a pod for each of the link types.
func Build(tb testing.TB, c *cluster.Cluster, nodes int, types ...string) Plain {
	tb.Helper()
	var p Plain
	for n := 1; n <= nodes; n++ {
		m, err := c.AddMachine(fmt.Sprint("n", n), cluster.NumberedAddresses(n))
		require.NoError(tb, err)
		var pods []*cluster.Sandbox
		for i, kind := range types {
			link := PodLink(n, i+1)
			link.Type = kind
			pods = append(pods, AddPod(tb, m, fmt.Sprintf("n%d-%d", n, i+1), link))
		}
		block := PodLink(n, 0)
		p.Nodes, p.Pods = append(p.Nodes, m), append(p.Pods, pods)
		p.Routes = append(p.Routes,
			kernel.UnderlayRoute{To: netip.PrefixFrom(block.IP, 24), Node: m.Name()},
			kernel.UnderlayRoute{To: netip.PrefixFrom(block.IPv6, 112), Node: m.Name()})
	}
	require.NoError(tb, c.SetRoutes(p.Routes))
	return p
}
