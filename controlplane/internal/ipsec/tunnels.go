package ipsec

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
)

// tunnels decides which tunnels the node has, and when it announces and uses them.
type tunnels struct {
	xfrmTables
	process seam.Process
	peers   *peers
	keys    seam.Cache
	self    announcer
	// rekeyed is set by a key event, which concerns every peer.
	rekeyed bool
}

// plan is the tunnels that a peer should have, by SPI.
type plan struct {
	id      uint16
	peer    *peer
	tunnels map[uint8]tunnel
}

func startTunnels(p seam.Process, peers *peers, wake func()) *tunnels {
	t := &tunnels{xfrmTables: openXFRM(p), process: p, peers: peers, self: announcer{process: p}}
	t.keys = p.Client().Watch(KindKey, func(seam.Event) {
		t.rekeyed = true
		wake()
	})
	return t
}

func (t *tunnels) dirty() []uint16 { return slices.Sorted(maps.Keys(t.peers.dirtyIDs)) }

// prune removes the tunnels of nodes that are gone.
func (t *tunnels) prune(full bool) error {
	if full {
		maps.Copy(t.peers.dirtyIDs, t.ids())
	}
	for _, id := range t.dirty() {
		owner := t.peers.owner(id)
		if t.peers.ids.Owner(id) == "" || owner != nil && t.servesAnother(id, owner.reqID) {
			if err := t.clear(id); err != nil {
				return err
			}
		}
	}
	if full {
		return t.pruneStrangers()
	}
	return nil
}

// pruneStrangers needs no key to remove a state that was not made for its peer.
// Any policy stays, as the sign that the state's own key is spent.
func (t *tunnels) pruneStrangers() error {
	for _, key := range t.states.keys() {
		if owner := t.peers.owner(key.ID); owner != nil && t.states.rows[key].ReqID != owner.reqID {
			if err := t.states.delete(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// reconcile brings the dirty peers' tunnels up to date. node is the agent's own.
func (t *tunnels) reconcile(node *seam.Object) error {
	if replaced := t.self.follow(node); replaced || t.rekeyed {
		t.touchAll()
	}
	t.rekeyed = false
	ring := keyringOf(t.keys.Get(KeyName))
	plans, err := t.plans(ring)
	if err != nil {
		return err
	}
	// Without the catch-all policy, the kernel has lost all that was built.
	lost := !t.policies.has(xfrm.CatchAll) || slices.ContainsFunc(plans, t.rebuilds)
	if t.self.gone || lost || t.self.needsEpoch() {
		if err := t.startAfresh(); err != nil {
			return err
		}
		if plans, err = t.plans(ring); err != nil {
			return err
		}
	}
	if err := t.policies.put(xfrm.CatchAll, xfrm.Policy{Action: xfrm.Block}); err != nil {
		return err
	}
	t.peers.dirtyIDs = set[uint16]{}
	// Until the key is known, whatever tunnels there are stay as they are.
	if t.self.gone || len(ring.generations) == 0 {
		return nil
	}
	return t.apply(ring, plans)
}

func (t *tunnels) touchAll() {
	for _, id := range t.peers.ids.IDs() {
		t.peers.dirtyIDs.add(id)
	}
}

// startAfresh raises the epoch, which voids every key, and removes every tunnel.
func (t *tunnels) startAfresh() error {
	if !t.self.gone {
		if err := t.self.raise(); err != nil {
			return err
		}
	}
	t.touchAll()
	for _, id := range t.dirty() {
		if owner := t.peers.owner(id); owner != nil {
			clear(owner.built)
		}
		if err := t.clear(id); err != nil {
			return err
		}
	}
	return nil
}

func (t *tunnels) plans(ring keyring) ([]plan, error) {
	var plans []plan
	here := end{t.self.uid, t.self.current.Epoch, t.self.current.IP}
	for _, id := range t.dirty() {
		peer := t.peers.owner(id)
		if peer == nil || peer.announced.Epoch == 0 {
			continue
		}
		there := end{peer.uid, peer.announced.Epoch, peer.announced.IP}
		p := plan{id, peer, map[uint8]tunnel{}}
		derived := make(map[derivation]tunnel, len(ring.generations))
		for _, g := range ring.generations {
			d := derivation{ring.uid, g, here, there}
			want, ok := peer.derived[d]
			if !ok {
				var err error
				if want, err = d.tunnel(); err != nil {
					return nil, err
				}
			}
			p.tunnels[g.SPI], derived[d] = want, want
		}
		peer.derived = derived
		plans = append(plans, p)
	}
	return plans, nil
}

func (t *tunnels) apply(ring keyring, plans []plan) error {
	if t.process.Bugs().On(BugKeyAnnouncedEarly) {
		if err := t.announce(ring); err != nil {
			return err
		}
	}
	for _, p := range plans {
		if err := t.install(p); err != nil {
			return err
		}
	}
	if err := t.announce(ring); err != nil {
		return err
	}
	for _, p := range plans {
		if err := t.choose(ring, p); err != nil {
			return err
		}
	}
	return t.announce(ring)
}

// choose sends to a peer with the newest generation that it can receive.
func (t *tunnels) choose(ring keyring, p plan) error {
	key := datapath.NodeIDKey{ID: p.id}
	for _, g := range slices.Backward(ring.generations) {
		if p.peer.announced.has(ring.uid, g.Number) {
			return t.chosen.put(key, datapath.EncryptKey{Key: g.SPI})
		}
	}
	return t.chosen.delete(key)
}

// announce also says what the node really sends with. What its peers announce
// cannot tell the operator that, since the agent may not have heard of it.
func (t *tunnels) announce(ring keyring) error {
	oldest := len(ring.generations) - 1
	for i, g := range ring.generations[:oldest] {
		if t.sendsWith(g.SPI) {
			oldest = i
			break
		}
	}
	return t.self.announce(ring.uid, ring.numbers(), ring.generations[oldest].Number)
}
