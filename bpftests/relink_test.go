package bpftests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// reuse removes a pod, and adds and removes others until one gets its interface.
func (n *node) reuse(pod string) (heir string) {
	index := n.iface(pod).Index
	for heir = pod; len(heir) < 200; {
		require.NoError(n.tb, n.machine.RemoveSandbox(n.pods[heir]))
		heir += "+"
		n.addLink(heir, kernel.Link{})
		if n.iface(heir).Index == index {
			return heir
		}
	}
	require.FailNow(n.tb, "the interface is never reused")
	return ""
}

func TestRowsDoNotPassToAnInterfacesNextSandbox(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	web, db := ipv4.pod(1, 1), ipv4.pod(1, 2)

	heir := n.reuse("db")
	packetCase{at: "web", in: ip{src: web, dst: db}.udp(), dropped: "no_endpoint"}.check(t, n)
	packetCase{at: heir, in: ip{src: db, dst: web}.udp(), dropped: "spoofed_source"}.check(t, n)
	assert.Equal(t, "db", must(n.LocalPods().Get(addrKey(db))).Link)

	heir = n.reuse("red1")
	packetCase{at: heir, in: ip{src: ipv4.host(1), dst: ipv4.host(2)}.udp(), dropped: "spoofed_source"}.check(t, n)
	assert.Equal(t, red.tag, must(n.VRFLinks().Get(kernel.LinkKey{Name: "red1"})).Tag)

	// Deleting the old row must spare the heir's.
	put(n, n.VRFLinks(), kernel.LinkKey{Name: heir}, datapath.VRFLink{IP: ipv4.host(5), Table: red.table, Tag: red.tag, Source: red.source(1)})
	remove(n, n.VRFLinks(), kernel.LinkKey{Name: "red1"})
	assert.NotEqual(t, "spoofed_source", n.run(packetCase{at: heir, in: ip{src: ipv4.host(5), dst: ipv4.host(2)}.udp()}).hops[0].Dropped)
}

func TestRowsApplyAgainWhenTheirLinkReturns(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	link := clustertest.PodLink(1, 2)
	link.Type = "tap" // and so another interface
	put(n, n.machine.Links(), kernel.LinkKey{Name: "db"}, link)
	put(n, n.machine.Links(), kernel.LinkKey{Name: "red1"}, kernel.Link{Type: "tap"})

	packetCase{at: "web", in: ip{src: ipv4.pod(1, 1), dst: link.IP}.udp(), to: "db"}.check(t, n)
	packetCase{at: "red1", in: ip{src: ipv4.host(1), dst: ipv4.host(2)}.udp(), to: "red2"}.check(t, n)
}

// Decapsulation asks the router only while the tenant has a route to an address.
func TestDecapsulationFollowsRoutesToAnAddress(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	packet := red.tunnel(2, 1).around(ip{src: ipv4.host(9), dst: ipv4.host(77)}.udp())
	diverted, lost := packetCase{at: fromUplink, in: packet, to: "red1"}, packetCase{at: fromUplink, in: packet, dropped: "no_route"}
	key := datapath.RouterKey{Port: "second", To: must(ipv4.host(77).Prefix(32))}
	other := datapath.RouterKey{Port: "second", To: must(ipv4.host(78).Prefix(32))}
	rule := datapath.RouterRule{Action: datapath.ToAddress, Via: ipv4.host(1)}

	// The first port has no routes yet, as in the middle of an ADD.
	put(n, n.Ports(), datapath.PortKey{Port: "first"}, datapath.Port{Link: "red1"})
	put(n, n.Ports(), datapath.PortKey{Port: "second"}, datapath.Port{Link: "red2"})
	lost.check(t, n)
	put(n, n.Router(), key, rule)
	diverted.check(t, n)
	put(n, n.Router(), other, rule)
	remove(n, n.Router(), other)
	diverted.check(t, n)

	reloaded, err := datapath.Load(n.machine)
	require.NoError(t, err)
	defer reloaded.Close()
	n.Node = reloaded
	diverted.check(t, n)
	put(n, n.Router(), key, datapath.RouterRule{Action: datapath.ToSubnet})
	lost.check(t, n)
}
