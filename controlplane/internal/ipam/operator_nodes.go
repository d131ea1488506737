package ipam

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

// nodeRecord says which object the books of a node's name belong to.
type nodeRecord struct {
	uid string
	// version is the newest that the operator has seen or written.
	version int64
}

// reconcileNode changes the books only by a live read. So a stale object frees
// nothing, and a grant whose write failed stays reserved until the next try.
func (o *operator) reconcileNode(name string) error {
	if o.poolsStale {
		o.waiting[name] = true
		return nil
	}
	cached := o.nodeCache.Get(name)
	if cached != nil && !o.vacated[name] && o.settled(cached) {
		return nil
	}
	survivors, err := o.survivorsOn(name)
	if err != nil {
		return err
	}
	stored, err := seam.Mutate(o.Client(), seam.KindNode, name, func(live *seam.Object) *seam.Object {
		if o.nodes[name].uid != live.UID {
			if o.vacate(name) {
				return nil
			}
			o.forget(name)
			// A relist never reports the delete of a node that the cache did not hold.
			if cached == nil || cached.UID != live.UID {
				return nil
			}
			o.claim(live)
		}
		return withStatus(live, o.serve(live, survivors))
	})
	switch {
	case errors.Is(err, seam.ErrNotFound):
		if !o.vacate(name) {
			o.forget(name)
			o.releaseEmpty(name, survivors)
		}
	case err != nil:
		return fmt.Errorf("grant blocks to node/%s: %w", name, err)
	case o.nodes[name].uid == stored.UID:
		o.nodes[name] = nodeRecord{uid: stored.UID, version: stored.ResourceVersion}
		delete(o.vacated, name)
	}
	return nil
}

// settled reports whether the node agrees with the books and lacks nothing,
// which spares most events a live read.
func (o *operator) settled(node *seam.Object) bool {
	record, status := o.nodes[node.Name], seam.Status[NodeStatus](node)
	if record.uid != node.UID || record.version > node.ResourceVersion || len(status.Exhausted) > 0 {
		return false
	}
	held, orphans := ByPool{}, ByPool{}
	for _, b := range o.books.Blocks(node.Name) {
		held[b.Pool] = append(held[b.Pool], b.Prefix)
		if b.Orphan {
			orphans[b.Pool] = append(orphans[b.Pool], b.Prefix)
		}
	}
	for pool := range status.Requested {
		for _, f := range blocks.Families() {
			if o.books.Serves(pool, f) && status.short(pool, f) {
				return false
			}
		}
	}
	return held.equal(status.Blocks) && orphans.equal(status.Orphans)
}

// claim enters a node's blocks in the books. One that cannot be claimed costs
// the node none of its others, which may be in use.
func (o *operator) claim(node *seam.Object) {
	o.nodes[node.Name] = nodeRecord{uid: node.UID, version: node.ResourceVersion}
	held := seam.Status[NodeStatus](node).Blocks
	dropOrphans := o.Bugs().On(BugOrphansLostOnRestart) || o.Bugs().On(BugForgetsOrphans)
	for _, pool := range held.Pools() {
		for _, block := range held[pool] {
			if dropOrphans && !o.books.Covers(pool, block) {
				continue
			}
			if err := o.books.Claim(node.Name, pool, block); err != nil {
				o.Log().Error(err)
			}
			o.rejudge(block)
		}
	}
}

func (o *operator) forget(name string) {
	if _, known := o.nodes[name]; known {
		delete(o.nodes, name)
		for _, b := range o.books.Blocks(name) {
			o.rejudge(b.Prefix)
		}
		o.books.ReleaseNode(name)
		o.freed()
	}
}

// serve brings the books in line with a live status, and returns the status that the node should have.
// It gets back the blocks that the survivors of an earlier node of its name live in.
func (o *operator) serve(object *seam.Object, survivors residents) NodeStatus {
	node, live := object.Name, seam.Status[NodeStatus](object)
	next := NodeStatus{Blocks: live.Blocks, Requested: maps.Clone(live.Requested)}
	var unlisted []blocks.Block
	for _, b := range o.books.Blocks(node) {
		if survivors.liveIn(b.Prefix) {
			next.Blocks = next.Blocks.with(b.Pool, b.Prefix)
		}
		switch {
		case !next.Blocks.Has(b.Pool, b.Prefix):
			unlisted = append(unlisted, b)
		case b.Orphan:
			next.Orphans = lazymap.Put(next.Orphans, b.Pool, append(next.Orphans[b.Pool], b.Prefix))
			if !live.Orphans.Has(b.Pool, b.Prefix) {
				// The request counted this block's pods. The agent will ask again without them.
				delete(next.Requested, b.Pool)
			}
		}
	}
	// These were given back, or their grant did not land and is made again.
	for _, b := range unlisted {
		if !b.Orphan && next.short(b.Pool, blocks.FamilyOf(b.Prefix.Addr())) {
			next.Blocks = next.Blocks.with(b.Pool, b.Prefix)
		} else {
			o.release(node, b.Prefix)
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(next.Requested)) {
		if !o.grant(object, pool, &next) {
			next.Exhausted = append(next.Exhausted, pool)
			o.waiting[node] = true
		}
	}
	return next
}

func (o *operator) release(node string, block netip.Prefix) {
	if err := o.books.Release(node, block); err != nil {
		o.Log().Error(err)
	}
	o.rejudge(block)
	o.freed()
}

// grant adds blocks of one pool to the status, and reports whether there were enough.
func (o *operator) grant(node *seam.Object, pool string, status *NodeStatus) (enough bool) {
	enough = true
	for _, f := range blocks.Families() {
		for o.books.Serves(pool, f) && status.short(pool, f) {
			block, err := o.nextBlock(node, pool, f, *status)
			if err != nil {
				enough = false
				break
			}
			status.Blocks = status.Blocks.with(pool, block)
		}
	}
	return enough
}

// nextBlock begins a node's share of the default pool with its chosen range, if that can be had.
func (o *operator) nextBlock(node *seam.Object, pool string, f blocks.Family, status NodeStatus) (netip.Prefix, error) {
	ranges := seam.Spec[seam.NodeRanges](node)
	chosen := [2]netip.Prefix{ranges.PodCIDR, ranges.PodCIDRv6}[f]
	if pool == DefaultPool && chosen.IsValid() && len(status.serving(pool, f)) == 0 {
		if o.books.Covers(pool, chosen) && o.books.Claim(node.Name, pool, chosen) == nil {
			return chosen, nil
		}
		o.Log().Errorf("%s cannot have %s, which is not a free part of pool/%s", node.Ref(), chosen, pool)
	}
	return o.books.Next(node.Name, pool, f)
}
