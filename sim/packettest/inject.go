package packettest

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
)

// IPv4 returns a header with a TTL.
func IPv4(src, dst netip.Addr, ttl uint8) *layers.IPv4 {
	return &layers.IPv4{Version: 4, SrcIP: src.AsSlice(), DstIP: dst.AsSlice(), TTL: ttl}
}

// IPv6 returns a header with a hop limit.
func IPv6(src, dst netip.Addr, hopLimit uint8) *layers.IPv6 {
	return &layers.IPv6{Version: 6, SrcIP: src.AsSlice(), DstIP: dst.AsSlice(), HopLimit: hopLimit}
}

// Inject makes an IP packet arrive on the node's uplink, and waits for its fate. The layers
// are as for wire.Build, and one gopacket.Payload gives the packet byte for byte. The test
// ends if the packet has no fate, or two.
func (n *Node) Inject(tb testing.TB, stack ...gopacket.SerializableLayer) *Result {
	tb.Helper()
	return entrance{node: n}.inject(tb, stack)
}

// Inject is Node.Inject for a packet that leaves the pod.
func (p *Pod) Inject(tb testing.TB, stack ...gopacket.SerializableLayer) *Result {
	tb.Helper()
	return entrance{p.node, p.sandbox}.inject(tb, stack)
}

// entrance is where packets come in: a node's uplink, or the link of one of its pods.
type entrance struct {
	node *Node
	pod  *cluster.Sandbox
}

func (e entrance) inject(tb testing.TB, stack []gopacket.SerializableLayer) *Result {
	tb.Helper()
	p, err := build(stack)
	must(tb, err)
	return e.send(tb, p)
}

// build also looks inside ESP, since a receiver must listen for what is sealed.
func build(stack []gopacket.SerializableLayer) (*packet.Packet, error) {
	data, err := wire.Build(stack...)
	if err != nil {
		return nil, err
	}
	p := packet.Inspect(data)
	if p.EtherType == 0 {
		return nil, errors.New("a packet starts with an IPv4 or IPv6 layer, or with bytes whose first digit is 4 or 6")
	}
	if i := sealedAt(stack); i >= 0 {
		if protocol, plain, ok := open(data, stack[i].(*wire.ESP)); ok {
			p.InspectSealed(protocol, plain)
		}
	}
	return p, nil
}

// sealedAt returns the index of the first layer that seals those after it, or -1.
func sealedAt(stack []gopacket.SerializableLayer) int {
	return slices.IndexFunc(stack, func(l gopacket.SerializableLayer) bool {
		esp, ok := l.(*wire.ESP)
		return ok && esp.Key != nil
	})
}

// open returns what the ESP of a packet holds, if the key and sequence numbers of a layer open it.
func open(data []byte, like *wire.ESP) (_ layers.IPProtocol, plain []byte, ok bool) {
	for _, l := range wire.Decode(data) {
		if esp, isESP := l.(*wire.ESP); isESP {
			esp.Extended, esp.SeqHigh = like.Extended, like.SeqHigh
			plain, err := esp.Open(like.Key)
			return esp.NextHeader, plain, err == nil
		}
	}
	return 0, nil, false
}

func (e entrance) send(tb testing.TB, p *packet.Packet) *Result {
	tb.Helper()
	c, r := e.node.cluster, &Result{Packet: p.Data, tb: tb}
	c.lab.Cluster.OnFrame(func(hop kernel.Hop) { r.Frames = append(r.Frames, hop) })
	defer c.lab.Cluster.OnFrame(nil)
	in := p.Probe()
	in.At, in.From, in.Receivers, in.Often = e.node.machine, e.pod, c.holders(p.Dst), true
	var err error
	r.Fate, err = c.lab.Prober.Inject(in)
	if err != nil && r.Fate != nil {
		err = fmt.Errorf("%w%s", err, r.account())
	}
	must(tb, err)
	return r
}
