package ipsec

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/seam"
)

// announcer writes the announcement on the agent's own node. Since nothing else
// does, its memory is ahead of the cache.
type announcer struct {
	process seam.Process
	// uid and ip are those of the cached node. gone is set if that is no more.
	uid  string
	ip   netip.Addr
	gone bool

	current Announcement
	// raising and unsure mean that a write failed, and yet may have happened.
	raising, unsure bool
}

// follow takes in the node's cached object, and reports whether it is another one.
func (a *announcer) follow(node *seam.Object) (replaced bool) {
	replaced = uidOf(node) != a.uid
	if replaced || node == nil {
		*a = announcer{process: a.process, uid: uidOf(node), gone: node == nil, current: AnnouncementOf(node)}
	}
	a.ip = seam.Spec[seam.NodeSpec](node).IP
	return replaced
}

// needsEpoch reports whether states must not be built in the present epoch.
func (a *announcer) needsEpoch() bool {
	return a.raising || a.current.Epoch == 0 || a.current.IP != a.ip
}

// raise starts a new epoch, in which no state is installed yet.
func (a *announcer) raise() error {
	a.raising = true
	if err := a.write(func(live Announcement) Announcement { return Announcement{Epoch: live.Epoch + 1, IP: a.ip} }); err != nil {
		return fmt.Errorf("raise the epoch: %w", err)
	}
	a.raising = false
	return nil
}

func (a *announcer) announce(keyUID string, generations []int64, sending int64) error {
	next := Announcement{a.current.Epoch, a.current.IP, keyUID, generations, sending}
	if a.gone || !a.unsure && next.equal(a.current) {
		return nil
	}
	if err := a.write(func(Announcement) Announcement { return next }); err != nil {
		return fmt.Errorf("announce generations: %w", err)
	}
	return nil
}

func (a *announcer) write(change func(live Announcement) Announcement) error {
	a.unsure = true
	node, err := seam.Mutate(a.process.Client(), seam.KindNode, a.process.Node(), func(node *seam.Object) *seam.Object {
		live := AnnouncementOf(node)
		if next := change(live); node.UID == a.uid && !next.equal(live) {
			return seam.WithStatus(node, NodeStatus{IPsec: next})
		}
		return nil
	})
	switch {
	case errors.Is(err, seam.ErrNotFound) || err == nil && node.UID != a.uid:
		a.gone = true // its event is on the way
	case err != nil:
		return err
	default:
		a.current, a.unsure = AnnouncementOf(node), false
	}
	return nil
}
