package srv6_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// crowded is a cluster in which nodes b and c share some instances. No time
// passes in it, so no sweep collects them.
func crowded(tb testing.TB, instances int) *enginetest.Live {
	l := enginetest.Start(tb, enginetest.Parse(tb, enginetest.Systems(), fmt.Sprintf(`
cluster: {nodes: [a, b, c]}
steps:
- {create: vpc/red, subnets: [10.1.0.0/24, "fd01::/64"]}
- repeat: %d
  steps:
  - {create: "vrfinstance/b.v${i}", argument: "${i}"}
  - {create: "vrfinstance/c.v${i}", argument: "${i}"}
`, instances/2)))
	require.Len(tb, l.List(api.KindVRFInstance), instances)
	return l
}

// timeAdd times all that follows from creating a VPC's first pod on node a.
func timeAdd(tb testing.TB, l *enginetest.Live) float64 {
	start := time.Now()
	l.Do("create: pod/web, node: a, vpc: red")
	took := time.Since(start)
	require.True(tb, l.Pod("web").Running)
	l.Do("delete: pod/web")
	return float64(took.Microseconds())
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func BenchmarkAddBesideOtherNodesInstances(b *testing.B) {
	small, large := crowded(b, 50), crowded(b, 5000)
	var few, many []float64
	for b.Loop() {
		few, many = append(few, timeAdd(b, small)), append(many, timeAdd(b, large))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(few), "µs/add-with-50")
	b.ReportMetric(median(many), "µs/add-with-5000")
	b.ReportMetric(median(many)/median(few), "5000/50")
}

// full is a node that has given out every argument, the last of them by ADD.
func full(tb testing.TB) *enginetest.Live {
	return enginetest.Start(tb, enginetest.Parse(tb, enginetest.Systems(), fmt.Sprintf(`
cluster: {nodes: [a]}
steps:
- repeat: %d
  steps: [{create: "vrfinstance/a.v${i}", argument: "${i}"}]
- {create: vpc/last, subnets: [10.1.0.0/24]}
- {create: vpc/extra, subnets: [10.1.0.0/24]}
- {create: pod/last, node: a, vpc: last}
- {check: pod/last, status: {phase: Running, sid: "2001:db8:ff01:1:efff::"}}
`, sid.MaxArgument-1)))
}

func refuseExtra(l *enginetest.Live) {
	l.Do("create: pod/extra, node: a, vpc: extra",
		"check: pod/extra, status: {phase: Pending, reason: NoFreeArgument}",
		"check: vrfinstance/a.extra, exists: false")
}

func TestThe4096thVPCWaitsForAnArgument(t *testing.T) {
	l := full(t)
	refuseExtra(l)
	l.Do("check: node/a, table: vrf_table, rows: [{argument: 4095}]",
		"delete: pod/last",
		"check: pod/extra, status: {phase: Running, argument: 4095}")
	l.Finish()
}

func BenchmarkRefuseThe4096thVPC(b *testing.B) {
	l := full(b)
	for b.Loop() {
		refuseExtra(l)
		l.Do("delete: pod/extra")
	}
}
