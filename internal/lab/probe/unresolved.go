package probe

import (
	"net/netip"
	"slices"

	"github.com/google/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

const neighborFailed = "NEIGH_FAILED"

// blameUnderlay replaces the kernel's drop of a packet whose next hop never answered,
// where the underlay is why. The packet then has the fate that it would have had with
// the neighbour known, whatever the age of the sender's cache.
func (k tracker) blameUnderlay(events []cluster.Event) []cluster.Event {
	for i := range events {
		e := &events[i]
		// IPv6 gives no reason for this drop.
		if r := e.Drop.Reason; r != neighborFailed && (r != unspecifiedReason || e.EtherType != unix.ETH_P_IPV6) {
			continue
		}
		if reason := k.whyUnanswered(e, events[:i]); reason != "" {
			events = slices.Clone(events)
			events[i] = e.DroppedInUnderlay(reason)
		}
	}
	return events
}

// whyUnanswered returns the underlay's reason for the silence after the last
// solicitation from the place of a drop, or "".
func (k tracker) whyUnanswered(drop *cluster.Event, before []cluster.Event) string {
	for i, e := range slices.Backward(before) {
		if e.At != drop.At || !originates(before, i) {
			continue
		}
		if target, asks := k.neighborMessage(&e); asks && target.Is6() == (drop.EtherType == unix.ETH_P_IPV6) {
			return k.followSolicitation(&e, target, before[i+1:])
		}
	}
	return ""
}

// originates reports whether an event is a frame leaving the place that made it. A
// macvlan pod's frames leave by its machine's uplink too.
func originates(events []cluster.Event, i int) bool {
	e := &events[i]
	return isSent(e) && !slices.ContainsFunc(events[:i], func(earlier cluster.Event) bool {
		return isSent(&earlier) && earlier.At != e.At && samePacket(&earlier, e)
	})
}

func (k tracker) followSolicitation(sent *cluster.Event, target netip.Addr, later []cluster.Event) (reason string) {
	// A machine's frames are seen only on its uplink, so this one was for the underlay.
	if isMachine(sent.At) && !slices.ContainsFunc(k.cluster.Machines(), func(m *cluster.Machine) bool { return m.Holds(target) }) {
		reason = cluster.NoRoute
	}
	for i := range later {
		e := &later[i]
		about, asks := k.neighborMessage(e)
		switch m := machineOf(e); {
		case about != target:
		case !asks && e.At == sent.At && e.Hop.Point == kernel.Received:
			return ""
		case e.Hop.Dropped == cluster.LinkCut && m != nil && (m == machineOf(sent)) != m.Holds(target):
			// The cut is at the sender's port or at the holder's, and they are not the same.
			reason = cluster.LinkCut
		}
	}
	return reason
}

// neighborMessage returns the address that an ARP packet or a neighbour discovery
// message asks or answers for, or the zero Addr.
func (d *decoder) neighborMessage(e *cluster.Event) (about netip.Addr, asks bool) {
	if e.EtherType == unix.ETH_P_ARP {
		// The offsets are those for IPv4 over Ethernet.
		const operationAt, senderAt, askedAt, length = 7, 14, 24, 28
		switch {
		case len(e.Packet) < length:
			return about, false
		case e.Packet[operationAt] == layers.ARPRequest:
			return netip.AddrFrom4([4]byte(e.Packet[askedAt:])), true
		}
		return netip.AddrFrom4([4]byte(e.Packet[senderAt:])), false
	}
	const targetAt, targetEnd = 8, 24
	protocol, body := d.transport(e.EtherType, e.Packet)
	if protocol != layers.IPProtocolICMPv6 || len(body) < targetEnd {
		return about, false
	}
	if asks = body[0] == layers.ICMPv6TypeNeighborSolicitation; asks || body[0] == layers.ICMPv6TypeNeighborAdvertisement {
		about, _ = netip.AddrFromSlice(body[targetAt:targetEnd])
	}
	return about, asks
}

// unreportedFailure stands in for the drop of a packet whose next hop never answered.
// The kernel frees that packet from a timer, and the tracepoint does not always report
// it. The sender's neighbour table shows that it gave up: the entry has failed, or has
// since been collected.
func (d *decoder) unreportedFailure(events []cluster.Event) (drop cluster.Event, ok bool) {
	for i, e := range slices.Backward(events) {
		target, asks := d.neighborMessage(&e)
		if !asks || !originates(events, i) {
			continue
		}
		neighbors, err := e.At.Netlink().NeighList(0, netlink.FAMILY_ALL)
		if err != nil || slices.ContainsFunc(neighbors, func(n netlink.Neigh) bool {
			return n.State != netlink.NUD_FAILED && n.IP.Equal(target.AsSlice())
		}) {
			continue
		}
		drop = cluster.Event{Kind: cluster.Freed, At: e.At, Hop: kernel.Hop{Place: e.Hop.Place}, EtherType: cluster.EtherType(target)}
		if drop.Drop.Reason = neighborFailed; target.Is6() {
			drop.Drop.Reason = unspecifiedReason
		}
		return drop, true
	}
	return drop, false
}
