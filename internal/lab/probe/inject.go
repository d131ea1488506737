package probe

import (
	"bytes"
	"errors"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// Inject describes a crafted packet that arrives on a node's uplink.
type Inject struct {
	At *cluster.Machine
	// Packet is an IP packet, and may be malformed.
	Packet    []byte
	EtherType uint16
	// Protocol, Port and IPv6 are those of the innermost layers, and say what
	// the Receivers listen for. With no Protocol they do not listen.
	Protocol  string
	Port      uint16
	IPv6      bool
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
		traces, got = in.interpret(&p.decoder, events, read)
		return len(got) > 0 || traces[0].drop != nil, err
	})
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
	b := binding{protocol: in.Protocol, ipv6: in.IPv6}
	if in.Protocol == UDP {
		b.port = in.Port
	}
	return p.openAt(in.Receivers, b)
}

// interpret tells the packet from the answers to it. If there is nothing but
// what looks like an answer or noise, then the packet itself looks like that.
func (in *Inject) interpret(d *decoder, events []cluster.Event, read []arrival) ([]packetTrace, []arrival) {
	var traces []packetTrace
	var got []arrival
	for _, literal := range []*Inject{nil, in} {
		traces, got = tracker{decoder: d, receivers: in.Receivers, literal: literal}.follow(events), nil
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
