package world

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// This file tells when the kernel last changed in a way that may bear on the packets between
// two sandboxes. It knows nothing of what a change does to them.

// Moment orders the changes to the kernel. It counts as the versions of tables do.
type Moment int64

// writeTimes are the last writes to a node's tables.
type writeTimes struct {
	// latest is of all writes. selective is of those that may tell packets apart by their protocol,
	// ports or size, but for the ones that hostRoutes and Sandbox.linkWritten have.
	latest, selective Moment
	hostRoutes        map[netip.Addr]Moment
}

// wiring is what lies between the nodes.
type wiring struct {
	uplinks           []uplink
	routes            []kernel.UnderlayRoute
	rewired, rerouted Moment
}

type uplink struct {
	host      *cluster.Machine
	addresses kernel.Addresses
	mtu       int
}

func (w *World) tick() Moment {
	w.tableWrites++
	return Moment(w.tableWrites)
}

// NoteUnknownChange must be called when the kernel may change other than through a table.
func (w *World) NoteUnknownChange() { w.wiring.rewired = w.tick() }

// noteWrite takes the key of the one row that changes, or nil.
func (n *Node) noteWrite(table string, key any) {
	now := Moment(n.world.tableWrites)
	n.writes.latest = now
	switch key := key.(type) {
	case kernel.LinkKey:
		if sb := n.world.sandboxes[key.Name]; sb != nil {
			sb.linkWritten = now
			return
		}
	case kernel.RouteKey:
		if key.To.IsSingleIP() && !n.world.isMachineAddress(key.To.Addr()) {
			if n.writes.hostRoutes == nil {
				n.writes.hostRoutes = map[netip.Addr]Moment{}
			}
			n.writes.hostRoutes[key.To.Addr()] = now
			return
		}
	}
	if !n.world.Scenario.Language.Tables[table].ByAddress {
		n.writes.selective = now
	}
}

func (w *World) isMachineAddress(addr netip.Addr) bool {
	return slices.ContainsFunc(w.Machines(), func(n *Node) bool {
		return addr == n.addresses.IP || addr == n.addresses.IPv6 || addr == n.addresses.RouterIP
	})
}

// NoteChanges takes in what has changed other than through the tables, and returns the present
// moment. known is false if the kernel may change unseen, as it may once an outside program has run.
func (w *World) NoteChanges() (now Moment, known bool, err error) {
	var uplinks []uplink
	for _, n := range w.Machines() {
		if n.Host.Tainted() {
			return 0, false, nil
		}
		n.Version(string(kernel.Links))
		uplinks = append(uplinks, uplink{n.Host, n.addresses, n.Host.UplinkMTU()})
	}
	if !slices.Equal(uplinks, w.wiring.uplinks) {
		w.wiring.uplinks = uplinks
		w.NoteUnknownChange()
	}
	err = w.SyncUnderlay()
	return Moment(w.tableWrites), true, err
}

// LastChange is the last one to the underlay, or to the node of either sandbox.
func (w *World) LastChange(a, b *Sandbox) Moment {
	return max(w.wiring.rewired, w.wiring.rerouted, a.Node.writes.latest, b.Node.writes.latest)
}

// LastSelectiveChange is the last of those that may tell the packets between two sandboxes apart
// by their protocol, ports or size. The link and the host routes of a third sandbox do not count.
func (w *World) LastSelectiveChange(a, b *Sandbox) Moment {
	last := max(w.wiring.rewired, a.linkWritten, b.linkWritten)
	for _, n := range [...]*Node{a.Node, b.Node} {
		last = max(last, n.writes.selective)
		for _, addrs := range [...][]netip.Addr{a.addrs, b.addrs} {
			for _, addr := range addrs {
				last = max(last, n.writes.hostRoutes[addr])
			}
		}
	}
	return last
}
