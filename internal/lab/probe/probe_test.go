package probe_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
)

var protocols = []string{probe.UDP, probe.TCP, probe.ICMP}

// world has two nodes, each with a pod on a veth and a VM on a tap.
type world struct {
	testing.TB
	*probe.Prober
	clustertest.Plain
	cluster        *cluster.Cluster
	a, b, vmA, vmB *cluster.Sandbox
}

func newWorld(tb testing.TB, options cluster.Options) *world {
	testenv.Privileged(tb)
	w := &world{TB: tb, cluster: clustertest.New(tb, options)}
	var err error
	w.Prober, err = probe.New(w.cluster)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, w.Close()) })
	w.rebuild()
	return w
}

func pooled(tb testing.TB) *world { return newWorld(tb, cluster.Options{Reuse: true}) }

func (w *world) rebuild() {
	w.Reset()
	require.NoError(w, w.cluster.Reset())
	w.Plain = clustertest.Build(w, w.cluster, 2, "veth", "tap")
	w.a, w.vmA, w.b, w.vmB = w.Pods[0][0], w.Pods[0][1], w.Pods[1][0], w.Pods[1][1]
}

func address(e cluster.Endpoint, ipv6 bool) netip.Addr {
	ip, ip6 := e.Addrs()
	if ipv6 {
		return ip6
	}
	return ip
}

func between(from, to cluster.Endpoint, protocol string, ipv6 bool) probe.Send {
	return probe.Send{From: from, To: address(to, ipv6), Protocol: protocol, Port: 80, SrcPort: 5000, Receivers: []cluster.Endpoint{to}}
}

func (w *world) send(s probe.Send) *kernel.Fate {
	w.Helper()
	fate, err := w.Send(s)
	require.NoError(w, err, "%s", path(fate))
	return fate
}

// ipv4Events leaves out the multicast reports that new links send by a timer.
func (w *world) ipv4Events() []cluster.Event {
	w.Helper()
	events, err := w.cluster.Events()
	require.NoError(w, err)
	return slices.DeleteFunc(slices.Clone(events), func(e cluster.Event) bool { return e.EtherType != unix.ETH_P_IP })
}

func path(fate *kernel.Fate) string {
	if fate == nil {
		return ""
	}
	var hops []string
	for _, hop := range fate.Path {
		hops = append(hops, hop.Place+" "+hop.Point)
	}
	return strings.Join(hops, ", ")
}

func outcome(fate *kernel.Fate) string {
	switch {
	case fate == nil:
		return "none"
	case fate.Delivered:
		return "delivered to " + fate.Place
	case fate.ICMP != nil:
		return fmt.Sprintf("%s at %s, ICMP %d/%d", fate.Reason, fate.Place, fate.ICMP.Type, fate.ICMP.Code)
	}
	return fate.Reason + " at " + fate.Place
}

// eachKind calls f for every protocol and family.
func eachKind(f func(protocol string, ipv6 bool, label string)) {
	for _, protocol := range protocols {
		f(protocol, false, protocol+" over IPv4")
		f(protocol, true, protocol+" over IPv6")
	}
}

func TestDelivery(t *testing.T) {
	checkDelivery(newWorld(t, cluster.Options{}))
}

func TestGuestProbes(t *testing.T) {
	testenv.Require(t, "esp")
	w := pooled(t)
	checkDelivery(w)
	checkFlow(w)
	checkInject(w)
	checkUnexpectedReceiver(w)
}

func checkDelivery(w *world) {
	internet := w.cluster.Internet()
	for _, c := range []struct {
		from, to cluster.Endpoint
		ttl      uint8
		path     string
	}{
		{w.a, w.b, 62, "pod/n1-1 sent, node/n1 sent, node/n2 received, pod/n2-1 received"},
		{w.a, w.vmA, 63, "pod/n1-1 sent, pod/n1-2 received"},
		{w.vmA, w.vmB, 62, "pod/n1-2 sent, node/n1 sent, node/n2 received, pod/n2-2 received"},
		{w.b, internet, 63, "pod/n2-1 sent, node/n2 sent, internet received"},
		{internet, w.vmA, 63, "internet sent, node/n1 received, pod/n1-2 received"},
		{w.Nodes[0], w.Nodes[1], 64, "node/n1 sent, node/n2 received"},
	} {
		eachKind(func(protocol string, ipv6 bool, label string) {
			s := between(c.from, c.to, protocol, ipv6)
			for _, s.Reply = range []bool{false, true} {
				fate := w.send(s)
				assert.Equal(w, "delivered to "+c.to.Place(), outcome(fate), label)
				assert.Equal(w, c.path, path(fate), label)
				assert.Equal(w, netip.AddrPortFrom(address(c.from, ipv6), 5000), fate.Src, label)
				assert.Equal(w, c.ttl, fate.TTL, label)
				if !s.Reply {
					assert.Nil(w, fate.Reply, label)
				} else if assert.Equal(w, "delivered to "+c.from.Place(), outcome(fate.Reply), label) {
					assert.Len(w, fate.Reply.Path, len(fate.Path), label)
					assert.Equal(w, s.To, fate.Reply.Src.Addr(), label)
				}
			}
		})
	}
}

func TestDeliveryWithinOneNode(t *testing.T) {
	w := pooled(t)
	eachKind(func(protocol string, ipv6 bool, label string) {
		for _, pair := range [][2]cluster.Endpoint{{w.a, w.a}, {w.a, w.Nodes[0]}, {w.Nodes[0], w.a}} {
			s := between(pair[0], pair[1], protocol, ipv6)
			s.Reply = true
			fate := w.send(s)
			assert.Equal(t, "delivered to "+pair[1].Place(), outcome(fate), label)
			assert.Equal(t, "delivered to "+pair[0].Place(), outcome(fate.Reply), label)
		}
	})
}

func TestSizes(t *testing.T) {
	w := pooled(t)
	eachKind(func(protocol string, ipv6 bool, label string) {
		s := between(w.a, w.vmB, protocol, ipv6)
		fits := kernel.PodMTU - 28
		if ipv6 {
			fits -= 20
		}
		for _, s.Size = range []int{1, fits} {
			assert.Equal(t, "delivered to pod/n2-2", outcome(w.send(s)), label)
		}
		want := "kernel/PKT_TOO_BIG at pod/n1-1"
		if protocol == probe.TCP {
			want = "delivered to pod/n2-2"
		}
		for _, s.Size = range []int{fits + 1, 65535} {
			assert.Equal(t, want, outcome(w.send(s)), label)
		}
	})
}

func TestBadProbes(t *testing.T) {
	w := pooled(t)
	to := address(w.b, false)
	for want, s := range map[string]probe.Send{
		"a probe needs a sender":                  {To: to},
		"a probe needs a destination address":     {From: w.a},
		"size 65536 is outside 0 to 65535":        {From: w.a, To: to, Size: 1 << 16},
		`protocol "sctp" is not udp, tcp or icmp`: {From: w.a, To: to, Protocol: "sctp"},
	} {
		_, err := w.Send(s)
		assert.EqualError(t, err, want)
	}
	_, err := w.Inject(probe.Inject{At: w.Nodes[0], Packet: make([]byte, 1501)})
	assert.EqualError(t, err, "a packet of 1501 bytes exceeds the underlay's MTU of 1500")
}

func BenchmarkSend(b *testing.B) {
	w := pooled(b)
	for _, protocol := range protocols {
		for _, to := range []*cluster.Sandbox{w.b, w.vmB} {
			b.Run(protocol+"/"+map[bool]string{false: "veth", true: "tap"}[to == w.vmB], func(b *testing.B) {
				s := between(w.a, to, protocol, false)
				b.ReportAllocs()
				for b.Loop() {
					if fate, err := w.Send(s); err != nil || !fate.Delivered {
						b.Fatal(outcome(fate), err)
					}
				}
			})
		}
	}
}
