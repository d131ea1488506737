package bpftests

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

const (
	// burst is how many packets are timed together. The pod's socket holds them all.
	burst = 64
	// bursts make one turn.
	bursts = 9
)

// race sends fresh packets from the underlay to a socket in a pod, by turns
// through the datapath and, with the datapath taken off the uplink, through the
// kernel. Both times include the sender's system call and the pod's stack.
type race struct {
	*node
	in     *inbox
	filter *netlink.BpfFilter
	inner  []byte
}

func newRace(b *testing.B, f family) *race {
	n := addNode(b, packettest.Start(b), 1)
	n.addTenantPod("red1", red, 1, "veth")
	// Every pod of a cluster has a port, with these routes.
	put(n, n.Ports(), datapath.PortKey{Port: "red1"}, datapath.Port{Link: "red1"})
	put(n, n.Router(), datapath.RouterKey{Port: "red1", To: must(f.host(1).Prefix(24))}, datapath.RouterRule{Action: datapath.ToSubnet})
	put(n, n.Router(), datapath.RouterKey{Port: "red1", To: must(f.host(1).Prefix(0))}, datapath.RouterRule{Action: datapath.ToGateway, Gateway: "out"})
	return &race{
		node: n, in: listen(b, n.pods["red1"]), inner: ip{src: f.host(9), dst: f.host(1)}.udp(),
		filter: &netlink.BpfFilter{Fd: n.Programs().FromUplink.FD(), DirectAction: true, FilterAttrs: netlink.FilterAttrs{
			LinkIndex: n.iface(kernel.Uplink).Index, Parent: netlink.HANDLE_MIN_INGRESS,
			Handle: 1, Priority: datapath.Priority, Protocol: unix.ETH_P_ALL,
		}},
	}
}

// time returns the nanoseconds per packet of one turn's median burst.
func (r *race) time(packet []byte) float64 {
	var each [bursts]float64
	etherType := uint16(familyOf(packet).etherType())
	for i := range each {
		start := time.Now()
		for range burst {
			if err := r.machine.Inject(etherType, packet); err != nil {
				r.tb.Fatal(err)
			}
		}
		each[i] = float64(time.Since(start)) / burst
		for range burst {
			r.in.await(r.tb)
		}
	}
	return median(each[:])
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// run reports medians, which a busy machine disturbs far less than means. Each
// ratio is of two turns that came one after the other.
func (r *race) run(b *testing.B, forKernel []byte) {
	encapsulated := red.tunnel(2, 1).around(r.inner)
	var ours, theirs, ratios []float64
	for b.Loop() {
		ours = append(ours, r.time(encapsulated))
		require.NoError(b, r.machine.Netlink().FilterDel(r.filter))
		theirs = append(theirs, r.time(forKernel))
		ratios = append(ratios, ours[len(ours)-1]/theirs[len(theirs)-1])
		require.NoError(b, r.machine.Netlink().FilterAdd(r.filter))
	}
	require.EqualValues(b, len(ours)*bursts*burst, must(r.VRFs().Get(red.key())).Packets, "packets that the datapath decapsulated")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "datapath-ns/packet")
	b.ReportMetric(median(theirs), "kernel-ns/packet")
	b.ReportMetric(median(ratios), "datapath/kernel")
}

// The kernel only forwards the inner packet, over the same links.
func BenchmarkDecapsulationAgainstForwarding(b *testing.B) {
	for _, f := range families {
		b.Run(f.String(), func(b *testing.B) {
			r := newRace(b, f)
			put(r.node, r.machine.Routes(), hostRoute(0, f.host(1)), kernel.Route{Link: "red1"})
			r.run(b, r.inner)
		})
	}
}

func BenchmarkGuestDecapsulationAgainstEndDT46(b *testing.B) {
	testenv.Require(b, "seg6")
	for _, f := range families {
		b.Run(f.String(), func(b *testing.B) {
			r := newRace(b, f)
			put(r.node, r.Seg6Routes(), datapath.Seg6Key{SID: red.sid(1)}, datapath.Seg6Route{Table: red.table})
			r.run(b, red.tunnel(2, 1).around(r.inner))
		})
	}
}
