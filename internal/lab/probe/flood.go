package probe

import (
	"bytes"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// withoutStrayCopies leaves one packet of each frame that the underlay flooded. The
// copies that went to machines which had no use for them are removed. If that is all
// of them, the frame is dropped as NoRoute.
func (k tracker) withoutStrayCopies(events []cluster.Event) []cluster.Event {
	if !slices.ContainsFunc(events, isFlooded) {
		return events
	}
	stray := make([]bool, len(events))
	var kept []cluster.Event
	for i, e := range events {
		if !isFlooded(e) {
			if !stray[i] {
				kept = append(kept, e)
			}
		} else if class, _ := k.classify(e.EtherType, e.Packet); class != noise || k.literal.ownsEvent(k.decoder, class, events, i) {
			if k.markStrays(&e, events[i+1:], stray[i+1:]) == e.Copies {
				kept = append(kept, e.DroppedInUnderlay(cluster.NoRoute))
			}
		}
	}
	return kept
}

func isFlooded(e cluster.Event) bool { return e.Kind == cluster.Flooded }

// markStrays marks what happened to the copies of a frame on the machines that lack
// its MAC, and returns how many of those have dropped theirs.
func (k tracker) markStrays(flood *cluster.Event, later []cluster.Event, stray []bool) int {
	owner := k.cluster.MachineWithMAC(flood.To)
	// A machine's program may take a frame for a MAC that no interface has, so its
	// copy is known to be stray only once it is dropped.
	seen, dropped := map[*cluster.Machine][]int{}, map[*cluster.Machine]bool{}
	for i := range later {
		e := &later[i]
		m := machineOf(e)
		if m == nil || m == owner || m == flood.Port && e.Kind != cluster.Freed {
			continue
		}
		if e.Kind == cluster.Reported {
			// A report has no packet, and is the copy's if it follows that at once.
			if n := len(seen[m]); n > 0 && seen[m][n-1] == i-1 {
				seen[m] = append(seen[m], i)
			}
		} else if !isFlooded(*e) && e.Hop.Point != kernel.Sent && samePacket(e, flood) {
			seen[m] = append(seen[m], i)
			dropped[m] = dropped[m] || e.Kind == cluster.Freed || e.Hop.Dropped != ""
		}
	}
	count := 0
	for m, indexes := range seen {
		if dropped[m] && m != flood.Port {
			count++
		}
		for _, i := range indexes {
			stray[i] = stray[i] || dropped[m] || owner != nil
		}
	}
	return count
}

// machineOf returns the machine on which, or at whose port, an event happened, or nil.
func machineOf(e *cluster.Event) *cluster.Machine {
	at := e.At
	if at == nil {
		at = e.Port
	}
	if s, ok := at.(*cluster.Sandbox); ok {
		return s.Machine()
	}
	m, _ := at.(*cluster.Machine)
	return m
}

// samePacket compares as much as both events have. That of a drop may be cut short.
func samePacket(a, b *cluster.Event) bool {
	n := min(len(a.Packet), len(b.Packet))
	return n > 0 && a.EtherType == b.EtherType && bytes.Equal(a.Packet[:n], b.Packet[:n])
}
