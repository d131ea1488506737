package probe

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// An injected packet may itself look like an answer or like noise. It is told from those by
// the start of its upper layer, which reaches as far as TCP's flags.
const upperStartLen = 16

func startOf(upper []byte) []byte { return upper[:min(len(upper), upperStartLen)] }

// literal recognises an injected packet. The zero value is for a probe from a socket.
type literal struct {
	*Inject
	// anyAnswer takes every answer for the packet, for when its bytes are no guide.
	anyAnswer bool
}

// owns reports whether a packet of the class, whose upper layer starts so, is the injected one.
func (l literal) owns(c class, start []byte) bool {
	switch {
	case c == ordinary:
		return true
	case l.Inject == nil:
		return false
	}
	return l.anyAnswer && c != noise || bytes.Contains(l.Packet, start) || bytes.Contains(l.Sealed, start)
}

// ownsEvent is owns for an event of that class.
func (l literal) ownsEvent(d *decoder, c class, events []cluster.Event, i int) bool {
	if c == ordinary || l.Inject == nil {
		return c == ordinary
	}
	e := &events[i]
	if e.Kind == cluster.Reported {
		// It has its class from the event that follows, which has the packet.
		e = &events[i+1]
	}
	_, upper := d.transport(e.EtherType, e.Packet)
	return e.EtherType != unix.ETH_P_ARP && l.owns(c, startOf(upper))
}

// interpret tells the packet from the answers to it. If there is nothing but what looks like an
// answer, then that is the packet as NAT has rewritten it, or as it came out of captured ESP.
func (p *Prober) interpret(in *Inject, events []cluster.Event, read []arrival) (traces []packetTrace, got []arrival) {
	// A machine that has not read the packet is only passing it on.
	var receivers []cluster.Endpoint
	for _, a := range read {
		receivers = append(receivers, a.socket.at)
	}
	for _, l := range []literal{{in, false}, {in, true}} {
		traces, got = tracker{decoder: &p.decoder, cluster: p.cluster, receivers: receivers, literal: l}.follow(events), nil
		for _, a := range read {
			if l.owns(a.class, a.start) {
				got = append(got, a)
			}
		}
		if t := traces[0]; len(t.path) > 0 && (t.drop != nil || len(got) > 0) {
			break
		}
	}
	return traces, got
}
