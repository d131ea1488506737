package ipsec

import (
	"hash/fnv"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/nodeid"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
)

// peer is another node, for as long as its object lives.
type peer struct {
	name, uid string
	reqID     uint32
	announced Announcement
	// built is the latest key that each of its states is known to have had.
	built map[xfrm.StateKey]string
	// derived are its tunnels as last planned, which saves deriving keys at each sweep.
	derived map[derivation]tunnel
	// refused is set once the lack of an ID has been logged.
	refused bool
}

// ReqID is what a node's states and policies are labelled with on its peers.
func ReqID(uid string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(uid))
	return hash.Sum32() >> 1 // fits the int of any netlink library
}

// peers keeps the table node_ids, from node events alone.
type peers struct {
	process seam.Process
	wake    func()
	ids     *nodeid.Map
	table   *mirror[datapath.AddrKey, datapath.NodeID]

	byName, byUID map[string]*peer
	// waiting are the peers without an ID, in order of arrival.
	waiting  []*peer
	restored bool

	dirtyAddrs set[datapath.AddrKey]
	dirtyIDs   set[uint16]
}

// owner returns the peer that has an ID, or nil.
func (p *peers) owner(id uint16) *peer { return p.byUID[p.ids.Owner(id)] }

// touch marks the rows of a node, as it is now, for the next flush.
func (p *peers) touch(uid string) {
	for _, addr := range p.ids.Addresses(uid) {
		p.dirtyAddrs.add(datapath.AddrKey{IP: addr})
	}
	if id := p.ids.ID(uid); id != 0 {
		p.dirtyIDs.add(id)
	}
}

// restore takes up the IDs of an earlier life. served maps a ReqID to the ID of
// its states, which says more than an address that may have changed hands.
func (p *peers) restore(nodes []*seam.Object, served map[uint32]uint16) {
	p.restored = true
	var live []nodeid.Node
	for _, node := range nodes {
		if node.Name != p.process.Node() {
			p.ids.Adopt(node.UID, served[ReqID(node.UID)])
			live = append(live, nodeid.Node{UID: node.UID, Addresses: AddressesOf(node)})
		}
	}
	rows := make(map[netip.Addr]uint16, len(p.table.rows))
	for key, row := range p.table.rows {
		rows[key.IP] = row.ID
	}
	p.ids.Restore(rows, live)
	if p.process.Bugs().On(BugMissedDelete) {
		for _, key := range p.table.keys() {
			p.keepUntilDeleted(key.IP, rows[key.IP])
		}
	}
}

// update takes in a peer's object, which is nil if it is gone.
func (p *peers) update(name string, node *seam.Object) {
	known := p.byName[name]
	if known != nil && known.uid != uidOf(node) {
		p.touch(known.uid)
		p.ids.Delete(known.uid)
		delete(p.byName, name)
		delete(p.byUID, known.uid)
		known = nil
	}
	if node == nil {
		return
	}
	addresses := AddressesOf(node)
	if known == nil {
		known = &peer{name: name, uid: node.UID, reqID: ReqID(node.UID), built: map[xfrm.StateKey]string{}}
		p.byName[name], p.byUID[node.UID] = known, known
		p.waiting = append(p.waiting, known)
		if p.process.Bugs().On(BugLeakOnAddressChange) {
			p.adoptMapped(node.UID, addresses)
		}
		if p.process.Bugs().On(BugIDFromPodEvents) {
			p.adoptAllocatedForAddress(node.UID, addresses)
		}
	}
	known.announced = AnnouncementOf(node)
	if p.process.Bugs().On(BugLeakOnAddressChange) {
		addresses = union(addresses, p.ids.Addresses(node.UID))
	}
	p.touch(node.UID)
	p.ids.SetAddresses(nodeid.Node{UID: node.UID, Addresses: addresses})
	p.touch(node.UID)
}

// allocate serves the waiting peers. Only a delete can free an ID, so those
// left over are tried again at every pass rather than on a timer.
func (p *peers) allocate() {
	p.waiting = slices.DeleteFunc(p.waiting, func(w *peer) bool {
		if p.byUID[w.uid] == nil {
			return true
		}
		_, err := p.ids.Allocate(w.uid)
		if err == nil {
			p.touch(w.uid)
		} else if !w.refused {
			w.refused = true
			p.process.Log().Errorf("node %s: %v", w.name, err)
		}
		return err == nil
	})
}

// audit marks every row for the next flush, and logs those that are in conflict.
func (p *peers) audit() {
	for _, key := range p.table.keys() {
		p.dirtyAddrs.add(key)
		got, want := p.table.rows[key].ID, p.ids.Lookup(key.IP)
		if got == want {
			continue
		}
		if holder := p.byUID[p.ids.Holder(key.IP)]; holder != nil && want != 0 {
			p.process.Log().Errorf("node %s has two IDs, %d and %d", holder.name, want, got)
		}
		if owner := p.owner(got); owner != nil {
			p.process.Log().Errorf("ID %d of node %s holds a stranger's address, %s", got, owner.name, key.IP)
		}
	}
	for addr, id := range p.ids.Dump() {
		p.dirtyAddrs.add(datapath.AddrKey{IP: addr})
		p.dirtyIDs.add(id)
	}
}

func (p *peers) flush() error {
	dirty := p.dirtyAddrs
	p.dirtyAddrs = set[datapath.AddrKey]{}
	return p.table.flush(dirty, func(key datapath.AddrKey) (datapath.NodeID, bool) {
		id := p.ids.Lookup(key.IP)
		return datapath.NodeID{ID: id}, id != 0
	})
}
