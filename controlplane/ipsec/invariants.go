package ipsec

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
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
	// moves counts the changes to nodes' addresses.
	moves int64
	nodes map[string]checkedNode
}

type checkedNode struct {
	moves, table int64
}

func observe(w sim.World, _ string, e seam.Event) {
	if e.Latest().Kind == seam.KindNode && seam.Spec[seam.NodeSpec](e.Old) != seam.Spec[seam.NodeSpec](e.New) {
		sim.State[checked](w).moves++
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
		now := checkedNode{state.moves, node.Version(string(datapath.NodeIDs))}
		if state.nodes[node.Name()] == now || node.Tampered() || !w.CaughtUp("agent/"+node.Name()) {
			continue
		}
		if truth == nil {
			truth = holders(w)
		}
		if err := uniqueIDsOn(node, truth); err != nil {
			return err
		}
		state.nodes = lazymap.Put(state.nodes, node.Name(), now)
	}
	return nil
}

func uniqueIDsOn(node sim.Node, truth map[netip.Addr][]string) error {
	ids, owners := map[string]uint16{}, map[uint16]string{}
	return kit.CheckRows(node, datapath.NodeIDs, func(key datapath.AddrKey, row datapath.NodeID) string {
		names := truth[key.IP]
		if len(names) != 1 || names[0] == node.Name() {
			return ""
		}
		peer := names[0]
		if id, ok := ids[peer]; ok && id != row.ID {
			return fmt.Sprintf("gives node/%s ID %d as well as ID %d", peer, row.ID, id)
		}
		if owner, ok := owners[row.ID]; ok && owner != peer {
			return fmt.Sprintf("gives node/%s ID %d, which node/%s has too", peer, row.ID, owner)
		}
		ids[peer], owners[row.ID] = row.ID, peer
		return ""
	})
}
