package probe

import (
	"bytes"
	"slices"

	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// literal describes an injected packet that itself looks like an answer, or like noise.
// The zero value is a probe that does not.
type literal struct {
	packet  []byte
	classes []class
}

// has reports whether a packet of the class is to be taken for the probe.
func (l literal) has(c class) bool { return slices.Contains(l.classes, c) }

// literalOf finds the class of a packet, looking into IP tunnels.
func (d *decoder) literalOf(in *Inject) literal {
	tunnels := map[layers.IPProtocol]uint16{layers.IPProtocolIPv4: unix.ETH_P_IP, layers.IPProtocolIPv6: unix.ETH_P_IPV6}
	for etherType, packet := in.EtherType, in.Packet; ; {
		protocol, body := d.transport(etherType, packet)
		if tunnels[protocol] == 0 {
			c, _ := d.classify(etherType, packet)
			return literal{in.Packet, []class{c}}
		}
		etherType, packet = tunnels[protocol], body
	}
}

// interpret tells the packet from the answers to it. If there is nothing but what
// looks like an answer or noise, then that is what its ESP or its fragments held.
func (p *Prober) interpret(in *Inject, events []cluster.Event, read []arrival) (traces []packetTrace, got []arrival) {
	// A machine that has not read the packet is only passing it on.
	var receivers []cluster.Endpoint
	for _, a := range read {
		receivers = append(receivers, a.socket.at)
	}
	for _, l := range []literal{p.decoder.literalOf(in), {in.Packet, []class{noise, icmpError, reset, echoAnswer}}} {
		traces, got = tracker{decoder: &p.decoder, cluster: p.cluster, receivers: receivers, literal: l}.follow(events), nil
		for _, a := range read {
			if a.class == ordinary || l.has(a.class) && (a.class != noise || bytes.HasSuffix(in.Packet, a.data)) {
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
func (l literal) resembles(d *decoder, events []cluster.Event, i int) bool {
	e := &events[i]
	if e.Kind == cluster.Reported {
		// It is noise by the event that follows, which has the packet.
		e = &events[i+1]
	}
	const withChecksum = 4
	_, body := d.transport(e.EtherType, e.Packet)
	return bytes.Contains(l.packet, body[:min(len(body), withChecksum)]) && e.EtherType != unix.ETH_P_ARP
}
