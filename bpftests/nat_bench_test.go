package bpftests

import (
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/sim/packettest"
)

// BenchmarkNAT runs from_pod once for each packet. A packet with a forged source,
// which is dropped at once, shows the cost of the call, and that is subtracted.
func BenchmarkNAT(b *testing.B) {
	wide := datapath.NATRule{Action: datapath.SNAT, Ports: datapath.PortRange{First: 16384, Last: 32767}}
	b.Run("snat", func(b *testing.B) { benchmarkNAT(b, ipv4, wide) })
	for _, f := range families {
		b.Run("ephemeral/"+f.String(), func(b *testing.B) { benchmarkNAT(b, f, ephemeral) })
	}
}

func benchmarkNAT(b *testing.B, f family, rule datapath.NATRule) {
	n := addNode(b, packettest.Start(b), 1)
	n.addTenantPod("red1", red, 1, "veth")
	n.external(f.external(1), "main", rule)
	program, iface := n.entry("red1")
	burstFrom := func(host int) (runs []ebpf.RunOptions) {
		for i := range burst {
			packet := ip{src: f.host(host), dst: f.remote()}.udpFrom(layers.UDPPort(srcPort+i), nil)
			runs = append(runs, ebpf.RunOptions{
				Data: ethernet(iface.MAC, iface.PeerMAC, f.etherType(), packet), Context: skbContext{Ifindex: uint32(iface.Index)},
			})
		}
		return runs
	}
	timed := func(runs []ebpf.RunOptions, want verdict) (nanoseconds float64) {
		require.NoError(b, n.machine.Do(func() error {
			start := time.Now()
			for i := range runs {
				if code, err := program.Run(&runs[i]); err != nil || verdict(code) != want {
					b.Errorf("verdict %d, error %v", code, err)
				}
			}
			nanoseconds = float64(time.Since(start)) / burst
			return nil
		}))
		return nanoseconds
	}

	genuine, forged := burstFrom(1), burstFrom(2)
	var call, fresh, cached []float64
	for b.Loop() {
		call = append(call, timed(forged, shot))
		fresh = append(fresh, timed(genuine, redirected))
		cached = append(cached, timed(genuine, redirected))
		flows := must(n.Flows().List())
		require.Len(b, flows, burst)
		for _, row := range flows {
			remove(n, n.Flows(), row.Key)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(call), "call-ns")
	b.ReportMetric(median(fresh)-median(call), "new-ns/packet")
	b.ReportMetric(median(cached)-median(call), "cached-ns/packet")
}
