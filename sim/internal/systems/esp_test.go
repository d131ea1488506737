package systems_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/packettest"
)

const scenarios = "../../../scenarios"

func load(t *testing.T, esp xfrm.Engine, paths ...string) []*enginetest.Scenario {
	loaded, err := enginetest.Registry(t, systems.With(esp)).Load(paths...)
	require.NoError(t, err)
	return loaded
}

// reusedLab spares an emulated guest the cost of namespaces and of the verifier.
func reusedLab(t *testing.T) *lab.Lab {
	built, err := lab.New(cluster.Options{Capacity: 64, Reuse: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, built.Close()) })
	return built
}

// play requires the symptom that the scenario names for the bug, or none for no
// bug. It returns the trace, with all that the receivers saw of each packet.
func play(t *testing.T, lab *lab.Lab, sc *enginetest.Scenario, bug string) (lines []string) {
	r := runner.Play(t.Context(), lab, sc, runner.Options{Bugs: seam.Bugs{bug: true}, Nth: 1})
	result := r.Result()
	r.Close()
	require.NoError(t, lab.Reset())
	var symptom string
	if result.Failure != nil {
		symptom = result.Failure.Symptom
	}
	if symptom != sc.Reproduces[bug] {
		t.Fatalf("want the symptom %q, got:\n%s", sc.Reproduces[bug], (&report.Run{Scenario: sc, Result: result}).Text())
	}
	for _, e := range result.Events {
		if e.Type == trace.Packet {
			lines = append(lines, fmt.Sprintf("line %d: %s %s, from %s, TTL %d, ECN %d", e.Line, e.Actor, e.Text(), e.Fate.Src, e.Fate.TTL, e.Fate.ECN))
		}
	}
	return append(lines, "trace "+trace.Hash(result.Events))
}

func TestGuestBothEnginesGiveTheSameFates(t *testing.T) {
	testenv.Require(t, "esp")
	paths, err := filepath.Glob(scenarios + "/field/cilium-*.yaml")
	require.NoError(t, err)
	paths = append(paths, scenarios+"/ipsec")
	software, lab := load(t, xfrm.Software, paths...), reusedLab(t)
	for i, sc := range load(t, xfrm.Kernel, paths...) {
		if !slices.ContainsFunc(sc.Objects, func(o *seam.Object) bool { return o.Kind == "key" }) {
			continue
		}
		t.Run(filepath.Base(sc.File), func(t *testing.T) {
			for _, bug := range append([]string{""}, slices.Sorted(maps.Keys(sc.Reproduces))...) {
				assert.Equal(t, play(t, lab, sc, bug), play(t, lab, software[i], bug), "bug %q", bug)
			}
		})
	}
}

// mutatedFates has the fate of each mutation of a peer's ESP, with what a receiver saw of it.
func mutatedFates(t *testing.T, c *packettest.Cluster, engine xfrm.Engine, count int) (fates []string) {
	c.Reset(t)
	node, web, far := c.AddNode(t, "a"), clustertest.PodLink(1, 1), clustertest.PodLink(2, 1)
	node.AddPod(t, "web", web.IP, web.IPv6)
	programs, err := kernel.Load(node.Machine, datapath.Load)
	require.NoError(t, err)
	tables, err := kernel.Load(node.Machine, xfrm.Load)
	require.NoError(t, err)
	state := xfrm.State{Src: cluster.NumberedAddresses(2).IP, Dst: node.Addresses().IP, Key: strings.Repeat("a1", 20)}
	key, err := state.ESPKey()
	require.NoError(t, errors.Join(err, tables.Use(engine), programs.SetIPsec(true),
		programs.NodeIDs().Put(datapath.AddrKey{IP: state.Src}, datapath.NodeID{ID: 2}),
		programs.LocalPods().Put(datapath.AddrKey{IP: web.IP}, datapath.LocalPod{Link: "web"}),
		programs.LocalPods().Put(datapath.AddrKey{IP: web.IPv6}, datapath.LocalPod{Link: "web"}),
		tables.States().Put(xfrm.StateKey{ID: 2, SPI: 1, Dir: xfrm.In}, state)))

	plain, withOption := packettest.IPv4(state.Src, state.Dst, 64), packettest.IPv4(state.Src, state.Dst, 64)
	withOption.TOS, withOption.Options = 3, []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}}
	capable := packettest.IPv6(far.IPv6, web.IPv6, 64)
	capable.TrafficClass = 2
	for i, ip := range [][2]gopacket.SerializableLayer{{plain, packettest.IPv4(far.IP, web.IP, 64)}, {withOption, capable}} {
		node.Mutate(t, packettest.Mutations{Count: count, Seed: uint64(i)}, func(r *packettest.Result) {
			fates = append(fates, fmt.Sprintf("%s, TTL %d, ECN %d: %x", r, r.Fate.TTL, r.Fate.ECN, r.Packet))
		}, ip[0], &wire.ESP{SPI: 1, Seq: uint32(i) << 20, Key: key}, ip[1], &layers.UDP{SrcPort: 40000, DstPort: 9000}, gopacket.Payload("data"))
	}
	return fates
}

func TestGuestBothEnginesGiveMutatedPacketsTheSameFates(t *testing.T) {
	testenv.Require(t, "esp")
	const count = 500
	c := packettest.Start(t)
	want, got := mutatedFates(t, c, xfrm.Kernel, count), mutatedFates(t, c, xfrm.Software, count)
	for i := range want {
		assert.Equal(t, want[i], got[i])
	}
	for _, fate := range []string{
		"delivered", "awaiting_fragments", "IP_CSUM", "IP_INHDR", "PKT_TOO_SMALL", "malformed_inner",
		xfrm.InNoStates, xfrm.InStateProtoError, xfrm.InStateSeqError, xfrm.InStateModeError,
	} {
		assert.True(t, slices.ContainsFunc(want, func(f string) bool { return strings.Contains(f, fate) }), "the mutations are too tame for %s", fate)
	}
}

func testPolicyBlockIsCounted(t *testing.T, esp xfrm.Engine) {
	sc := load(t, esp, scenarios+"/ipsec/recycled-node.yaml")[0]
	var counters []byte
	result := runner.Execute(t.Context(), sc, runner.Options{Bugs: seam.Bugs{"nodeid-from-pod-events": true}}, func(r *runner.Run, _ result.Result) {
		require.NoError(t, r.World().Node("a").Machine().Do(func() (err error) {
			counters, err = os.ReadFile("/proc/thread-self/net/xfrm_stat")
			return err
		}))
	})
	require.NotNil(t, result.Failure)
	assert.Equal(t, xfrm.OutPolBlock, result.Failure.Symptom)
	assert.Regexp(t, `(?m)^XfrmOutPolBlock\s+1$`, string(counters))
}

func testESPGoesToTheWrongNode(t *testing.T, esp xfrm.Engine) {
	sc := load(t, esp, scenarios+"/ipsec/wrong-destination.yaml")[0]
	fate := enginetest.Fails(t, sc, "no_endpoint", "nodeid-leak-on-address-change").Fate
	var seen []string
	for _, hop := range fate.Path {
		frame := gopacket.NewPacket(hop.Frame, layers.LayerTypeEthernet, gopacket.Default)
		if ip, ok := frame.NetworkLayer().(*layers.IPv4); ok && hop.Point == kernel.Received && ip.Protocol == layers.IPProtocolESP {
			seen = append(seen, hop.Place+" "+ip.DstIP.String())
		}
	}
	assert.Equal(t, []string{"node/c 198.18.0.3"}, seen, "pod/db is on node/b")
	assert.Equal(t, "node/c", fate.Place)
}

func TestBugsShowInTheKernel(t *testing.T) {
	testenv.Privileged(t)
	testPolicyBlockIsCounted(t, xfrm.Software)
	testESPGoesToTheWrongNode(t, xfrm.Software)
}

func TestGuestBugsShowInKernelXFRM(t *testing.T) {
	testenv.Require(t, "esp")
	testPolicyBlockIsCounted(t, xfrm.Kernel)
	testESPGoesToTheWrongNode(t, xfrm.Kernel)
}
