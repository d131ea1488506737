package ipsec_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

const scenarios = "../../scenarios"

// twoPods is the start of a scenario, to which a test may add steps.
const twoPods = `
cluster: {nodes: [a, b], ipsec: true}
steps:
- {create: pod/web, node: a}
- {create: pod/db, node: b}
`

func on(esp xfrm.Engine) []sim.System { return enginetest.SystemsWith(esp) }

func load(t *testing.T, esp xfrm.Engine, paths ...string) []*enginetest.Scenario {
	registry, err := enginetest.NewRegistry(on(esp)...)
	require.NoError(t, err)
	loaded, err := registry.Load(paths...)
	require.NoError(t, err)
	return loaded
}

// reusedLab spares an emulated guest the cost of namespaces and of the verifier.
func reusedLab(t *testing.T) *enginetest.Lab {
	lab, err := enginetest.NewLab(cluster.Options{Capacity: 64, Reuse: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lab.Close()) })
	return lab
}

// play requires the symptom that the scenario names for the bug, or none for no
// bug. It returns the trace, with all that the receivers saw of each packet.
func play(t *testing.T, lab *enginetest.Lab, sc *enginetest.Scenario, bug string) (lines []string) {
	r := enginetest.Play(t.Context(), lab, sc, enginetest.Options{Bugs: seam.Bugs{bug: true}, Nth: 1})
	result := r.Result()
	r.Close()
	require.NoError(t, lab.Reset())
	var symptom string
	if result.Failure != nil {
		symptom = result.Failure.Symptom
	}
	if symptom != sc.Reproduces[bug] {
		t.Fatalf("want the symptom %q, got:\n%s", sc.Reproduces[bug], (&enginetest.Report{Scenario: sc, Result: result}).Text())
	}
	for _, e := range result.Events {
		if e.Type == enginetest.PacketEvent {
			lines = append(lines, fmt.Sprintf("line %d: %s %s, from %s, TTL %d, ECN %d", e.Line, e.Actor, e.Text(), e.Fate.Src, e.Fate.TTL, e.Fate.ECN))
		}
	}
	return append(lines, "trace "+enginetest.TraceHash(result.Events))
}

func TestGuestBothEnginesGiveTheSameFates(t *testing.T) {
	testenv.Require(t, "esp")
	paths, err := filepath.Glob(scenarios + "/field/cilium-*.yaml")
	require.NoError(t, err)
	paths = append(paths, scenarios+"/ipsec")
	software, lab := load(t, xfrm.Software, paths...), reusedLab(t)
	for i, sc := range load(t, xfrm.Kernel, paths...) {
		if !ipsec.Encrypted(sc.Settings) {
			continue
		}
		t.Run(filepath.Base(sc.File), func(t *testing.T) {
			for _, bug := range append([]string{""}, slices.Sorted(maps.Keys(sc.Reproduces))...) {
				assert.Equal(t, play(t, lab, sc, bug), play(t, lab, software[i], bug), "bug %q", bug)
			}
		})
	}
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
	mixed := on(xfrm.None)
	engines := map[string]xfrm.Engine{"a": xfrm.None, "b": xfrm.Software}
	mixed[slices.IndexFunc(mixed, func(s sim.System) bool { return s.Name == "ipsec" })].Boot = func(w sim.World, m kernel.Machine) error {
		return ipsec.System(engines[m.Name()]).Boot(w, m)
	}
	live := enginetest.Start(t, enginetest.Parse(t, mixed, twoPods))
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
