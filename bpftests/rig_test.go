package bpftests

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/packettest"
)

// tenant has the same argument and routing table on every node.
type tenant struct {
	argument int
	table    uint32
	tag      uint64
}

var (
	block = sid.DefaultBlock()
	red   = tenant{argument: 1, table: 1001, tag: 0xA1A2A3A4A5A6}
	blue  = tenant{argument: 2, table: 1002, tag: 0xB1B2B3B4B5B6}
)

func (t tenant) sid(node int) netip.Addr    { return must(sid.New(block, node, t.argument)) }
func (t tenant) source(node int) netip.Addr { return must(sid.Source(block, node, t.tag)) }

// tunnel is the outer header of the tenant's packets between two nodes.
func (t tenant) tunnel(from, to int) ip { return ip{src: t.source(from), dst: t.sid(to)} }

// node is a machine with the datapath loaded. The tests play its agent.
type node struct {
	*datapath.Node
	tb     testing.TB
	number int
	// kit and kitPods send packets. The lab's own types under them are for what users need not
	// see: the events of a program that is run by itself, the clock, and sockets.
	kit     *packettest.Node
	kitPods map[string]*packettest.Pod
	cluster *cluster.Cluster
	machine *cluster.Machine
	pods    map[string]*cluster.Sandbox
}

func put[K seam.Key[K], V any](n *node, table seam.Table[K, V], key K, value V) {
	n.tb.Helper()
	require.NoError(n.tb, table.Put(key, value))
}

func remove[K seam.Key[K], V any](n *node, table seam.Table[K, V], key K) {
	n.tb.Helper()
	require.NoError(n.tb, table.Delete(key))
}

// addBareNode adds the next node, which must have that number, with no datapath.
func addBareNode(tb testing.TB, c *packettest.Cluster, number int) *node {
	kit := c.AddNode(tb, fmt.Sprint("n", number))
	kit.Announce(tb, must(sid.Locator(block, number)))
	m := kit.Machine.(*cluster.Machine)
	return &node{
		tb: tb, number: number, kit: kit, kitPods: map[string]*packettest.Pod{},
		cluster: m.Cluster(), machine: m, pods: map[string]*cluster.Sandbox{},
	}
}

func addNode(tb testing.TB, c *packettest.Cluster, number int) *node {
	n := addBareNode(tb, c, number)
	var err error
	n.Node, err = kernel.Load(n.machine, datapath.Load)
	require.NoError(tb, err)
	put(n, n.Locators(), n.locator(), datapath.Locator{})
	put(n, n.Functions(), datapath.FunctionKey{Block: block, Function: sid.EndDT46}, datapath.Function{})
	return n
}

func (n *node) locator() datapath.LocatorKey {
	return datapath.LocatorKey{Block: block, Node: uint16(n.number)}
}

func (n *node) iface(link string) kernel.Interface {
	iface, ok := n.machine.Interface(link)
	require.True(n.tb, ok, "no link %s", link)
	return iface
}

// addLink makes a sandbox, and a link of the same name.
func (n *node) addLink(name string, link kernel.Link) {
	n.kitPods[name] = n.kit.AddPod(n.tb, name)
	n.pods[name] = n.kitPods[name].Netns.(*cluster.Sandbox)
	put(n, n.machine.Links(), kernel.LinkKey{Name: name}, link)
}

func (n *node) addClusterPod(name string, pod int) {
	n.addLink(name, clustertest.PodLink(n.number, pod))
	for _, f := range families {
		put(n, n.LocalPods(), datapath.AddrKey{IP: f.pod(n.number, pod)}, datapath.LocalPod{Link: name})
	}
}

// learnClusterPod tells the node of a pod on another, whose ID is its number.
func (n *node) learnClusterPod(peer, pod int) {
	for _, f := range families {
		put(n, n.Endpoints(), datapath.AddrKey{IP: f.pod(peer, pod)}, datapath.Endpoint{Node: f.node(peer)})
		put(n, n.NodeIDs(), datapath.AddrKey{IP: f.node(peer)}, datapath.NodeID{ID: uint16(peer)})
	}
}

func hostRoute(table uint32, addr netip.Addr) kernel.RouteKey {
	return kernel.RouteKey{Table: table, To: netip.PrefixFrom(addr, addr.BitLen())}
}

func (n *node) addTenantPod(name string, t tenant, host int, linkType string) {
	link := kernel.Link{Type: linkType, IP: ipv4.host(host), IPv6: ipv6.host(host)}
	n.addLink(name, link)
	for _, f := range families {
		put(n, n.machine.Routes(), hostRoute(t.table, f.host(host)), kernel.Route{Link: name})
		put(n, n.machine.Neighbors(), kernel.NeighborKey{Link: name, IP: f.host(host)}, kernel.Neighbor{})
	}
	put(n, n.VRFs(), t.key(), datapath.VRF{Table: t.table, Tag: t.tag})
	put(n, n.VRFLinks(), kernel.LinkKey{Name: name}, datapath.VRFLink{
		IP: link.IP, IPv6: link.IPv6, Table: t.table, Tag: t.tag, Source: t.source(n.number), Type: linkType,
	})
}

func (t tenant) key() datapath.VRFKey {
	return datapath.VRFKey{Block: block, Argument: uint16(t.argument)}
}

func (n *node) learnTenantPod(t tenant, peer, host int) {
	for _, f := range families {
		put(n, n.RemoteSIDs(), datapath.RemoteKey{Tag: t.tag, IP: f.host(host)}, datapath.RemoteSID{SID: t.sid(peer)})
	}
}

// standardNode is node 1, with IPsec off and these pods:
//
//	web, db  pod(1, 1) and pod(1, 2) of the cluster network
//	red1     host(1) of red, on a veth
//	red2     host(2) of red, on a tap
//	blue1    host(1) of blue, on a veth
//
// It knows of pod(2, 1), and of host(9) of red, on node 2.
func standardNode(tb testing.TB, c *packettest.Cluster) *node {
	n := addNode(tb, c, 1)
	n.addClusterPod("web", 1)
	n.addClusterPod("db", 2)
	n.addTenantPod("red1", red, 1, "veth")
	n.addTenantPod("red2", red, 2, "tap")
	n.addTenantPod("blue1", blue, 1, "veth")
	n.learnClusterPod(2, 1)
	n.learnTenantPod(red, 2, 9)
	return n
}

// watch returns all that happened to the packets that send sent.
func watch(tb testing.TB, c *cluster.Cluster, send func() error) []cluster.Event {
	require.NoError(tb, c.Arm())
	defer c.Disarm()
	require.NoError(tb, send())
	for busy := true; busy; {
		var err error
		busy, err = c.Pump(0)
		require.NoError(tb, err)
	}
	events, err := c.Events()
	require.NoError(tb, err)
	return slices.DeleteFunc(slices.Clone(events), isChatter)
}

// isChatter is true of the multicast reports that the kernel sends on a timer
// from a new link, and so at any moment of a test.
func isChatter(event cluster.Event) bool {
	if event.Kind == cluster.Reported || event.EtherType != unix.ETH_P_IPV6 || len(event.Packet) < ipv6.headerLen() {
		return false
	}
	src, dst := addresses(event.Packet)
	return (src.IsUnspecified() || src.IsLinkLocalUnicast()) && dst.IsLinkLocalMulticast()
}
