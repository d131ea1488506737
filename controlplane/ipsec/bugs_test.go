package ipsec_test

import (
	"os"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/enginetest"
)

func testPolicyBlockIsCounted(t *testing.T, esp xfrm.Engine) {
	sc := load(t, esp, scenarios+"/ipsec/recycled-node.yaml")[0]
	var counters []byte
	result := enginetest.Inspect(t.Context(), sc, enginetest.Options{Bugs: seam.Bugs{ipsec.BugIDFromPodEvents: true}}, func(r *enginetest.Run, _ enginetest.Result) {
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
	fate := enginetest.Fails(t, sc, "no_endpoint", ipsec.BugLeakOnAddressChange).Fate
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

func TestExplorerFindsAndShrinksEachBug(t *testing.T) {
	testenv.Privileged(t)
	registry, err := enginetest.NewRegistry(on(xfrm.Software)...)
	require.NoError(t, err)
	for _, bug := range []string{ipsec.BugIDFromPodEvents, ipsec.BugLeakOnAddressChange, ipsec.BugMissedDelete, ipsec.BugKeyAnnouncedEarly} {
		t.Run(bug, func(t *testing.T) {
			report, err := enginetest.Explore(t.Context(), enginetest.ExploreOptions{Registry: registry, Bugs: seam.Bugs{bug: true}, Runs: 2000, NoSlowMoves: true})
			require.NoError(t, err)
			require.Len(t, report.Findings, 1)
			found := report.Findings[0]
			assert.Equal(t, []string{bug}, found.Bugs, found.YAML)
			assert.LessOrEqual(t, found.Steps, 12, found.YAML)
			assert.True(t, found.Confirmed, found.YAML)
		})
	}
}
