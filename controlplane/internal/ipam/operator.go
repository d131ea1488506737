package ipam

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

type operator struct {
	seam.Process
	config               Config
	books                *blocks.Allocator
	poolCache, nodeCache seam.Cache
	poolQueue, nodeQueue seam.Queue

	pools map[string]*poolRecord
	nodes map[string]nodeRecord

	// specs has the CIDRs that each pool of the cache asks for.
	specs blocks.Index
	// unjudged are the pools whose verdict may differ from their record.
	unjudged map[string]bool
	// behindOrphans are the pools that are on record as refused for an orphan.
	behindOrphans map[string]bool

	// vacated are the names under which the books may hold blocks for the pods of a deleted node.
	vacated map[string]bool

	restored, survivorsRestored bool
	// poolsStale stops all grants, from a pool's event until its verdict is stored.
	poolsStale bool
	// unsure names the pool whose last write reported failure.
	unsure string
	// waiting are the nodes to look at again once there may be something to grant.
	waiting map[string]bool
}

// StartOperator starts the operator's part.
func StartOperator(p seam.Process, config Config) {
	o := &operator{
		Process: p, config: config,
		books: blocks.New(blocks.Bugs{
			ForgetsOrphans:  p.Bugs().On(BugForgetsOrphans),
			OrphanStolen:    p.Bugs().On(BugOrphanStolen),
			ShrinkSkipsCIDR: p.Bugs().On(BugShrinkSkipsCIDR),
		}),
		pools:         map[string]*poolRecord{},
		nodes:         map[string]nodeRecord{},
		waiting:       map[string]bool{},
		behindOrphans: map[string]bool{},
		poolsStale:    true,
	}
	o.poolQueue = p.Queue("ipam-pools", func(string) error { return o.reconcilePools() })
	o.nodeQueue = p.Queue("ipam-nodes", o.reconcileNode)
	o.poolCache = p.Client().Watch(KindPool, o.poolChanged)
	o.nodeCache = p.Client().Watch(seam.KindNode, func(e seam.Event) { o.nodeQueue.Add(e.Latest().Name) })
	if config.PodsOutliveNodes {
		o.watchSurvivors()
	}
	o.poolCache.OnSynced(o.reviewPools)
	o.nodeCache.OnSynced(o.reviewPools)
}

func (o *operator) poolChanged(e seam.Event) {
	name := e.Latest().Name
	// A spec that does not parse is refused whatever else there is.
	spec, _ := seam.Spec[PoolSpec](e.New).Parse()
	o.specs.Set(name, slices.Concat(spec[blocks.IPv4].CIDRs, spec[blocks.IPv6].CIDRs))
	o.unjudged = lazymap.Put(o.unjudged, name, true)
	o.reviewPools()
}

// rejudge follows a change to the books, which bears only on the pools that ask for those addresses.
func (o *operator) rejudge(changed ...netip.Prefix) {
	for _, name := range o.specs.Overlapping(changed...) {
		o.unjudged = lazymap.Put(o.unjudged, name, true)
	}
}

// reviewPools has the unjudged pools judged together, since one can stand in another's way.
func (o *operator) reviewPools() {
	o.poolsStale = true
	o.poolQueue.Add("all")
}

// restore rebuilds the books, and reports false while the listings are not
// complete. The caches will do: they were listed after the last grant of the
// operator's previous life, so they can only err towards holding too much.
func (o *operator) restore() bool {
	hasty := o.Bugs().On(BugGrantsBeforeRestore)
	if !o.poolCache.Synced() || !o.nodeCache.Synced() && !hasty {
		return false
	}
	for _, pool := range o.poolCache.List() {
		o.adopt(pool.Name, o.poolRecord(pool), seam.Status[PoolStatus](pool))
	}
	if !hasty {
		for _, node := range o.nodeCache.List() {
			o.claim(node)
		}
	}
	o.restored = true
	return true
}

// freed follows the release of a block, which a node or a refused pool may be waiting for.
func (o *operator) freed() {
	if len(o.behindOrphans) > 0 {
		o.reviewPools()
		return
	}
	o.wake()
}

func (o *operator) wake() {
	for _, name := range slices.Sorted(maps.Keys(o.waiting)) {
		o.nodeQueue.Add(name)
	}
	clear(o.waiting)
}
