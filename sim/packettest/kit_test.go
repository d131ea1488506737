package packettest_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/packettest"
)

const objectFile = "../../scenarios/own/testdata/reasons.o"

var (
	internet, webIP = netip.MustParseAddr("198.51.100.1"), netip.MustParseAddr("10.0.1.1")
	onUplink        = map[packettest.Hook]string{packettest.UplinkIngress: "filter"}
	inSlots         = packettest.Reasons{Counter: "slots", Enum: "reason", Ignore: []string{"SEEN"}}
)

// filtered is a node with pod/web, whose program drops UDP for the ports 1 to 5.
func filtered(tb testing.TB, reasons packettest.Reasons) *packettest.Node {
	node := packettest.Start(tb).AddNode(tb, "a")
	node.AddPod(tb, "web", webIP)
	node.Load(tb, packettest.Object{File: objectFile, Attach: onUplink, Reasons: reasons})
	return node
}

func toWeb(ttl uint8, port layers.UDPPort, payload string) []gopacket.SerializableLayer {
	return []gopacket.SerializableLayer{packettest.IPv4(internet, webIP, ttl), &layers.UDP{SrcPort: 40000, DstPort: port}, gopacket.Payload(payload)}
}

// spy is a test whose failures are kept as text.
type spy struct {
	testing.TB
	text   strings.Builder
	failed bool
}

func (s *spy) Failed() bool                 { return s.failed }
func (s *spy) Logf(format string, a ...any) { fmt.Fprintf(&s.text, format+"\n", a...) }
func (s *spy) Fatal(a ...any)               { s.Fatalf("%s", fmt.Sprint(a...)) }

func (s *spy) Errorf(format string, a ...any) {
	s.failed = true
	s.Logf(format, a...)
}

func (s *spy) Fatalf(format string, a ...any) {
	s.Errorf(format, a...)
	runtime.Goexit()
}

// failureOf returns what a test would print.
func failureOf(t *testing.T, test func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	return s.text.String()
}

func TestAssertionsThatHold(t *testing.T) {
	node := filtered(t, inSlots)
	node.Inject(t, toWeb(64, 9, "data")...).Delivered("pod/web").At("pod/web").
		Received("node/a", toWeb(64, 9, "data")...).Received("pod/web", toWeb(63, 9, "data")...)
	r := node.Inject(t, toWeb(64, 2, "data")...).Dropped("bpf/filter/EXPIRED").Dropped("bpf/filter").At("node/a")
	assert.Equal(t, "dropped at node/a: bpf/filter/EXPIRED", r.String())
}

func TestAssertionsThatFail(t *testing.T) {
	node := filtered(t, packettest.Reasons{})
	tcp := []gopacket.SerializableLayer{packettest.IPv4(internet, webIP, 63), &layers.TCP{}}
	for _, c := range []struct {
		port  layers.UDPPort
		check func(*packettest.Result)
		want  string
	}{
		{9, func(r *packettest.Result) { r.Delivered("pod/db") }, `wrong fate
  want  delivered to pod/db
  got   delivered to pod/web
  in    198.51.100.1 > 10.0.1.1 ttl 64, udp 40000 > 9, 32 bytes
  path  node/a > pod/web
`},
		{9, func(r *packettest.Result) { r.Dropped("bpf/filter") }, "want  dropped: bpf/filter\n  got   delivered to pod/web"},
		{1, func(r *packettest.Result) { r.Dropped("bpf/filt") }, "got   dropped at node/a: bpf/filter\n"},
		{1, func(r *packettest.Result) { r.Dropped("bpf/filter/BLOCKED") }, "must record where Object.Reasons says"},
		{2, func(r *packettest.Result) { r.Delivered("node/a") }, "\n        slots[2]: 0 > 1\n"},
		{1, func(r *packettest.Result) { r.At("pod/web") }, "want  an end at pod/web"},
		{9, func(r *packettest.Result) { r.Received("pod/web", toWeb(64, 10, "data")...) }, `pod/web received another packet:
  IPv4.TTL: want 64, got 63
  IPv4.Checksum: want 17816, got 18072
  UDP.DstPort: want 10, got 9(discard)
`},
		{9, func(r *packettest.Result) { r.Received("pod/web", toWeb(63, 9, "dATA")...) }, "Payload: from byte 1, want [41 54 41] of 4 bytes, got [61 74 61] of 4 bytes"},
		{9, func(r *packettest.Result) { r.Received("pod/web", tcp...) }, "layers: want [IPv4 TCP], got [IPv4 UDP Payload]"},
		{9, func(r *packettest.Result) { r.Sent("node/a", tcp...) }, "node/a sent no packet, and this one was delivered to pod/web"},
	} {
		assert.Contains(t, failureOf(t, func(tb testing.TB) { c.check(node.Inject(tb, toWeb(64, c.port, "data")...)) }), c.want)
	}
}

func TestAKeptFragmentIsNotDropped(t *testing.T) {
	node, first := filtered(t, inSlots), toWeb(64, 9, "8 bytes.")
	first[0].(*layers.IPv4).Flags = layers.IPv4MoreFragments
	assert.Contains(t, failureOf(t, func(tb testing.TB) { node.Inject(tb, first...).Dropped("awaiting_fragments") }),
		"got   kept at pod/web: awaiting_fragments")
}

// The same fragment again would be a duplicate, which the kernel drops.
func TestResetEmptiesReassemblyQueues(t *testing.T) {
	c := packettest.Start(t)
	for range 2 {
		node := c.AddNode(t, "a")
		node.AddPod(t, "web", webIP)
		for place, dst := range map[string]netip.Addr{"internet": internet, "node/a": node.Addresses().IP, "pod/web": webIP} {
			ip := packettest.IPv4(netip.MustParseAddr("192.0.2.1"), dst, 64)
			ip.Flags = layers.IPv4MoreFragments
			assert.Equal(t, "kept at "+place+": awaiting_fragments", node.Inject(t, ip, &layers.UDP{DstPort: 9}).String())
		}
		c.Reset(t)
	}
}

func TestEachHook(t *testing.T) {
	c := packettest.Start(t)
	out := []gopacket.SerializableLayer{packettest.IPv4(webIP, internet, 64), &layers.UDP{SrcPort: 40000, DstPort: 1}}
	for hook, inbound := range map[packettest.Hook]bool{
		packettest.UplinkIngress: true, packettest.UplinkXDP: true, packettest.PodsEgress: true,
		packettest.UplinkEgress: false, packettest.PodsIngress: false, packettest.PodsXDP: false,
	} {
		c.Reset(t)
		node, program := c.AddNode(t, "a"), "filter"
		if hook == packettest.UplinkXDP || hook == packettest.PodsXDP {
			program = "early"
		}
		node.Load(t, packettest.Object{File: objectFile, Attach: map[packettest.Hook]string{hook: program}, Reasons: packettest.Reasons{
			Events: "ring", Type: "event", Field: "detail.reason", Where: map[string]int64{"kind": 1}, Names: []string{"seen", "blocked"},
		}})
		web := node.AddPod(t, "web", webIP)
		stopped, open := node.Inject(t, toWeb(64, 1, "")...), web.Inject(t, out...)
		if !inbound {
			stopped, open = open, stopped
		}
		stopped.Dropped("bpf/" + program + "/blocked")
		assert.True(t, open.Fate.Delivered, "hook %d: %s", hook, open)
	}
}

func TestMutateCutsAtEveryLengthAndRepeats(t *testing.T) {
	node := filtered(t, inSlots)
	mutants := func(seed uint64) (packets []string) {
		node.Mutate(t, packettest.Mutations{Count: 50, Seed: seed}, func(r *packettest.Result) { packets = append(packets, string(r.Packet)) }, toWeb(64, 9, "data")...)
		return packets
	}
	const size = 32
	first := mutants(1)
	assert.Len(t, first, size+50)
	for length := range size {
		assert.Len(t, first[length], length)
	}
	assert.Equal(t, first, mutants(1))
	assert.NotEqual(t, first, mutants(2))
}

func TestMutateStopsAtThePacketThatFails(t *testing.T) {
	node := filtered(t, inSlots)
	text := failureOf(t, func(tb testing.TB) {
		node.Mutate(tb, packettest.Mutations{Seed: 7}, func(r *packettest.Result) {
			if len(r.Packet) >= 2 {
				tb.Errorf("too long")
			}
		}, toWeb(64, 9, "data")...)
	})
	assert.Equal(t, "too long\nthat was mutation 3 of seed 7: 4500\n", text)
}

func TestMistakesEndTheTestWithTheirCause(t *testing.T) {
	c := packettest.Start(t)
	load := func(o packettest.Object) func(testing.TB, *packettest.Node) {
		return func(tb testing.TB, n *packettest.Node) { n.Load(tb, o) }
	}
	good := packettest.Object{File: objectFile, Attach: onUplink}
	for want, mistake := range map[string]func(testing.TB, *packettest.Node){
		"needs either File or Spec":        load(packettest.Object{Attach: onUplink}),
		"open nowhere.o: no such file":     load(packettest.Object{File: "nowhere.o", Attach: onUplink}),
		`reasons.o: unknown program "fil"`: load(packettest.Object{File: objectFile, Attach: map[packettest.Hook]string{0: "fil"}}),
		"cannot go on the hook xdp":        load(packettest.Object{File: objectFile, Attach: map[packettest.Hook]string{packettest.UplinkXDP: "filter"}}),
		`unknown map "slot"`:               load(packettest.Object{File: objectFile, Attach: onUplink, Reasons: packettest.Reasons{Counter: "slot"}}),
		"node/a has an object already":     func(tb testing.TB, n *packettest.Node) { n.Load(tb, good); n.Load(tb, good) },
		`unknown map "metric"`:             func(tb testing.TB, n *packettest.Node) { n.Load(tb, good).Put(tb, "metric", 0, 0) },
		"put 7 in metrics":                 func(tb testing.TB, n *packettest.Node) { n.Load(tb, good).Put(tb, "metrics", uint32(7), uint64(0)) },
		"at most one valid address":        func(tb testing.TB, n *packettest.Node) { n.AddPod(tb, "web", webIP, webIP.Next()) },
		"starts with an IPv4 or IPv6":      func(tb testing.TB, n *packettest.Node) { n.Inject(tb, gopacket.Payload{0}) },
		"exceeds the underlay's MTU":       func(tb testing.TB, n *packettest.Node) { n.Inject(tb, toWeb(64, 9, strings.Repeat("x", 1500))...) },
		"pod/web: it has no link":          func(tb testing.TB, n *packettest.Node) { n.AddPod(tb, "web").Inject(tb, toWeb(64, 9, "")...) },
	} {
		c.Reset(t)
		assert.Contains(t, failureOf(t, func(tb testing.TB) { mistake(tb, c.AddNode(tb, "a")) }), want)
	}
}

// BenchmarkAssertedPackets builds each packet from its layers, and the one that must come out too.
func BenchmarkAssertedPackets(b *testing.B) {
	for name, check := range map[string]func(*testing.B, *packettest.Node){
		"delivered": func(b *testing.B, n *packettest.Node) {
			n.Inject(b, toWeb(64, 9, "data")...).Delivered("pod/web").Received("pod/web", toWeb(63, 9, "data")...)
		},
		"dropped": func(b *testing.B, n *packettest.Node) {
			n.Inject(b, toWeb(64, 1, "data")...).Dropped("bpf/filter/BLOCKED")
		},
	} {
		b.Run(name, func(b *testing.B) {
			node := filtered(b, inSlots)
			for b.Loop() {
				check(b, node)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "packets/s")
		})
	}
}
