// Package packettest tests a BPF datapath one packet at a time. It loads an object into a
// small cluster of network namespaces, injects gopacket layers through real links, and asserts
// each packet's fate, its drop reason, and the bytes that came out.
//
// A place is pod/NAME, node/NAME, underlay or internet, and drop reasons are those of
// scenarios. examples/decap is a whole test.
//
// Tests need root, as in go test -exec sudo. Without it they skip with the remedy, or fail
// if NETCHURN_NO_SKIP is set. A cluster is for one goroutine at a time.
package packettest

import (
	"errors"
	"net/netip"
	"slices"
	"testing"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Cluster is nodes on one underlay, with an internet that answers at 198.51.100.1 and
// 2001:db8:ffff::1. The kernel routes whatever a program passes.
type Cluster struct {
	lab    *lab.Lab
	nodes  int
	pods   []*Pod
	routes []kernel.UnderlayRoute
}

// Start makes a cluster with no nodes, which is removed when the test ends.
func Start(tb testing.TB) *Cluster {
	tb.Helper()
	testenv.Privileged(tb)
	built, err := lab.New(cluster.Options{Reuse: true})
	must(tb, err)
	tb.Cleanup(func() { must(tb, built.Close()) })
	return &Cluster{lab: built}
}

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

// Reset removes all nodes, which is much quicker than to start another cluster. Its
// earlier nodes and pods must not be used again.
func (c *Cluster) Reset(tb testing.TB) {
	tb.Helper()
	must(tb, c.lab.Reset())
	*c = Cluster{lab: c.lab}
}

// Node is a machine of the cluster. Its Interface finds the uplink, and a pod's link by the pod's name.
type Node struct {
	kernel.Machine
	cluster *Cluster
	machine *cluster.Machine
}

// AddNode adds node/NAME. The Nth has the addresses 198.18.0.0 + N and 2001:db8:: + N, as in scenarios.
func (c *Cluster) AddNode(tb testing.TB, name string) *Node {
	tb.Helper()
	m, err := c.lab.Cluster.AddMachine(name, cluster.NumberedAddresses(c.nodes+1))
	must(tb, err)
	c.nodes++
	return &Node{Machine: m, cluster: c, machine: m}
}

// Links is the node's table of links to its pods, by their names.
func (n *Node) Links() seam.Table[kernel.LinkKey, kernel.Link] { return n.machine.Links() }

// Routes is the node's routes, in all tables.
func (n *Node) Routes() seam.Table[kernel.RouteKey, kernel.Route] { return n.machine.Routes() }

// Neighbors is the node's permanent neighbours.
func (n *Node) Neighbors() seam.Table[kernel.NeighborKey, kernel.Neighbor] {
	return n.machine.Neighbors()
}

// Announce has the underlay send the packets for a prefix, such as a locator, to the node.
func (n *Node) Announce(tb testing.TB, prefix netip.Prefix) {
	tb.Helper()
	c := n.cluster
	routes := append(slices.Clip(c.routes), kernel.UnderlayRoute{To: prefix, Node: n.Name()})
	must(tb, c.lab.Cluster.SetRoutes(routes))
	c.routes = routes
}

// Pod is a network namespace behind a node.
type Pod struct {
	kernel.Netns
	node    *Node
	sandbox *cluster.Sandbox
}

// AddPod adds pod/NAME on a veth, with at most one address of each family. For each,
// the node gets a route in its main table and a neighbour, and announces it. With no address
// the pod has no link either, until one is put in Links.
func (n *Node) AddPod(tb testing.TB, name string, addrs ...netip.Addr) *Pod {
	tb.Helper()
	var link kernel.Link
	for _, addr := range addrs {
		switch {
		case addr.Is4() && !link.IP.IsValid():
			link.IP = addr
		case addr.Is6() && !link.IPv6.IsValid():
			link.IPv6 = addr
		default:
			tb.Fatalf("add pod/%s: want at most one valid address of each family, got %v", name, addrs)
		}
	}
	sandbox, err := n.machine.AddSandbox(name, name)
	must(tb, err)
	if len(addrs) > 0 {
		must(tb, n.Links().Put(kernel.LinkKey{Name: name}, link))
	}
	for _, addr := range addrs {
		host := netip.PrefixFrom(addr, addr.BitLen())
		must(tb, errors.Join(
			n.Routes().Put(kernel.RouteKey{To: host}, kernel.Route{Link: name}),
			n.Neighbors().Put(kernel.NeighborKey{Link: name, IP: addr}, kernel.Neighbor{})))
		n.Announce(tb, host)
	}
	pod := &Pod{Netns: sandbox, node: n, sandbox: sandbox}
	n.cluster.pods = append(n.cluster.pods, pod)
	return pod
}

// holders returns the pods, or the internet, that have an address.
func (c *Cluster) holders(addr netip.Addr) (holders []cluster.Endpoint) {
	add := func(e cluster.Endpoint) {
		if ip, ipv6 := e.Addrs(); addr.IsValid() && (ip == addr || ipv6 == addr) {
			holders = append(holders, e)
		}
	}
	for _, pod := range c.pods {
		add(pod.sandbox)
	}
	add(c.lab.Cluster.Internet())
	return holders
}
