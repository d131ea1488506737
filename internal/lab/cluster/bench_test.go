package cluster_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
)

// BenchmarkRebuild makes 3 nodes and 6 pods, and takes them away.
func BenchmarkRebuild(b *testing.B) {
	testenv.Privileged(b)
	for _, bench := range []struct {
		name  string
		reuse bool
		kind  string
	}{{"fresh", false, "veth"}, {"reused", true, "veth"}, {"reused-taps", true, "tap"}} {
		b.Run(bench.name, func(b *testing.B) {
			c := clustertest.New(b, cluster.Options{Reuse: bench.reuse})
			clustertest.Build(b, c, 3, bench.kind, bench.kind)
			for b.Loop() {
				require.NoError(b, c.Reset())
				clustertest.Build(b, c, 3, bench.kind, bench.kind)
			}
		})
	}
}

// BenchmarkLarge builds and closes 100 nodes with 1,000 pods.
func BenchmarkLarge(b *testing.B) {
	testenv.Privileged(b)
	for b.Loop() {
		c := clustertest.New(b, cluster.Options{Capacity: 1100})
		clustertest.Build(b, c, 100, slices.Repeat([]string{"veth"}, 10)...)
		require.NoError(b, c.Close())
	}
}
