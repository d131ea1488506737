package systems_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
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
