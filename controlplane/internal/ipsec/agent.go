package ipsec

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/nodeid"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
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
	// byMachine has the names under which each machine is registered.
	byMachine lazymap.Sets[int, string]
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
	if uidOf(e.Old) != uidOf(e.New) {
		a.followMachines(e)
	}
	if uidOf(e.Old) == uidOf(e.New) && seam.Spec[seam.NodeSpec](e.Old) == seam.Spec[seam.NodeSpec](e.New) &&
		(name == a.node || AnnouncementOf(e.Old).sameForPeers(AnnouncementOf(e.New))) {
		return false
	}
	if name != a.node {
		a.changed = append(a.changed, name)
	}
	return true
}

func machineOf(node *seam.Object) int { return seam.Status[seam.NodeStatus](node).Machine }

// followMachines has a node's coming or going change the other nodes of its machine too.
func (a *agent) followMachines(e seam.Event) {
	name := e.Latest().Name
	a.byMachine.Remove(machineOf(e.Old), name)
	for _, machine := range []int{machineOf(e.Old), machineOf(e.New)} {
		for _, other := range slices.Sorted(maps.Keys(a.byMachine[machine])) {
			if other != a.node {
				a.changed = append(a.changed, other)
			}
		}
	}
	if machineOf(e.New) != 0 {
		a.byMachine.Add(machineOf(e.New), name)
	}
}

// current returns nil for a node whose machine has since registered under another name.
// It has the same addresses, and no agent.
func (a *agent) current(node *seam.Object) *seam.Object {
	for other := range a.byMachine[machineOf(node)] {
		if a.cache.Get(other).Created > node.Created {
			return nil
		}
	}
	return node
}

func (a *agent) reconcile(full bool) error {
	if full {
		if err := a.load(); err != nil {
			return err
		}
	}
	for _, name := range a.changed {
		a.peers.update(name, a.current(a.cache.Get(name)))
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
		superseded := func(node *seam.Object) bool { return a.current(node) == nil }
		a.peers.restore(slices.DeleteFunc(slices.Clone(a.cache.List()), superseded), served)
	}
	return nil
}
