package ipam

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// agent keeps no copy of its blocks. An address is chosen, and a block given
// back, under the node's lock and by a live read, so neither can come from a
// block that is on its way back or that belonged to an earlier node of this name.
type agent struct {
	seam.Process
	config    Config
	links     seam.Table[kernel.LinkKey, kernel.Link]
	localPods seam.Table[datapath.AddrKey, datapath.LocalPod]
	nodes     seam.Cache
	pods      seam.Cache
	queue     seam.Queue

	// leases holds the addresses in use, by sandbox. It is nil until restored.
	leases map[string]kernel.Link
	used   usage
	// pending holds the pool of each sandbox that waits for an address.
	pending map[string]string
	// halfAdded holds the sandboxes that have a lease, and no ADD that succeeded.
	halfAdded map[string]bool
	// adjusted is a version of the node that needs no change, or nil. It spares each
	// waiting pod's next try the count of all the others.
	adjusted *seam.Object
}

// StartAgent starts the agent's part, and the CNI plugin.
func StartAgent(p seam.Process, config Config) {
	a := &agent{
		Process:   p,
		config:    config,
		links:     kernel.Links.On(p),
		localPods: datapath.LocalPods.On(p),
		pending:   map[string]string{},
		halfAdded: map[string]bool{},
	}
	a.queue = p.Queue("ipam", func(string) error { return a.reconcile() })
	a.nodes = p.Client().Watch(seam.KindNode, func(e seam.Event) {
		if e.New != nil && e.New.Name == p.Node() {
			a.review()
		}
	})
	a.pods = p.Client().Watch(seam.KindPod, a.podChanged)
	if config.DelMayBeLost {
		a.watchHalfAdded()
	}
	a.pods.OnSynced(a.restorePending)
	// The kubelet tries a waiting pod again after any event, so this needs no handler.
	p.Client().Watch(KindPool, nil)
	p.Sweep("ipam", a.sweep)
	p.ServeCNI(a)
}

// review follows a change to the leases, to what is pending or to the node.
func (a *agent) review() {
	a.adjusted = nil
	a.queue.Add(a.Node())
}

// locked runs f under the node's lock, with the leases restored.
func (a *agent) locked(f func() error) error {
	a.Lock().Lock()
	defer a.Lock().Unlock()
	if a.leases == nil {
		if err := a.restore(); err != nil {
			return fmt.Errorf("restore addresses in use: %w", err)
		}
	}
	return f()
}

func (a *agent) reconcile() error {
	cached := a.nodes.Get(a.Node())
	if cached == nil || a.leases != nil && a.adjust(cached) == nil {
		return nil
	}
	return a.locked(func() error {
		_, err := seam.Mutate(a.Client(), seam.KindNode, a.Node(), a.adjust)
		if notfound.Ignore(err) != nil {
			return fmt.Errorf("request and give back blocks: %w", err)
		}
		return nil
	})
}

// adjust returns the node with its request brought up to date and its spare
// blocks given back. It returns nil if the operator would act no differently,
// since every agent hears of every write to a node.
func (a *agent) adjust(node *seam.Object) *seam.Object {
	if node == a.adjusted {
		return nil
	}
	status := seam.Status[NodeStatus](node)
	next := status
	next.Requested = a.demand(status)
	for pool, held := range status.Blocks {
		for _, block := range slices.Backward(held) {
			// Until the pods are listed, an empty block may be one that a pod waits for.
			if a.used.in(block) > 0 || !a.pods.Synced() {
				continue
			}
			smaller := next
			smaller.Blocks, smaller.Orphans = next.Blocks.without(pool, block), next.Orphans.without(pool, block)
			if status.Orphans.Has(pool, block) || !smaller.short(pool, blocks.FamilyOf(block.Addr())) {
				next = smaller
			}
		}
	}
	if next.Blocks.equal(status.Blocks) && maps.Equal(next.unmet(), status.unmet()) {
		a.adjusted = node
		return nil
	}
	return withStatus(node, next)
}

// demand is what is in use outside orphans, plus what is pending, plus the buffer.
func (a *agent) demand(status NodeStatus) map[string]Demand {
	extra := map[string]int{DefaultPool: DefaultBuffer}
	for sandbox, pool := range a.pending {
		if _, leased := a.leases[sandbox]; !leased {
			extra[pool]++
		}
	}
	demand := map[string]Demand{}
	for _, pool := range slices.AppendSeq(status.Blocks.Pools(), maps.Keys(extra)) {
		count := [2]int{extra[pool], extra[pool]}
		for _, f := range blocks.Families() {
			for _, block := range status.serving(pool, f) {
				count[f] += a.used.in(block)
			}
		}
		if count != [2]int{} {
			demand[pool] = Demand{IPv4: count[blocks.IPv4], IPv6: count[blocks.IPv6]}
		}
	}
	return demand
}

// unmet returns the requests that exceed the supply.
func (s NodeStatus) unmet() map[string]Demand {
	out := maps.Clone(s.Requested)
	maps.DeleteFunc(out, func(pool string, _ Demand) bool {
		return !s.short(pool, blocks.IPv4) && !s.short(pool, blocks.IPv6)
	})
	return out
}

func addresses(link kernel.Link) []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{link.IP, link.IPv6}, func(a netip.Addr) bool { return !a.IsValid() })
}
