package ipam

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

type operator struct {
	seam.Process
	books                *blocks.Allocator
	poolCache, nodeCache seam.Cache
	poolQueue, nodeQueue seam.Queue

	pools map[string]*poolRecord
	nodes map[string]nodeRecord

	restored bool
	// poolsStale stops all grants, from a pool's event until its verdict is stored.
	poolsStale bool
	// unsure names the pool whose last write reported failure.
	unsure string
	// waiting are the nodes to look at again once there may be something to grant.
	waiting map[string]bool
}

// StartOperator starts the operator's part.
func StartOperator(p seam.Process) {
	o := &operator{
		Process: p,
		books: blocks.New(blocks.Bugs{
			ForgetsOrphans:  p.Bugs().On(BugForgetsOrphans),
			OrphanStolen:    p.Bugs().On(BugOrphanStolen),
			ShrinkSkipsCIDR: p.Bugs().On(BugShrinkSkipsCIDR),
		}),
		pools:      map[string]*poolRecord{},
		nodes:      map[string]nodeRecord{},
		waiting:    map[string]bool{},
		poolsStale: true,
	}
	o.poolQueue = p.Queue("ipam-pools", func(string) error { return o.reconcilePools() })
	o.nodeQueue = p.Queue("ipam-nodes", o.reconcileNode)
	o.poolCache = p.Client().Watch(KindPool, func(seam.Event) { o.reviewPools() })
	o.nodeCache = p.Client().Watch(seam.KindNode, func(e seam.Event) { o.nodeQueue.Add(e.Latest().Name) })
	o.poolCache.OnSynced(o.reviewPools)
	o.nodeCache.OnSynced(o.reviewPools)
}

// reviewPools has all pools judged together, since one can stand in another's way.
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
	for _, record := range o.pools {
		if record.status.Reason == OrphanedBlock {
			o.reviewPools()
			return
		}
	}
	o.wake()
}

func (o *operator) wake() {
	for _, name := range slices.Sorted(maps.Keys(o.waiting)) {
		o.nodeQueue.Add(name)
	}
	clear(o.waiting)
}
