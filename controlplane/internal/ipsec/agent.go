package ipsec

import (
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/nodeid"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// Config is what an agent is started with.
type Config struct {
	// Encrypt turns IPsec on. Endpoints and node IDs are kept either way.
	Encrypt bool
	// NodeIDs is the highest node ID, or 0 for no limit.
	NodeIDs uint16
}

// agent handles node events: node IDs first, then the tunnels that use them.
type agent struct {
	loop
	node  string
	peers *peers
	// tunnels is nil with IPsec off.
	tunnels *tunnels
	// changed names the nodes with events since the last pass, in order.
	changed []string
}

// StartAgent starts this system's part of a node's agent.
func StartAgent(p seam.Process, config Config) {
	a := &agent{node: p.Node()}
	a.peers = &peers{
		process: p, wake: a.wake, ids: nodeid.New(config.NodeIDs), table: newMirror(datapath.NodeIDs, p),
		byName: map[string]*peer{}, byUID: map[string]*peer{},
		dirtyAddrs: set[datapath.AddrKey]{}, dirtyIDs: set[uint16]{},
	}
	a.start(p, "nodes", seam.KindNode, a.handle, a.reconcile)
	if config.Encrypt {
		a.tunnels = startTunnels(p, a.peers, a.wake)
	}
	startEndpoints(p, a.peers)
}

func (a *agent) handle(e seam.Event) bool {
	name := e.Latest().Name
	if uidOf(e.Old) == uidOf(e.New) && seam.Spec[seam.NodeSpec](e.Old) == seam.Spec[seam.NodeSpec](e.New) &&
		(name == a.node || renamed(e.Old) == renamed(e.New) && AnnouncementOf(e.Old).sameForPeers(AnnouncementOf(e.New))) {
		return false
	}
	if name != a.node {
		a.changed = append(a.changed, name)
	}
	return true
}

func (a *agent) reconcile(full bool) error {
	if full {
		if err := a.markRenamed(); err != nil {
			return err
		}
		if err := a.load(); err != nil {
			return err
		}
	}
	for _, name := range a.changed {
		a.peers.update(name, a.asPeer(a.cache.Get(name)))
	}
	a.changed = nil
	a.peers.allocate()
	if full {
		a.peers.audit()
	}
	if a.tunnels == nil {
		clear(a.peers.dirtyIDs)
		return a.peers.flush()
	}
	// An ID's old tunnels go before any address maps to it for a new node.
	if err := a.tunnels.prune(full); err != nil {
		return err
	}
	if err := a.peers.flush(); err != nil {
		return err
	}
	return a.tunnels.reconcile(a.cache.Get(a.node))
}

func (a *agent) load() error {
	if err := a.peers.table.load(); err != nil {
		return err
	}
	var served map[uint32]uint16
	if a.tunnels != nil {
		if err := a.tunnels.load(); err != nil {
			return err
		}
		if !a.peers.restored {
			served = a.tunnels.served()
		}
	}
	if !a.peers.restored {
		noPeer := func(node *seam.Object) bool { return a.asPeer(node) == nil }
		a.peers.restore(slices.DeleteFunc(slices.Clone(a.cache.List()), noPeer), served)
	}
	return nil
}
