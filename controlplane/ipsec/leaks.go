package ipsec

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// owners is everything that a row can belong to.
type owners struct {
	world sim.World
	nodes map[netip.Addr][]string
	pods  map[netip.Addr][]string // the nodes of the pods that have an address
	// spi is that of the one generation left, or 0 if there is no key.
	spi uint8
}

func checkNoLeaks(w sim.World) error {
	o := owners{world: w, nodes: holders(w), pods: map[netip.Addr][]string{}}
	for _, pod := range w.Pods() {
		if pod.Network == "" {
			o.pods[pod.IP] = append(o.pods[pod.IP], pod.Node)
			o.pods[pod.IPv6] = append(o.pods[pod.IPv6], pod.Node)
		}
	}
	key := w.Get(ipsec.KindKey, ipsec.KeyName)
	generations := seam.Status[ipsec.KeyStatus](key).Generations
	if len(generations) > 1 {
		// A rotation ends once every node has announced the new key.
		err := kit.Errorf("%s still has generation %d, with SPI %d", kit.Ref(key), generations[0].Number, generations[0].SPI)
		return &sim.Involving{Err: err, Objects: w.List(seam.KindNode)}
	}
	if len(generations) == 1 {
		o.spi = generations[0].SPI
	}
	for _, node := range w.Nodes() {
		if err := cmp.Or(kit.CheckRows(node, datapath.Endpoints, o.endpoint), o.checkPeers(node)); err != nil {
			return &sim.Involving{Err: err, Objects: []*seam.Object{key, node.Object()}}
		}
	}
	return nil
}

func (o owners) endpoint(key datapath.AddrKey, row datapath.Endpoint) string {
	if !slices.ContainsFunc(o.nodes[row.Node], func(name string) bool { return slices.Contains(o.pods[key.IP], name) }) {
		return fmt.Sprintf("belongs to no pod on %s", row.Node)
	}
	return ""
}

func (o owners) checkPeers(node sim.Node) error {
	peers := map[uint16]*seam.Object{}
	err := kit.CheckRows(node, datapath.NodeIDs, func(key datapath.AddrKey, row datapath.NodeID) string {
		names := slices.DeleteFunc(slices.Clone(o.nodes[key.IP]), func(name string) bool { return name == node.Name() })
		if len(names) == 0 {
			return "belongs to no peer"
		}
		if len(names) == 1 || peers[row.ID] == nil {
			peers[row.ID] = o.world.Get(seam.KindNode, names[0])
		}
		return ""
	})
	tunnel := func(id uint16, spi uint8) string {
		switch {
		case peers[id] == nil:
			return "belongs to no peer"
		case node.Object() == nil:
			return "outlives its own node"
		case o.spi != 0 && spi != o.spi:
			return "belongs to no generation of the key"
		}
		return ""
	}
	var replaced *seam.Object
	state := func(key xfrm.StateKey, row xfrm.State) string {
		if peer := peers[key.ID]; peer != nil && row.ReqID != ipsec.ReqID(peer.UID) {
			replaced = peer
			return "was made for another node than " + peer.Ref()
		}
		return tunnel(key.ID, key.SPI)
	}
	policy := func(key xfrm.PolicyKey, _ xfrm.Policy) string {
		if key == xfrm.CatchAll {
			return ""
		}
		return tunnel(key.ID, key.SPI)
	}
	chosen := func(key datapath.NodeIDKey, row datapath.EncryptKey) string { return tunnel(key.ID, row.Key) }
	if err = cmp.Or(err, kit.CheckRows(node, xfrm.States, state)); err != nil {
		return &sim.Involving{Err: err, Objects: []*seam.Object{replaced}}
	}
	return cmp.Or(kit.CheckRows(node, xfrm.Policies, policy), kit.CheckRows(node, datapath.EncryptKeys, chosen))
}
