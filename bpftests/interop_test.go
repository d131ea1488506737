package bpftests

import (
	"fmt"
	"net"
	"testing"

	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// The kernel's SEG6_IPTUN_MODE_ENCAP and SEG6_IPTUN_MODE_ENCAP_RED.
const modeEncap, modeEncapReduced = 1, 3

func TestGuestLinuxEncapsulatesForUs(t *testing.T) {
	testenv.Require(t, "seg6")
	c := packettest.Start(t)
	ours := addNode(t, c, 1)
	ours.addTenantPod("red1", red, 1, "veth")
	linux := c.AddNode(t, "n2")
	sender := linux.AddPod(t, "red9", ipv4.host(9), ipv6.host(9)).Netns.(*cluster.Sandbox)
	uplink, _ := linux.Interface(kernel.Uplink)
	in := listen(t, ours.pods["red1"])

	for _, mode := range []int{modeEncap, modeEncapReduced} {
		for _, f := range families {
			to, payload := f.host(1), fmt.Sprint(f, " in mode ", mode)
			require.NoError(t, linux.Netlink().RouteReplace(&netlink.Route{
				Dst: netlink.NewIPNet(to.AsSlice()), LinkIndex: uplink.Index,
				Encap: &netlink.SEG6Encap{Mode: mode, Segments: []net.IP{red.sid(1).AsSlice()}},
			}))
			events := watch(t, ours.cluster, func() error { return sendTo(t, sender, to.AsSlice(), payload) })
			assert.Equal(t, payload, string(in.await(t)))

			onWire, next := receivedAt(events, "node/n1"), layers.IPProtocolIPv6Routing
			if mode == modeEncapReduced {
				next = f.protocol()
			}
			require.Len(t, onWire, 1)
			assert.EqualValues(t, next, onWire[0][6], "next header of %s", payload)
		}
	}
	assert.EqualValues(t, 4, must(ours.VRFs().Get(red.key())).Packets)
}

// leaveToLinux has the kernel's End.DT46 decapsulate for a tenant.
func (n *node) leaveToLinux(t tenant) {
	put(n, n.Seg6Routes(), datapath.Seg6Key{SID: t.sid(n.number)}, datapath.Seg6Route{Table: t.table})
	remove(n, n.Locators(), n.locator())
}

func TestGuestLinuxDecapsulatesForUs(t *testing.T) {
	testenv.Require(t, "seg6")
	c := packettest.Start(t)
	ours, linux := addNode(t, c, 1), addNode(t, c, 2)
	ours.addTenantPod("red1", red, 1, "veth")
	ours.learnTenantPod(red, 2, 9)
	linux.addTenantPod("red9", red, 9, "veth")
	linux.leaveToLinux(red)
	in := listen(t, linux.pods["red9"])

	send := func(f family) []cluster.Event {
		return watch(t, ours.cluster, func() error { return sendTo(t, ours.pods["red1"], f.host(9).AsSlice(), f.String()) })
	}
	for _, f := range families {
		send(f)
		assert.Equal(t, f.String(), string(in.await(t)))
	}
	assert.Zero(t, must(linux.VRFs().Get(red.key())).Packets, "packets that the datapath decapsulated")

	remove(linux, linux.Seg6Routes(), datapath.Seg6Key{SID: red.sid(2)})
	assert.Empty(t, receivedAt(send(ipv4), "pod/red9"), "with the kernel's route gone")
}
