package userbpf_test

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestAnUpgradeAddsReplacesAndClearsEachHook(t *testing.T) {
	const shoot, pass = fixture + "[{program: shoot", v1 + "[{program: judge"
	const drop, decide = "variables: {verdict: XDP_DROP}, " + fixture + "[{program: decide", fixture + "[{program: decide"
	const in, out = "send: internet, to: pod/web", "send: pod/web, to: internet"
	for _, c := range []struct{ dropping, passing, hook, send, reason string }{
		{shoot, pass, "to: uplink, hook: ingress", in, "shoot"},
		{shoot, pass, "to: uplink, hook: egress", out, "shoot"},
		{shoot, pass, "to: pods, hook: ingress", out, "shoot"},
		{shoot, pass, "to: pods, hook: egress", in, "shoot"},
		{drop, decide, "to: uplink", in, "decide"},
		{drop, decide, "to: pods", out, "decide"},
	} {
		dropping, passing := upgradeTo(c.dropping+", "+c.hook+"}]"), upgradeTo(c.passing+", "+c.hook+"}]")
		dropped := c.send + ", expect: {dropped: bpf/" + c.reason + ", at: node/a}"
		enginetest.Start(t, parse(t, v1+"[]", c.send, dropping, dropped, passing, c.send, dropping, dropped, toV1, c.send))
	}
}

func TestALaterPodGetsTheNewProgram(t *testing.T) {
	enginetest.Start(t, parse(t, v1+"[{program: judge, to: pods}]", "delete: pod/web", upgradeTo(fixture+"[{program: shoot, to: pods}]"),
		createDB, "send: pod/db, to: internet, expect: {dropped: bpf/shoot}"))
}

// The plugin bandwidth forces TCX, and a plugin deletes the link of a pod that goes.
func TestAnUpgradeOnAPluginsLinks(t *testing.T) {
	testenv.Require(t, "tcx")
	config := filepath.Join(t.TempDir(), "net.conflist")
	require.NoError(t, os.WriteFile(config, []byte(`{"cniVersion": "1.0.0", "name": "net", "plugins": [
		{"type": "ptp", "ipam": {"type": "host-local", "subnet": "${podCIDR}", "routes": [{"dst": "0.0.0.0/0"}]}},
		{"type": "bandwidth", "egressRate": 800000000, "egressBurst": 8000000}]}`), 0o644))
	sc := enginetest.Parse(t, systems.All(), "{cluster: {nodes: [a], cni: {config: "+config+"}, bpf: {"+v1+"[{program: judge, to: pods}]}}, steps: []}")
	if err := sc.Unmet(); err != nil {
		testenv.Skip(t, err.Error())
	}
	const out = "send: pod/web, to: internet"
	enginetest.Start(t, sc).Do("create: pod/web, node: a", createDB, "delete: pod/db", out,
		upgradeTo(fixture+"[{program: shoot, to: pods}]"), out+", expect: {dropped: bpf/shoot}",
		upgradeTo(fixture+"[{program: decide, to: pods}]"), out,
		upgradeTo(fixture+"[{program: decide, to: pods}], variables: {verdict: XDP_DROP}"), out+", expect: {dropped: bpf/decide}",
		toV1, out)
}

func TestATransferOutlastsUpgrades(t *testing.T) {
	const firewall = "object: ../../../../scenarios/own/testdata/firewall-"
	live := enginetest.Start(t, parse(t, firewall+"v1.o, attach: [{program: admit}]", "bpf: node/a, map: exposed, put: {key: pod/web, value: true}"))
	live.Transfer("internet", "pod/web", 4, 1<<20, upgradeTo(firewall+"v2.o"), upgradeTo(firewall+"v1.o"))
}

// A pod floods its node while one program that drops everything replaces another.
func TestNoPacketSlipsThroughASwap(t *testing.T) {
	for _, dropping := range []string{"[{program: shoot, to: pods}]", "[{program: decide, to: pods}], variables: {verdict: XDP_DROP}"} {
		// The first packet lets the pod find its node.
		live := enginetest.Start(t, parse(t, fixture+"[]", "send: pod/web, to: internet", upgradeTo(fixture+dropping)))
		node := live.Node("a").Machine()
		pod, _ := node.Sandbox(live.Pod("web").Sandbox)
		to := netip.AddrPortFrom(node.Addresses().IP, 9000)
		receiver, sender := listen(t, node, to), listen(t, pod, netip.AddrPortFrom(live.Pod("web").IP, 9000))

		ctx, stop := context.WithCancel(t.Context())
		var flood sync.WaitGroup
		flood.Go(func() {
			for ctx.Err() == nil {
				_, _ = sender.WriteToUDPAddrPort([]byte("during"), to)
			}
		})
		for range 20 {
			live.Do(upgradeTo(fixture + dropping))
		}
		stop()
		flood.Wait()

		live.Do(reload)
		_, err := sender.WriteToUDPAddrPort([]byte("after"), to)
		require.NoError(t, err)
		require.NoError(t, receiver.SetReadDeadline(time.Now().Add(10*time.Second)))
		first := make([]byte, 16)
		n, err := receiver.Read(first)
		require.NoError(t, err)
		assert.Equal(t, "after", string(first[:n]), dropping)
	}
}

func listen(t *testing.T, ns kernel.Netns, at netip.AddrPort) (conn *net.UDPConn) {
	require.NoError(t, ns.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return conn
}
