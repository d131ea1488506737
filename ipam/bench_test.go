package ipam_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/ipam"
)

// fleet is a number of nodes, and a pool whose first CIDR of each family has
// room for half of them. Dropping those CIDRs orphans half of the blocks.
type fleet struct {
	nodes         []string
	whole, shrunk ipam.Pool
}

func newFleet(n int) fleet {
	var f fleet
	for i := range n {
		f.nodes = append(f.nodes, "n"+strconv.Itoa(i))
	}
	bits := 0
	for 2<<bits < n {
		bits++
	}
	f.whole = v4(24, fmt.Sprintf("10.0.0.0/%d", 24-bits), "11.0.0.0/8")
	f.whole.IPv6 = ipam.Range{CIDRs: prefixes(fmt.Sprintf("fd00::/%d", 96-bits), "fd01::/48"), MaskSize: 96}
	f.shrunk = f.whole
	f.shrunk.IPv4.CIDRs, f.shrunk.IPv6.CIDRs = f.whole.IPv4.CIDRs[1:], f.whole.IPv6.CIDRs[1:]
	return f
}

func (f fleet) grant(b *testing.B, a *ipam.Allocator) *ipam.Allocator {
	for _, node := range f.nodes {
		if _, err := a.Grant(node, "p", ipam.Demand{IPv4: 10, IPv6: 10}); err != nil {
			b.Fatal(err)
		}
	}
	return a
}

// perNode runs a benchmark at two sizes. Linear growth shows as a steady ns/node.
func perNode(b *testing.B, run func(b *testing.B, f fleet)) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprintf("nodes=%d", n), func(b *testing.B) {
			run(b, newFleet(n))
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/node")
		})
	}
}

// BenchmarkGrant serves every node, orphans half of them, and serves those again.
func BenchmarkGrant(b *testing.B) {
	perNode(b, func(b *testing.B, f fleet) {
		for b.Loop() {
			a := f.grant(b, withPool(b, f.whole))
			require.NoError(b, a.SetPool("p", f.shrunk))
			f.grant(b, a)
		}
	})
}

func BenchmarkRelease(b *testing.B) {
	perNode(b, func(b *testing.B, f fleet) {
		for b.Loop() {
			b.StopTimer()
			a := f.grant(b, withPool(b, f.whole))
			require.NoError(b, a.SetPool("p", f.shrunk))
			b.StartTimer()
			for _, node := range f.nodes {
				a.ReleaseNode(node)
			}
		}
	})
}

// BenchmarkRestore starts from the shrunk pool, claims every block, and then
// has the pool take its orphans back and grant past them.
func BenchmarkRestore(b *testing.B) {
	perNode(b, func(b *testing.B, f fleet) {
		stored := books(f.grant(b, withPool(b, f.whole)))
		for b.Loop() {
			a := withPool(b, f.shrunk)
			for _, node := range f.nodes {
				for _, block := range stored[node] {
					if err := a.Claim(node, "p", block.Prefix); err != nil {
						b.Fatal(err)
					}
				}
			}
			require.NoError(b, a.SetPool("p", f.whole))
			grant(b, a, "new", ipam.Demand{IPv4: 10, IPv6: 10})
		}
	})
}

// BenchmarkMemory reports the heap that each block in use keeps alive, in a
// range of 2^16 blocks and in one of 2^48.
func BenchmarkMemory(b *testing.B) {
	for _, bits := range []int{80, 48} {
		pool := ipam.Pool{IPv6: ipam.Range{CIDRs: []netip.Prefix{netip.PrefixFrom(netip.MustParseAddr("fd00::"), bits)}, MaskSize: 96}}
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("cidr=%d/blocks=%d", bits, n), func(b *testing.B) {
				nodes := newFleet(n).nodes
				var kept int64
				for b.Loop() {
					before := liveHeap()
					a := withPool(b, pool)
					for _, node := range nodes {
						grant(b, a, node, ipam.Demand{IPv6: 1})
					}
					kept = liveHeap() - before
					runtime.KeepAlive(a)
				}
				b.ReportMetric(float64(kept)/float64(n), "B/block")
			})
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
