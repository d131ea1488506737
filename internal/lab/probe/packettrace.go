package probe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// packetTrace is what was seen of one packet.
type packetTrace struct {
	path []kernel.Hop
	// drop is where it ended, and again a further drop somewhere else.
	drop, again *cluster.Event
	icmp        *kernel.ICMP
	// answered means that it caused an ICMP error or a reset. Once inside a tunnel
	// those look like any packet, so a further drop is taken to be theirs.
	answered bool
}

// tracker sorts a probe's events into traces.
type tracker struct {
	*decoder
	cluster *cluster.Cluster
	// sender and receivers start traces even if they are machines, whose other
	// frames are in transit.
	sender    cluster.Endpoint
	receivers []cluster.Endpoint
	literal   literal
}

// follow returns a trace for each packet that an endpoint sent, and at least one.
func (k tracker) follow(events []cluster.Event) []packetTrace {
	events = k.blameUnderlay(k.withoutStrayCopies(events))
	traces := make([]packetTrace, 1, 2)
	var answerer cluster.Endpoint
	for i := range events {
		e, t := &events[i], &traces[len(traces)-1]
		class, icmp := k.classifyAt(events, i)
		if class == echoAnswer && answerer == nil {
			answerer = e.At
		}
		if isSpentEchoRequest(e, icmp) && (answerer != nil && e.At == answerer || k.sentAfterReport(events, i-1) == i+1) {
			continue
		}
		if k.literal.ownsEvent(k.decoder, class, events, i) {
			class = ordinary
		}
		switch class {
		case noise:
		case icmpError:
			if t.answered = true; t.icmp == nil {
				t.icmp = &kernel.ICMP{Type: icmp.Type, Code: icmp.Code}
			}
		case reset:
			t.answered = true
		default:
			if len(t.path) > 0 && (k.starts(events, i) || class == echoAnswer && len(traces) == 1 && t.startedAsRequest()) {
				traces = append(traces, packetTrace{})
			}
			k.add(&traces[len(traces)-1], e)
		}
	}
	return traces
}

// isSpentEchoRequest reports an event that, where a request has just been answered, is
// no drop. Linux 6.1 frees an ICMPv6 echo request in the same way whether or not it answers.
func isSpentEchoRequest(e *cluster.Event, icmp kernel.ICMP) bool {
	return e.Drop.Reason == unspecifiedReason && e.EtherType == unix.ETH_P_IPV6 && icmp.Type == layers.ICMPv6TypeEchoRequest
}

// classifyAt knows that a report carries no packet. The kernel sends an ICMP
// error before it frees the cause, so a program's drop of the error comes first.
func (d *decoder) classifyAt(events []cluster.Event, i int) (class, kernel.ICMP) {
	e := &events[i]
	if e.Kind != cluster.Reported {
		return d.classify(e.EtherType, e.Packet)
	}
	if rest := events[i+1:]; e.Hop.Dropped != "" && len(rest) > 0 && freedAt(rest[0], e.At) {
		class, icmp := d.classify(rest[0].EtherType, rest[0].Packet)
		if class == noise || class == icmpError && len(rest) > 1 && freedAt(rest[1], e.At) {
			return class, icmp
		}
	}
	return ordinary, kernel.ICMP{}
}

func freedAt(e cluster.Event, at cluster.Endpoint) bool { return e.Kind == cluster.Freed && e.At == at }

// starts reports whether an event is the first of a packet. A machine's program
// reports a packet just before the uplink shows it.
func (k tracker) starts(events []cluster.Event, i int) bool {
	e := &events[i]
	reported := k.sentAfterReport(events, i-1) == i || k.sentAfterReport(events, i-2) == i
	if k.sentAfterReport(events, i) < 0 && (!isSent(e) || reported) {
		return false
	}
	_, machine := e.At.(*cluster.Machine)
	return !machine || e.At == k.sender || slices.Contains(k.receivers, e.At)
}

func isSent(e *cluster.Event) bool { return e.Kind == cluster.Seen && e.Hop.Point == kernel.Sent }

// sentAfterReport returns the index at which the uplink shows the packet of a report,
// or -1. On Linux 6.1, the end of an echo request comes between the two for its answer.
func (d *decoder) sentAfterReport(events []cluster.Event, i int) int {
	if i < 0 || events[i].Kind != cluster.Reported {
		return -1
	}
	at := events[i].At
	sentAt := func(j int) bool { return j < len(events) && isSent(&events[j]) && events[j].At == at }
	if sentAt(i + 1) {
		return i + 1
	}
	if sentAt(i+2) && freedAt(events[i+1], at) {
		if class, _ := d.classify(events[i+2].EtherType, events[i+2].Packet); class == echoAnswer {
			return i + 2
		}
	}
	return -1
}

// startedAsRequest is false if an echo reply is the probe itself, as injected.
func (t *packetTrace) startedAsRequest() bool { return t.path[0].Point == kernel.Sent }

func (k tracker) add(t *packetTrace, e *cluster.Event) {
	ends := e.Kind == cluster.Freed || e.Hop.Dropped != ""
	if t.drop != nil {
		// Linux 6.1 gives no reason when a raw socket finds an ICMPv6 checksum wrong. The
		// stack's own drop follows, and tells what later kernels would have said.
		if t.drop.Drop.Reason == unspecifiedReason && e.At == t.drop.At && e.Drop.Reason == "ICMP_CSUM" {
			named := *t.drop
			named.Drop.Reason = "SKB_CSUM"
			t.drop = &named
		}
		// A program's drop is freed in the same place, as are a packet's segments.
		if ends && t.again == nil && e.At != t.drop.At && strayOn(e) == nil {
			t.again = e
		}
		return
	}
	if e.Kind != cluster.Freed {
		t.path = append(t.path, e.Hop)
	}
	if ends && !k.flooded(t, e) {
		t.drop = e
	}
}

// strayOn returns the machine whose bridge gave a frame to someone whom it was not for,
// or nil. That is a pod or, if the bridge is promiscuous, the machine itself.
func strayOn(e *cluster.Event) *cluster.Machine {
	if e.Drop.Reason != "OTHERHOST" {
		return nil
	}
	if s, ok := e.At.(*cluster.Sandbox); ok && s.Bridged() {
		return s.Machine()
	}
	if m, ok := e.At.(*cluster.Machine); ok && m.IsBridge(e.Drop.Index) {
		return m
	}
	return nil
}

// flooded reports a stray copy of a frame that has a receiver elsewhere. A frame
// for a MAC that nobody has, as from a stale neighbour entry, ends with its copies.
func (k tracker) flooded(t *packetTrace, e *cluster.Event) bool {
	m := strayOn(e)
	if m == nil {
		return false
	}
	const macLength = 6
	for _, hop := range slices.Backward(t.path) {
		// The node's copy is not seen as a frame, but it is the same as the pod's.
		if hop.Frame != nil && (hop.Place == e.Hop.Place || e.At == m) {
			return k.cluster.MachineWithMAC(hop.Frame[:macLength]) != nil
		}
	}
	return true
}

// dropped is the fate of a trace that has a drop.
func (t *packetTrace) dropped() (*kernel.Fate, error) {
	fate := &kernel.Fate{Place: t.drop.Hop.Place, ICMP: t.icmp, Path: t.path}
	fate.Reason, fate.Changes = explain(t.drop)
	if t.again != nil && !t.answered {
		return fate, fmt.Errorf("%w: dropped at %s (%s) and at %s (%s)", ErrTwoFates, fate.Place, fate.Reason, t.again.Hop.Place, reason(t.again))
	}
	return fate, nil
}

const kernelPrefix, unspecifiedReason = "kernel/", "NOT_SPECIFIED"

func reason(e *cluster.Event) string {
	reason, _ := explain(e)
	return reason
}

func explain(e *cluster.Event) (reason string, changes []kernel.MapChange) {
	if e.Hop.Dropped != "" {
		return e.Hop.Dropped, nil
	}
	// Most of XDP's drops are freed with no reason.
	if r, m := e.Drop.Reason, machineOf(e); m != nil && (r == "TC_INGRESS" || r == "TC_EGRESS" || r == "XDP" || r == unspecifiedReason) {
		if reason, changes, ok := m.Explain(e.Drop); ok {
			return reason, changes
		}
	}
	return cmp.Or(e.Counter, kernelPrefix+e.Drop.Reason), nil
}

// joined is the path of several packets, one after the other.
func joined(traces []packetTrace) (path []kernel.Hop) {
	for _, t := range traces {
		path = append(path, t.path...)
	}
	return path
}
