package oracle

import (
	"time"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// A search probes often, and mostly little has changed in between. So it leaves out a packet
// that was delivered when it was last sent, if:
//
//   - it is the small one of its path, and nothing has been written on the node of either end;
//   - or it is another, the small ones of both directions still go the same way, and nothing
//     has been written that may treat it otherwise than those.
//
// A packet to the internet is also sent once the clock has moved, since NAT keeps flows, which age.
//
// The same fate can become a wrong one, as when an agent fails to write. So a packet is also sent once
// a step has changed what is expected of its path, and the small one once its path has become calm.

// delivery is when a trial last succeeded, and a hash of the way that its packet took.
type delivery struct {
	at    world.Moment
	clock time.Duration
	way   uint64
	event int
	calm  bool
}

func (r *round) prepareSkipping() (err error) {
	if r.deliveries != nil && !r.converged && len(r.world.Scenario.Agents) == 0 {
		r.began, r.skips, err = r.world.NoteChanges()
	}
	return err
}

func (r round) stillDelivered(t trial) bool {
	last, ok := r.deliveries[t]
	switch {
	case !ok || !r.skips || last.event < max(r.disturbedAt(t.path), r.opened):
		return false
	case t.traffic == smallUDP && !last.calm && r.isCalm(t.path):
		return false
	case t.to == nil:
		return last.clock == r.world.Now() && r.world.LastChange(t.from, t.from) <= last.at
	case t.traffic == smallUDP:
		return r.world.LastChange(t.from, t.to) <= last.at
	}
	return r.world.LastSelectiveChange(t.from, t.to) <= last.at
}

func (r round) isCalm(p path) bool {
	_, behind := r.now().behindOn(p)
	return !behind
}

func (r round) noteDelivery(t trial, sent *Packet, delivered bool) {
	if !r.skips {
		return
	}
	last, now := r.deliveries[t], delivery{r.began, r.world.Now(), hashWay(sent.Fate), sent.event, r.isCalm(t.path)}
	if t.traffic == smallUDP && t.to != nil && (!delivered || last.way != now.way) {
		// A connection, and an error about a size, use both directions.
		for _, p := range []path{t.path, {t.to, t.from, t.family}} {
			for _, traffic := range allTraffic[1:] {
				delete(r.deliveries, trial{p, traffic})
			}
		}
	}
	if delivered {
		r.deliveries[t] = now
	} else {
		delete(r.deliveries, t)
	}
}

// hashWay covers the places that a packet passed, and its size at each, which shows its tunnels.
func hashWay(f *kernel.Fate) (hash uint64) {
	for i := range f.Path {
		hop := &f.Path[i]
		hash = stablehash.Text(stablehash.Text(hash+uint64(len(hop.Frame)), hop.Place), hop.Point)
	}
	return hash
}
