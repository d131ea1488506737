package ipsec

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func invariants() []sim.Invariant {
	return []sim.Invariant{
		{Name: "unique-node-id", When: sim.AfterStep, Check: checkUniqueIDs},
		{Name: "no-plaintext", When: sim.EveryProbe, Check: checkNoPlaintext},
		{Name: "no-leaks", When: sim.Converged, Check: checkNoLeaks},
		{Name: "fresh-keys", When: sim.Converged, Check: checkFreshKeys},
	}
}

// checked is what unique-node-id has already seen.
type checked struct {
	// moved has an address for each time that a node gained or lost it.
	moved []datapath.AddrKey
	nodes map[string]*checkedNode
}

// checkedNode follows the rows of one node's table node_ids that are of a peer.
type checkedNode struct {
	// moves and version are the length of moved and the table's version, as they were then.
	moves   int
	version int64
	ids     kit.Mapping[datapath.AddrKey, string, uint16]
	owners  kit.Mapping[datapath.AddrKey, uint16, string]
}

func observe(w sim.World, _ string, e seam.Event) {
	if e.Latest().Kind == seam.KindNode && seam.Spec[seam.NodeSpec](e.Old) != seam.Spec[seam.NodeSpec](e.New) {
		state := sim.State[checked](w)
		for _, addr := range slices.Concat(ipsec.AddressesOf(e.Old), ipsec.AddressesOf(e.New)) {
			state.moved = append(state.moved, datapath.AddrKey{IP: addr})
		}
	}
}

// holders maps each node address to the nodes that have it.
func holders(w sim.World) map[netip.Addr][]string {
	holders := map[netip.Addr][]string{}
	for _, node := range w.List(seam.KindNode) {
		for _, addr := range ipsec.AddressesOf(node) {
			holders[addr] = append(holders[addr], node.Name)
		}
	}
	return holders
}

func checkUniqueIDs(w sim.World) error {
	state := sim.State[checked](w)
	var truth map[netip.Addr][]string
	for _, node := range w.Nodes() {
		if state.nodes[node.Name()] == nil {
			state.nodes = lazymap.Put(state.nodes, node.Name(), &checkedNode{})
		}
		c := state.nodes[node.Name()]
		unchanged := c.moves == len(state.moved) && c.version == node.Version(string(datapath.NodeIDs))
		if unchanged && !c.ambiguous() || node.Tampered() || !w.CaughtUp("agent/"+node.Name()) {
			continue
		}
		if truth == nil {
			truth = holders(w)
		}
		if err := c.follow(node, state.moved, truth); err != nil {
			return fmt.Errorf("read %s of node/%s: %w", datapath.NodeIDs, node.Name(), err)
		}
		if !c.ambiguous() {
			continue
		}
		if err := uniqueIDsOn(node, truth); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkedNode) ambiguous() bool { return c.ids.Ambiguous() || c.owners.Ambiguous() }

// follow reads the rows that have been written, and those whose address has moved.
func (c *checkedNode) follow(node sim.Node, moved []datapath.AddrKey, truth map[netip.Addr][]string) error {
	enter := func(key datapath.AddrKey, id uint16) {
		if peer := peerAt(key.IP, node, truth); peer != "" {
			c.ids.Set(key, peer, id)
			c.owners.Set(key, id, peer)
		}
	}
	table := datapath.NodeIDs.On(node)
	keys, known := sim.WrittenRows(node, datapath.NodeIDs, c.version)
	if known {
		keys = append(keys, moved[c.moves:]...)
		slices.SortFunc(keys, datapath.AddrKey.Compare)
	} else {
		rows, err := table.List()
		if err != nil {
			return err
		}
		*c = checkedNode{}
		for _, row := range rows {
			enter(row.Key, row.Value.ID)
		}
	}
	for _, key := range slices.Compact(keys) {
		c.ids.Delete(key)
		c.owners.Delete(key)
		if row, err := table.Get(key); err == nil {
			enter(key, row.ID)
		} else if notfound.Ignore(err) != nil {
			return err
		}
	}
	c.moves, c.version = len(moved), node.Version(string(datapath.NodeIDs))
	return nil
}

// peerAt names the one node that has an address, unless that is the given node itself.
func peerAt(addr netip.Addr, node sim.Node, truth map[netip.Addr][]string) string {
	if names := truth[addr]; len(names) == 1 && names[0] != node.Name() {
		return names[0]
	}
	return ""
}

func uniqueIDsOn(node sim.Node, truth map[netip.Addr][]string) error {
	type entry struct {
		key  datapath.AddrKey
		peer string
		id   uint16
	}
	byPeer, byID := map[string]entry{}, map[uint16]entry{}
	var this, earlier entry
	err := kit.CheckRows(node, datapath.NodeIDs, func(key datapath.AddrKey, row datapath.NodeID) string {
		if this = (entry{key, peerAt(key.IP, node, truth), row.ID}); this.peer == "" {
			return ""
		}
		if earlier = byPeer[this.peer]; earlier.peer != "" && earlier.id != row.ID {
			return fmt.Sprintf("gives node/%s ID %d as well as ID %d", this.peer, row.ID, earlier.id)
		}
		if earlier = byID[row.ID]; earlier.peer != "" && earlier.peer != this.peer {
			return fmt.Sprintf("gives node/%s ID %d, which node/%s has too", this.peer, row.ID, earlier.peer)
		}
		byPeer[this.peer], byID[row.ID] = this, this
		return ""
	})
	if err == nil || earlier.peer == "" {
		return err
	}
	// Either row may be the wrong one.
	return &sim.Involving{
		Err: err, Rows: []sim.Row{{Node: node.Name(), Table: string(datapath.NodeIDs), Key: earlier.key.String()}},
		Objects: []*seam.Object{node.Object(), {Kind: seam.KindNode, Name: earlier.peer}, {Kind: seam.KindNode, Name: this.peer}},
	}
}
