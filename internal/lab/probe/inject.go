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

// Inject describes a crafted packet that arrives on a node's uplink, or leaves a pod.
type Inject struct {
	At *cluster.Machine
	// From, if set, is the sandbox on that machine which sends the packet.
	From *cluster.Sandbox
	// Packet is an IP packet, and may be malformed.
	Packet    []byte
	EtherType uint16
	// Sealed is what the packet's ESP holds, if that is known.
	Sealed []byte
	// FragmentOf is the zero value unless the packet is, or carries, a fragment.
	FragmentOf Datagram
	// Protocol, To and Payload are those of the innermost layers, and say what to
	// listen for. With no Protocol nobody listens, unless an earlier
	// fragment has said what for. Only UDP needs its Payload.
	Protocol string
	To       netip.AddrPort
	Payload  []byte
	// Receivers and Often are as in Send.
	Receivers []cluster.Endpoint
	Often     bool
}

// Datagram is what the fragments of one packet have in common.
type Datagram struct {
	Src, Dst netip.Addr
	ID       uint32
}

// Inject waits for the fate of a crafted packet. TCP and ICMP are delivered once
// a raw socket has read them and the stack has found the checksum right.
func (p *Prober) Inject(in Inject) (*kernel.Fate, error) {
	defer p.finish()
	if first, ok := p.firstFragments[in.FragmentOf]; ok && in.Protocol == "" {
		in.Protocol, in.To, in.Payload = first.Protocol, first.To, first.Payload
	}
	if err := p.startInject(&in); err != nil {
		return nil, err
	}
	var read, got []arrival
	var traces []packetTrace
	var kept *kernel.Fate
	err := p.await(func(events []cluster.Event) (_ bool, err error) {
		read, err = p.readAll(read, func(a arrival) bool { return in.Protocol == "" || a.socket.protocol == in.Protocol })
		if slices.ContainsFunc(events, p.decoder.mayHoldFragment) {
			p.cluster.FragmentPassed()
		}
		traces, got = p.interpret(&in, slices.DeleteFunc(slices.Clone(events), isConsumed), read)
		if kept = nil; len(got) > 0 || traces[0].drop != nil || err != nil {
			return true, err
		}
		kept, err = p.keptFate(&in, events)
		return kept != nil, err
	})
	if kept != nil && err == nil {
		if kept.Path = traces[0].path; kept.Reason == AwaitingFragments && in.Protocol != "" && in.FragmentOf != (Datagram{}) {
			p.firstFragments[in.FragmentOf] = Inject{Protocol: in.Protocol, To: in.To, Payload: bytes.Clone(in.Payload)}
		}
		return kept, nil
	}
	if len(got) == 0 && err == nil {
		if a, ok := in.reachedStack(&p.decoder, traces[0].drop); ok {
			got = append(got, a)
		}
	}
	fate, _, err := judge(traces, got, err)
	return fate, err
}

func (p *Prober) startInject(in *Inject) error {
	if in.At == nil {
		return errors.New("an injected packet needs a node")
	}
	if err := p.listenFor(in); err != nil {
		return err
	}
	if err := p.cluster.ArmForCrafted(); err != nil {
		return err
	}
	if in.From != nil {
		return in.From.Inject(in.EtherType, in.Packet)
	}
	return in.At.Inject(in.EtherType, in.Packet)
}

func (p *Prober) listenFor(in *Inject) error {
	if in.Protocol == "" {
		return nil
	}
	if err := checkProtocol(in.Protocol); err != nil {
		return err
	}
	b := binding{protocol: in.Protocol, ipv6: in.To.Addr().Is6()}
	listeners := in.Receivers
	switch {
	case in.Protocol == UDP && in.To.Port() == 0:
		// No socket can have that port.
		return nil
	case in.Protocol == UDP:
		b.port = in.To.Port()
	case in.Protocol == ICMP:
		// A node has no catch-all socket for what was addressed to it.
		listeners = append(slices.Clip(listeners), in.At)
		for _, m := range p.cluster.Machines() {
			if m.Holds(in.To.Addr()) {
				listeners = append(listeners, m)
			}
		}
	}
	if err := p.openAt(listeners, b); err != nil || in.Protocol == TCP {
		return err
	}
	for _, open := range p.sockets {
		open.often = in.Often && open.protocol == UDP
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
