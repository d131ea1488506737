package probe

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"

	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/internal/ipheader"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// Inject describes a crafted packet that arrives on a node's uplink.
type Inject struct {
	At *cluster.Machine
	// Packet is an IP packet, and may be malformed.
	Packet    []byte
	EtherType uint16
	// Protocol, To and Payload are those of the innermost layers, and say what to
	// listen for. With no Protocol nobody listens. Only UDP needs its Payload.
	Protocol string
	To       netip.AddrPort
	Payload  []byte
	// Receivers are as in Send.
	Receivers []cluster.Endpoint
}

// Inject waits for the fate of a crafted packet. TCP and ICMP are delivered once
// a raw socket has read them and the stack has found the checksum right.
func (p *Prober) Inject(in Inject) (*kernel.Fate, error) {
	defer p.finish()
	if err := p.listenFor(&in); err != nil {
		return nil, err
	}
	if err := p.cluster.Arm(); err != nil {
		return nil, err
	}
	if err := in.At.Inject(in.EtherType, in.Packet); err != nil {
		return nil, err
	}
	var read, got []arrival
	var traces []packetTrace
	err := p.await(func(events []cluster.Event) (_ bool, err error) {
		read, err = p.readAll(read, func(a arrival) bool { return in.Protocol == "" || a.socket.protocol == in.Protocol })
		traces, got = p.interpret(&in, events, read)
		return len(got) > 0 || traces[0].drop != nil, err
	})
	if len(got) == 0 && err == nil {
		if a, ok := in.reachedStack(&p.decoder, traces[0].drop); ok {
			got = append(got, a)
		}
	}
	fate, _, err := judge(traces, got, err)
	return fate, err
}

func (p *Prober) listenFor(in *Inject) error {
	if in.At == nil {
		return errors.New("an injected packet needs a node")
	}
	if in.Protocol == "" {
		return nil
	}
	if err := checkProtocol(in.Protocol); err != nil {
		return err
	}
	// The node would answer an echo for itself without a trace.
	if in.Protocol == ICMP {
		in.Receivers = append(slices.Clip(in.Receivers), in.At)
	}
	b := binding{protocol: in.Protocol, ipv6: in.To.Addr().Is6()}
	if in.Protocol == UDP {
		b.port = in.To.Port()
	}
	if err := p.openAt(in.Receivers, b); err != nil || in.Protocol == TCP {
		return err
	}
	return p.catchAll.expect(signature{protocol: in.Protocol, to: in.To, receivers: in.Receivers, payload: in.Payload})
}

// reachedStack is the arrival of a TCP segment, or an echo reply, where no raw socket
// read it. Such a packet belongs to no connection, so even at a receiver it ends as
// NO_SOCKET, once the stack has found its checksum right.
func (in *Inject) reachedStack(d *decoder, drop *cluster.Event) (a arrival, ok bool) {
	if in.Protocol == "" || in.Protocol == UDP || drop == nil || drop.Kind != cluster.Freed || drop.Drop.Reason != "NO_SOCKET" {
		return a, false
	}
	protocol, body := d.transport(drop.EtherType, drop.Packet)
	if len(body) == 0 {
		return a, false
	}
	src, _ := netip.AddrFromSlice(d.ip.Src)
	dst, _ := netip.AddrFromSlice(d.ip.Dst)
	a = arrival{socket: &socket{binding: binding{at: drop.At, protocol: in.Protocol}}, ttl: d.ip.TTL, ecn: d.ip.Class & ipheader.ECNMask}
	switch {
	case in.Protocol == TCP && protocol == layers.IPProtocolTCP && d.decodeTCP(body):
		a.src, a.dst = netip.AddrPortFrom(src, uint16(d.tcp.SrcPort)), netip.AddrPortFrom(dst, uint16(d.tcp.DstPort))
	case in.Protocol == ICMP && (protocol == layers.IPProtocolICMPv4 || protocol == layers.IPProtocolICMPv6) && d.decodeICMP(body):
		a.src, a.dst = netip.AddrPortFrom(src, d.icmp.Id), netip.AddrPortFrom(dst, 0)
	default:
		return a, false
	}
	return a, !isMachine(drop.At) || a.dst != in.To
}

// interpret tells the packet from the answers to it. If there is nothing but
// what looks like an answer or noise, then the packet itself looks like that.
func (p *Prober) interpret(in *Inject, events []cluster.Event, read []arrival) ([]packetTrace, []arrival) {
	var traces []packetTrace
	var got []arrival
	for _, literal := range []*Inject{nil, in} {
		traces, got = tracker{decoder: &p.decoder, cluster: p.cluster, receivers: in.Receivers, literal: literal}.follow(events), nil
		for _, a := range read {
			if a.class == ordinary || literal != nil && (a.class != noise || bytes.HasSuffix(in.Packet, a.data)) {
				got = append(got, a)
			}
		}
		if t := traces[0]; len(t.path) > 0 && (t.drop != nil || len(got) > 0) {
			break
		}
	}
	return traces, got
}

// resembles tells a crafted packet that looks like noise from the real noise
// around it, such as the multicast reports that a new interface sends by a timer.
func (in *Inject) resembles(d *decoder, events []cluster.Event, i int) bool {
	e := &events[i]
	if e.Kind == cluster.Reported {
		// It is noise by the event that follows, which has the packet.
		e = &events[i+1]
	}
	const withChecksum = 4
	_, body := d.transport(e.EtherType, e.Packet)
	return len(body) > 0 && bytes.Contains(in.Packet, body[:min(len(body), withChecksum)])
}
