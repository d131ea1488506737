package systems_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// crowded has IPsec on, and ten pods on each node.
func crowded(tb testing.TB, nodes int) *scenario.Scenario {
	return enginetest.Parse(tb, systems.All(), fmt.Sprintf(`
cluster: {nodes: %[1]d, ipsec: true}
steps:
  - repeat: %[1]d
    as: n
    steps:
      - repeat: 10
        steps:
          - create: pod/p${n}-${i}
            node: n${n}
`, nodes))
}

// nodePairs counts the ordered pairs of nodes between which ESP was delivered.
func nodePairs(events []trace.Event) int {
	receiver := regexp.MustCompile(`^delivered to pod/p(\d+)-\d+ via esp$`)
	pairs := map[[2]string]bool{}
	for i := range events {
		if e := &events[i]; e.Type == trace.Packet {
			if m := receiver.FindStringSubmatch(e.Detail); m != nil {
				pairs[[2]string{e.Node, m[1]}] = true
			}
		}
	}
	return len(pairs)
}

func TestLargeNetworkIsProbedBetweenEveryPairOfNodes(t *testing.T) {
	run := enginetest.Passes(t, crowded(t, 6))
	assert.Equal(t, 6*5, nodePairs(run.Events))
	assert.Less(t, run.Packets, 60*59, "it tried every pair of pods")
}

// available is the machine's free memory in KiB, which counts the kernel's share too.
func available(b *testing.B) int {
	text, err := os.ReadFile("/proc/meminfo")
	require.NoError(b, err)
	n, err := strconv.Atoi(string(regexp.MustCompile(`MemAvailable: *(\d+)`).FindSubmatch(text)[1]))
	require.NoError(b, err)
	return n
}

// BenchmarkScale builds a cluster, converges it and probes it. Its memory figure
// means something only on an idle machine.
func BenchmarkScale(b *testing.B) {
	for _, nodes := range []int{10, 100} {
		b.Run(fmt.Sprintf("nodes=%d", nodes), func(b *testing.B) {
			sc := crowded(b, nodes)
			for b.Loop() {
				before, began := available(b), time.Now()
				live := enginetest.Start(b, sc)
				built := time.Since(began)
				live.Finish()
				result := live.Result()
				b.ReportMetric(float64(before-available(b))/1024, "MiB")
				b.ReportMetric(built.Seconds(), "build-s")
				b.ReportMetric(float64(result.Packets), "packets")
				b.ReportMetric(float64(len(result.Events)), "events")
				require.Equal(b, nodes*(nodes-1), nodePairs(result.Events))
			}
		})
	}
}
