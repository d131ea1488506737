package packettest

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/gopacket"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
)

// Mutations says how to damage a valid packet. The same values give the same packets.
type Mutations struct {
	// Count is how many corrupted packets follow the truncated ones. It is 1,000 if zero.
	Count int
	Seed  uint64
	// Donors are other valid packets, from which bytes are copied to the same offset. A random
	// byte would seldom name another tenant, or another function.
	Donors [][]byte
}

// Mutate injects a packet cut short at every length, and then corrupted in one to three ways
// at a time, and calls check with each Result. It stops once the test has failed, and logs
// the packet that did it.
//
// Half of the corrupted packets have their lengths and checksums put right, so that they get
// past the kernel's checks. If the packet has ESP with a key, each takes the next sequence
// number, and half are corrupted before they are sealed.
func (n *Node) Mutate(tb testing.TB, m Mutations, check func(*Result), stack ...gopacket.SerializableLayer) {
	tb.Helper()
	entrance{node: n}.mutate(tb, m, check, stack)
}

// Mutate is Node.Mutate for packets that leave the pod.
func (p *Pod) Mutate(tb testing.TB, m Mutations, check func(*Result), stack ...gopacket.SerializableLayer) {
	tb.Helper()
	entrance{p.node, p.sandbox}.mutate(tb, m, check, stack)
}

func (e entrance) mutate(tb testing.TB, m Mutations, check func(*Result), stack []gopacket.SerializableLayer) {
	tb.Helper()
	if m.Count < 0 {
		tb.Fatalf("Mutations.Count is %d: want 0 or more", m.Count)
	}
	valid, err := build(stack)
	must(tb, err)
	source := mutator{rand.New(rand.NewPCG(m.Seed, 0)), m.Donors, valid, stack}
	var mutant *packet.Packet
	number, failedBefore := 0, tb.Failed()
	failed := func() bool { return tb.Failed() && !failedBefore }
	defer func() {
		if tb.Helper(); failed() && mutant != nil {
			tb.Logf("that was mutation %d of seed %d: %x", number, m.Seed, mutant.Data)
		}
	}()
	for number < len(valid.Data)+cmp.Or(m.Count, 1000) && !failed() {
		number++
		mutant, err = source.mutant(number)
		must(tb, err)
		check(e.send(tb, mutant))
	}
}

// mutator makes the mutations of one packet.
type mutator struct {
	random *rand.Rand
	donors [][]byte
	valid  *packet.Packet
	stack  []gopacket.SerializableLayer
}

// mutant returns the mutation of that number, from 1. They must be asked for in order.
func (m mutator) mutant(number int) (*packet.Packet, error) {
	damage := m.corrupt
	truncating := number <= len(m.valid.Data)
	if truncating {
		damage = func(data []byte) []byte { return data[: number-1 : number-1] }
	}
	at := sealedAt(m.stack)
	if at < 0 {
		p := packet.Inspect(damage(bytes.Clone(m.valid.Data)))
		p.EtherType = m.valid.EtherType
		return p, nil
	}

	esp := *m.stack[at].(*wire.ESP)
	seq := uint64(esp.SeqHigh)<<32 + uint64(esp.Seq) + uint64(number)
	esp.SeqHigh, esp.Seq, esp.IV = uint32(seq>>32), uint32(seq), esp.IV+uint64(number)
	next, plain, _ := open(m.valid.Data, m.stack[at].(*wire.ESP))
	inside := !truncating && len(plain) > 0 && m.random.IntN(2) == 0
	if esp.NextHeader = next; inside {
		plain = m.corrupt(plain)
	}
	p, err := build(append(slices.Clip(m.stack[:at]), &esp, gopacket.Payload(plain)))
	if err == nil && !inside {
		p.Data = damage(p.Data)
	}
	return p, err
}

// corrupt may change data, which is not empty.
func (m mutator) corrupt(data []byte) []byte {
	for range 1 + m.random.IntN(3) {
		at := m.random.IntN(len(data))
		switch way := m.random.IntN(8); {
		case way == 0:
			data = data[:at+1]
		case way == 1:
			data[at] = byte(m.random.Uint32())
		case way == 2:
			data[at] = edgeValues[m.random.IntN(len(edgeValues))]
		case way == 3:
			data[at] += byte(2*m.random.IntN(2) - 1)
		case way > 4 && len(m.donors) > 0:
			donor := m.donors[m.random.IntN(len(m.donors))]
			copy(data[at:], donor[min(at, len(donor)):min(at+1+m.random.IntN(16), len(donor))])
		default:
			data[at] ^= 1 << m.random.IntN(8)
		}
	}
	if m.random.IntN(2) == 0 {
		return withRightSums(data)
	}
	return data
}

// edgeValues are the ends of a byte's range, and the protocol numbers that parsers branch on.
var edgeValues = []byte{0, 1, 0x7f, 0x80, 0xff, 4, 6, 17, 41, 43, 44, 50, 58, 59, 60}

// withRightSums recomputes the lengths and checksums of the headers that can still be read.
func withRightSums(data []byte) []byte {
	var stack []gopacket.SerializableLayer
	for _, l := range wire.Decode(data) {
		stack = append(stack, l.(gopacket.SerializableLayer))
	}
	if rebuilt, err := wire.Build(stack...); err == nil && len(rebuilt) == len(data) {
		return rebuilt
	}
	return data
}
