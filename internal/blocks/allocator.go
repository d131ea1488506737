// Package blocks keeps the books of which node holds which block of which pool.
// Package ipam is its public face, and documents its behaviour; this one adds
// the switches for known bugs.
package blocks

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

var (
	ErrInvalidCIDR     = errors.New("invalid CIDR")
	ErrMaskSizeChanged = errors.New("mask size cannot change")
	ErrOverlap         = errors.New("overlapping CIDRs")
	ErrOrphanedBlock   = errors.New("orphaned block")
	ErrUnknownPool     = errors.New("unknown pool")
	ErrExhausted       = errors.New("pool exhausted")
	ErrHeld            = errors.New("block already held")
	ErrNotHeld         = errors.New("block not held")
)

// Bugs are the known mistakes that can be switched back on.
type Bugs struct {
	ForgetsOrphans, OrphanStolen, ShrinkSkipsCIDR bool
}

// Block is a block that a node holds.
type Block struct {
	Prefix netip.Prefix
	Pool   string
	Orphan bool
}

// holding does not record whether the block is an orphan: that follows from the
// pools, so the two cannot disagree.
type holding struct {
	prefix     netip.Prefix
	node, pool string
}

type Allocator struct {
	bugs  Bugs
	pools map[string]*pool
	// cidrs has the CIDRs of each pool.
	cidrs Index
	held  [2]*trie
	nodes map[string]map[netip.Prefix]*holding
}

func New(bugs Bugs) *Allocator {
	return &Allocator{bugs: bugs, pools: map[string]*pool{}, nodes: map[string]map[netip.Prefix]*holding{}}
}

// Next grants the node one more block.
func (a *Allocator) Next(node, poolName string, f Family) (netip.Prefix, error) {
	p := a.pools[poolName]
	if p == nil {
		return netip.Prefix{}, fmt.Errorf("grant from %s: %w", poolName, ErrUnknownPool)
	}
	for _, s := range p[f].spans {
		if block, ok := a.held[f].nextFree(s.cidr, s.cursor, p[f].maskSize); ok {
			s.cursor = lastAddr(block).Next()
			a.hold(&holding{prefix: block, node: node, pool: poolName})
			return block, nil
		}
	}
	return netip.Prefix{}, fmt.Errorf("grant %s block from %s: %w", f, poolName, ErrExhausted)
}

// Claim records a block that the node already holds.
func (a *Allocator) Claim(node, poolName string, block netip.Prefix) error {
	if err := checkPrefix(block); err != nil {
		return fmt.Errorf("claim for %s: %w", node, err)
	}
	claim := holding{prefix: block, node: node, pool: poolName}
	for h := range a.held[FamilyOf(block.Addr())].overlapping(block) {
		if *h == claim {
			return nil
		}
		return fmt.Errorf("claim %s for %s: %w: node %s has %s of pool %s", block, node, ErrHeld, h.node, h.prefix, h.pool)
	}
	a.hold(&claim)
	return nil
}

func (a *Allocator) Release(node string, block netip.Prefix) error {
	h := a.nodes[node][block]
	if h == nil {
		return fmt.Errorf("release %s from %s: %w", block, node, ErrNotHeld)
	}
	a.drop(h)
	return nil
}

func (a *Allocator) ReleaseNode(node string) {
	for _, h := range a.nodes[node] {
		a.drop(h)
	}
}

// Blocks returns what the node holds, in address order, IPv4 first.
func (a *Allocator) Blocks(node string) []Block {
	var out []Block
	for _, h := range a.nodes[node] {
		out = append(out, Block{Prefix: h.prefix, Pool: h.pool, Orphan: !a.Covers(h.pool, h.prefix)})
	}
	slices.SortFunc(out, func(x, y Block) int { return x.Prefix.Addr().Compare(y.Prefix.Addr()) })
	return out
}

// Nodes returns the nodes that hold a block, in name order.
func (a *Allocator) Nodes() []string { return slices.Sorted(maps.Keys(a.nodes)) }

func (a *Allocator) hold(h *holding) {
	if a.nodes[h.node] == nil {
		a.nodes[h.node] = map[netip.Prefix]*holding{}
	}
	a.nodes[h.node][h.prefix] = h
	a.store(h.prefix, h)
}

func (a *Allocator) drop(h *holding) {
	delete(a.nodes[h.node], h.prefix)
	if len(a.nodes[h.node]) == 0 {
		delete(a.nodes, h.node)
	}
	a.store(h.prefix, nil)
}

func (a *Allocator) store(block netip.Prefix, h *holding) {
	f, at := FamilyOf(block.Addr()), pathOf(block.Addr())
	a.held[f] = a.held[f].set(&at, 0, block.Bits(), h)
}

func (a *Allocator) dropIf(match func(*holding) bool) {
	for _, held := range a.nodes {
		for _, h := range held {
			if match(h) {
				a.drop(h)
			}
		}
	}
}
