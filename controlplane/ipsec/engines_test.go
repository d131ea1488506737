package ipsec_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// twoPods is the start of a scenario, to which a test may add steps.
const twoPods = `
cluster: {nodes: [a, b], ipsec: true}
steps:
- {create: pod/web, node: a}
- {create: pod/db, node: b}
`

func on(esp xfrm.Engine) []sim.System { return mixed(esp, esp) }

// mixed returns the built-in systems, with one ESP engine on node a and another elsewhere.
func mixed(onA, elsewhere xfrm.Engine) []sim.System {
	all := enginetest.Systems()
	all[slices.IndexFunc(all, func(s sim.System) bool { return s.Name == "ipsec" })].Boot = func(w sim.World, m kernel.Machine) error {
		if m.Name() == "a" {
			return ipsec.System(onA).Boot(w, m)
		}
		return ipsec.System(elsewhere).Boot(w, m)
	}
	return all
}

// kernelPackets counts what the kernel's own states have sealed and opened on a node.
func kernelPackets(t *testing.T, node sim.Node) (packets uint64) {
	require.NoError(t, node.Machine().Do(func() error {
		handle, err := netlink.NewHandle(unix.NETLINK_XFRM)
		if err != nil {
			return err
		}
		defer handle.Close()
		states, err := handle.XfrmStateList(netlink.FAMILY_ALL)
		for _, state := range states {
			packets += state.Statistics.Packets
		}
		return err
	}))
	return packets
}

func TestGuestOneNodeOnEachEngine(t *testing.T) {
	testenv.Require(t, "esp")
	live := enginetest.Start(t, enginetest.Parse(t, mixed(xfrm.None, xfrm.Software), twoPods))
	for _, change := range []string{"update: key/ipsec, spi: 2", "reboot: node/a", "reboot: node/b"} {
		live.Do(change)
		for _, options := range []string{"size: 1372", "size: 1352, family: 6", "protocol: tcp", "protocol: icmp, family: 6"} {
			live.Do("send: pod/web, to: pod/db, reply: true, expect: {delivered: pod/db, via: esp}, " + options)
		}
	}
	live.Transfer("pod/web", "pod/db", 4, 200_000)
	live.Transfer("pod/db", "pod/web", 6, 200_000)
	assert.NotZero(t, kernelPackets(t, live.Node("a")), "the default is the kernel's engine")
	assert.Zero(t, kernelPackets(t, live.Node("b")))
	live.Finish()
}

func testTransfer(t *testing.T, esp xfrm.Engine, family int) {
	live := enginetest.Start(t, enginetest.Parse(t, on(esp), twoPods))
	live.Transfer("pod/web", "pod/db", family, 10<<20,
		"pause: agent/b, write: table/xfrm_states",
		"update: key/ipsec, spi: 2",
		"restart: agent/a",
		"restart: agent/b",
		"advance: 5m",
		"check: node/b, table: xfrm_states, rows: [{spi: 2}, {spi: 2}]",
		"restart: agent/a",
	)
	live.Finish()
}

func TestTransferAcrossRotationAndRestart(t *testing.T) {
	testTransfer(t, xfrm.Software, 4)
	testTransfer(t, xfrm.Software, 6)
}

func TestGuestTransferAcrossRotationAndRestart(t *testing.T) {
	testenv.Require(t, "esp")
	testTransfer(t, xfrm.Kernel, 4)
}
