package cluster

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf/link"

	bpf "github.com/netchurn/netchurn/bpf/probe"
	"github.com/netchurn/netchurn/kernel"
)

// The reasons for which the underlay drops a frame.
const (
	NoRoute = "no_route"
	LinkCut = "link_cut"
	LinkMTU = "link_mtu"
	Loop    = "loop"
)

// EventKind says who saw a packet.
type EventKind int

const (
	// Seen is a frame at an endpoint or an uplink, or one that the underlay dropped.
	Seen EventKind = iota
	// Reported and Pumped come from a resident's programs, and from its Pump.
	Reported
	Pumped
	// Freed is a packet that the kernel dropped.
	Freed
	// Flooded is a frame that the underlay is about to copy to every other machine.
	Flooded
	// Consumed is a packet that a stack took for itself. It is recorded only after ArmForCrafted.
	Consumed
)

// Event is something that happened to a packet while the cluster was armed.
type Event struct {
	Kind EventKind
	// At is nil in the underlay.
	At  Endpoint
	Hop kernel.Hop
	// Packet starts at the network header, and may be cut short. Reported and
	// Pumped lack it.
	EtherType uint16
	Packet    []byte

	// Port is the machine, or the internet, at whose port the underlay dropped or
	// flooded a frame. To is a Flooded frame's destination, and Copies their number.
	Port   Endpoint
	To     net.HardwareAddr
	Copies int

	// Drop is the kernel's account of a Freed packet, and Counter the XFRM
	// counter that rose with it.
	Drop    kernel.Drop
	Counter string
}

// Arm starts recording events, for one probe.
func (c *Cluster) Arm() error {
	if c.pending != nil {
		return c.pending
	}
	t := c.tracer
	for _, m := range c.machines {
		if err := m.beforeProbe(); err != nil {
			return fmt.Errorf("prepare %s for a probe: %w", m.place, err)
		}
	}
	t.collect()
	t.events, t.err = t.events[:0], nil
	t.probes++
	atomic.StoreUint32(&t.state.Lost, 0)
	atomic.StoreUint32(&t.state.Armed, max(t.probes, 1))
	return nil
}

// ArmForCrafted is Arm for an injected packet.
func (c *Cluster) ArmForCrafted() (err error) {
	t := c.tracer
	// Most runs inject nothing, and need not slow every packet of the machine.
	if t.consumed == nil {
		if t.consumed, err = link.AttachTracing(link.TracingOptions{Program: t.objects.ObserveConsumed}); err != nil {
			return fmt.Errorf("attach to consume_skb: %w", err)
		}
	}
	if err := c.measureFragments(); err != nil {
		return err
	}
	atomic.StoreUint32(&t.state.Crafted, 1)
	return c.Arm()
}

func (m *Machine) beforeProbe() error {
	if err := m.prepareLinks(); err != nil {
		return err
	}
	if !m.xfrm.current {
		if _, err := m.xfrm.risen(); err != nil {
			return err
		}
	}
	return eachResident(m, kernel.Explainer.BeforeProbe)
}

// OnFrame has f, unless nil, told of every frame that is seen while the cluster
// is armed. That includes what no fate has: handshakes and ICMP errors.
func (c *Cluster) OnFrame(f func(kernel.Hop)) { c.tracer.onFrame = f }

// Disarm stops recording.
func (c *Cluster) Disarm() {
	atomic.StoreUint32(&c.tracer.state.Armed, 0)
	atomic.StoreUint32(&c.tracer.state.Crafted, 0)
	for _, m := range c.machines {
		c.failLater(eachResident(m, Witness.AfterProbe))
	}
}

// Unobserved tells the cluster that packets moved while it was not armed, so
// that their drops are not blamed on the next probe.
func (c *Cluster) Unobserved() {
	c.FragmentPassed()
	for _, m := range c.machines {
		m.xfrm.forget()
	}
}

// Events returns all that happened since Arm, in order. The slice is valid until
// the next Arm.
func (c *Cluster) Events() ([]Event, error) {
	t := c.tracer
	t.collect()
	if lost := atomic.LoadUint32(&t.state.Lost); lost > 0 && t.err == nil {
		t.err = errors.New("the event ring overflowed")
	}
	return t.events, t.err
}

// note puts a Pump's hop behind the events that led to it.
func (t *tracer) note(m *Machine, hop kernel.Hop) {
	if atomic.LoadUint32(&t.state.Armed) != 0 {
		t.collect()
		hop.Place = m.place
		t.events = append(t.events, Event{Kind: Pumped, At: m, Hop: hop})
	}
}

func (t *tracer) collect() {
	for t.ring.AvailableBytes() > 0 {
		err := t.ring.ReadInto(&t.record)
		if err == nil {
			t.err = cmp.Or(t.err, t.decode(t.record.RawSample))
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			t.err = cmp.Or(t.err, fmt.Errorf("read the event ring: %w", err))
			return
		}
	}
}

// split takes a T off the front of an event.
func split[T any](raw []byte) (head T, rest []byte, ok bool) {
	size := int(unsafe.Sizeof(head))
	if len(raw) < size {
		return head, nil, false
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&head)), size), raw)
	return head, raw[size:], true
}

func (t *tracer) decode(raw []byte) (err error) {
	header, body, ok := split[bpf.ProbeProbeHeader](raw)
	if !ok {
		return fmt.Errorf("an event of %d bytes has no header", len(raw))
	}
	ns := t.places[uint16(header.Source)]
	if ns == nil {
		return nil
	}
	event := Event{At: ns.owner}
	switch bpf.ProbeProbeKind(header.Kind) {
	case bpf.ProbeProbeKindPROBE_FRAME:
		ok = event.setFrame(raw, ns.cluster)
	case bpf.ProbeProbeKindPROBE_FREED:
		ok, err = t.setFreed(&event, raw)
	case bpf.ProbeProbeKindPROBE_CONSUMED:
		_, ok = event.setPacket(Consumed, raw)
	case bpf.ProbeProbeKindPROBE_REPORT:
		var m *Machine
		if m, ok = ns.owner.(*Machine); ok {
			event.Kind = Reported
			event.Hop, ok = m.report(body)
		}
	default:
		return fmt.Errorf("an event has the unknown kind %d", header.Kind)
	}
	switch {
	case !ok, ns.cluster.isTalk(event.EtherType, event.Packet):
		return err
	case event.At != nil:
		event.Hop.Place = event.At.Place()
	case ns.owner != nil || ns == ns.cluster.underlay.ns:
		event.Hop.Place = kernel.Underlay
	default:
		return err
	}
	t.events = append(t.events, event)
	if t.onFrame != nil && event.Hop.Frame != nil {
		t.onFrame(event.Hop)
	}
	return err
}

var underlayDrops = map[bpf.ProbeSighting]string{
	bpf.ProbeSightingSEEN_NO_ROUTE: NoRoute, bpf.ProbeSightingSEEN_LINK_CUT: LinkCut, bpf.ProbeSightingSEEN_LOOP: Loop,
	bpf.ProbeSightingSEEN_LINK_MTU: LinkMTU,
}

// DroppedInUnderlay returns the event as a drop by the underlay.
func (e Event) DroppedInUnderlay(reason string) Event {
	return Event{Hop: kernel.Hop{Place: kernel.Underlay, Point: "switch", Dropped: reason}, EtherType: e.EtherType, Packet: e.Packet, Port: e.At}
}

const ethernetHeader = 14

func (e *Event) setFrame(raw []byte, c *Cluster) bool {
	head, frame, _ := split[bpf.ProbeFrameEvent](raw)
	if len(frame) < ethernetHeader {
		return false
	}
	frame = bytes.Clone(frame)
	e.EtherType, e.Packet = binary.BigEndian.Uint16(frame[ethernetHeader-2:]), frame[ethernetHeader:]
	switch head.Sighting {
	case bpf.ProbeSightingSEEN_SENT:
		e.Hop = kernel.Hop{Point: kernel.Sent, Frame: frame}
	case bpf.ProbeSightingSEEN_RECEIVED:
		e.Hop = kernel.Hop{Point: kernel.Received, Frame: frame}
	case bpf.ProbeSightingSEEN_FLOODED:
		e.Kind, e.At, e.Port = Flooded, nil, e.At
		e.To, e.Copies = frame[:len(macOf(0))], len(c.machines)
		if _, machine := e.Port.(*Machine); machine {
			e.Copies--
		}
	default:
		*e = e.DroppedInUnderlay(underlayDrops[head.Sighting])
	}
	return true
}

func (e *Event) setPacket(kind EventKind, raw []byte) (_ *bpf.ProbeFreedEvent, ok bool) {
	freed, _, ok := split[bpf.ProbeFreedEvent](raw)
	e.Kind, e.EtherType, e.Packet = kind, uint16(freed.Ethertype), freed.Packet[:max(min(int(freed.Length), len(freed.Packet)), 0)]
	return &freed, ok
}

func (t *tracer) setFreed(e *Event, raw []byte) (ok bool, err error) {
	freed, ok := e.setPacket(Freed, raw)
	e.Drop = kernel.Drop{Index: int(freed.Ifindex), Reason: cmp.Or(t.reasons[freed.Reason], "UNKNOWN")}
	switch at := e.At.(type) {
	case *Sandbox:
		e.Drop.Sandbox = at.id
	case *Machine:
		if at.isLocalTalk(e) {
			return false, nil
		}
		if at.uplink.refusedByPort(e.Drop, int(freed.FrameLength)) {
			*e = e.DroppedInUnderlay(LinkMTU)
		} else {
			e.Counter, err = at.xfrm.risen()
			ok = ok && (freed.TakenIn == 0 || !at.isLeftToEngine(e))
		}
	}
	return ok, err
}
