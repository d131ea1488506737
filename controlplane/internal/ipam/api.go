// Package ipam gives the pods of the cluster network their addresses. The
// operator grants blocks of pools to nodes, each agent asks for and gives back
// its node's blocks, and the CNI plugin hands out the addresses in them.
package ipam

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

const (
	KindPool = "pool"
	// DefaultPool serves the pods that name no pool.
	DefaultPool = "default"
	// DefaultBuffer is how many spare addresses of DefaultPool a node keeps.
	DefaultBuffer = 8
)

// Config is what the operator and the agents are started with.
type Config struct {
	// PodsOutliveNodes keeps a deleted node's blocks for as long as its pods live in them.
	// That costs a listing of the pods for each deleted node, and a read for each ADD.
	PodsOutliveNodes bool
	// DelMayBeLost has an agent free the addresses of a failed ADD as soon as its sandbox is
	// gone, and not at the next sweep.
	DelMayBeLost bool
}

// The switchable bugs.
const (
	BugForgetsOrphans       = "ipam-forgets-orphans"
	BugOrphansLostOnRestart = "ipam-orphans-lost-on-restart"
	BugOrphanStolen         = "ipam-orphan-stolen"
	BugShrinkSkipsCIDR      = "ipam-shrink-skips-cidr"
	BugGrantsBeforeRestore  = "ipam-grants-before-restore"
)

// Why a pool is refused.
const (
	InvalidCIDR     = "InvalidCIDR"
	MaskSizeChanged = "MaskSizeChanged"
	Overlap         = "Overlap"
	OrphanedBlock   = "OrphanedBlock"
)

// Why a pod is pending.
const (
	UnknownPool        = "UnknownPool"
	PoolExhausted      = "PoolExhausted"
	AwaitingBlock      = "AwaitingBlock"
	AddressUnavailable = "AddressUnavailable"
	PoolAndVPC         = "PoolAndVPC"
)

// Range is one family of a pool. CIDRs are text because a bad one is for the
// operator to refuse.
type Range struct {
	CIDRs    []string `yaml:"cidrs" help:"Blocks come from the first CIDR that has room."`
	MaskSize int      `yaml:"maskSize" help:"The prefix length of a node's block. It cannot change."`
}

type PoolSpec struct {
	IPv4 Range `yaml:"ipv4" help:"The pool's IPv4 addresses."`
	IPv6 Range `yaml:"ipv6" help:"The pool's IPv6 addresses."`
}

// Ranges is indexed by family.
func (s PoolSpec) Ranges() [2]Range { return [2]Range{s.IPv4, s.IPv6} }

// Parse fails with blocks.ErrInvalidCIDR.
func (s PoolSpec) Parse() (pool blocks.Pool, err error) {
	for f, r := range s.Ranges() {
		pool[f].MaskSize = r.MaskSize
		for _, text := range r.CIDRs {
			cidr, err := netip.ParsePrefix(text)
			if err != nil {
				return pool, fmt.Errorf("%w: %q is not ADDRESS/LENGTH", blocks.ErrInvalidCIDR, text)
			}
			pool[f].CIDRs = append(pool[f].CIDRs, cidr)
		}
	}
	if pool[blocks.IPv4].MaskSize == 0 && pool[blocks.IPv6].MaskSize == 0 {
		return pool, fmt.Errorf("%w: neither ipv4 nor ipv6 has a maskSize", blocks.ErrInvalidCIDR)
	}
	return pool, nil
}

func (s PoolSpec) Equal(o PoolSpec) bool {
	same := func(a, b Range) bool { return a.MaskSize == b.MaskSize && slices.Equal(a.CIDRs, b.CIDRs) }
	return same(s.IPv4, o.IPv4) && same(s.IPv6, o.IPv6)
}

type PoolStatus struct {
	Ready   bool   `yaml:"ready" help:"Whether the spec was accepted."`
	Reason  string `yaml:"reason" help:"Why the spec was refused."`
	Message string `yaml:"message" help:"The reason in detail."`
	// Accepted is written before anything is granted from it, so that it goes on
	// serving after a refused update and a restart.
	Accepted PoolSpec `yaml:"accepted" help:"The version that serves."`
}

// Serving reports whether some version of the pool has been accepted.
func (s PoolStatus) Serving() bool { return !s.Accepted.Equal(PoolSpec{}) }

func (s PoolStatus) equal(o PoolStatus) bool {
	return s.Ready == o.Ready && s.Reason == o.Reason && s.Message == o.Message && s.Accepted.Equal(o.Accepted)
}

type PodSpec struct {
	Pool string `yaml:"pool,fixed" help:"The pool of the pod's addresses; default if the pod has no vpc either."`
}

// PoolOf names the pool of a pod of the cluster network.
func PoolOf(pod *seam.Object) string { return cmp.Or(seam.Spec[PodSpec](pod).Pool, DefaultPool) }

// Demand is a number of addresses.
type Demand struct {
	IPv4 int `yaml:"ipv4"`
	IPv6 int `yaml:"ipv6"`
}

func (d Demand) of(f blocks.Family) int { return [2]int{d.IPv4, d.IPv6}[f] }

// ByPool lists blocks by the name of their pool, in address order, IPv4 first.
type ByPool map[string][]netip.Prefix

func (b ByPool) Has(pool string, block netip.Prefix) bool { return slices.Contains(b[pool], block) }

// Pools returns the names in order.
func (b ByPool) Pools() []string { return slices.Sorted(maps.Keys(b)) }

func (b ByPool) equal(o ByPool) bool { return maps.EqualFunc(b, o, slices.Equal) }

// with returns a copy that has the block.
func (b ByPool) with(pool string, block netip.Prefix) ByPool {
	if b.Has(pool, block) {
		return b
	}
	out := ByPool{}
	maps.Copy(out, b)
	out[pool] = append(slices.Clone(b[pool]), block)
	slices.SortFunc(out[pool], func(x, y netip.Prefix) int { return x.Addr().Compare(y.Addr()) })
	return out
}

// without returns a copy that lacks the block.
func (b ByPool) without(pool string, block netip.Prefix) ByPool {
	if !b.Has(pool, block) {
		return b
	}
	out := maps.Clone(b)
	out[pool] = slices.DeleteFunc(slices.Clone(b[pool]), func(p netip.Prefix) bool { return p == block })
	if len(out[pool]) == 0 {
		delete(out, pool)
	}
	return out
}

// NodeStatus is where the operator and an agent meet. Only the operator adds to
// Blocks, and only the agent takes from it.
type NodeStatus struct {
	Blocks    ByPool            `yaml:"blocks" help:"The node's blocks, by pool."`
	Orphans   ByPool            `yaml:"orphans" help:"Those of its blocks that their pool no longer covers."`
	Requested map[string]Demand `yaml:"requested" help:"How many addresses the agent last asked for, by pool."`
	Exhausted []string          `yaml:"exhausted" help:"The pools that cannot meet the request."`
}

func (s NodeStatus) equal(o NodeStatus) bool {
	return s.Blocks.equal(o.Blocks) && s.Orphans.equal(o.Orphans) &&
		maps.Equal(s.Requested, o.Requested) && slices.Equal(s.Exhausted, o.Exhausted)
}

// serving returns the blocks from which new pods may get addresses.
func (s NodeStatus) serving(pool string, f blocks.Family) []netip.Prefix {
	var out []netip.Prefix
	for _, block := range s.Blocks[pool] {
		if blocks.FamilyOf(block.Addr()) == f && !s.Orphans.Has(pool, block) {
			out = append(out, block)
		}
	}
	return out
}

// supply counts the usable addresses of those blocks.
func (s NodeStatus) supply(pool string, f blocks.Family) (n int) {
	for _, block := range s.serving(pool, f) {
		n += blocks.Usable(block)
	}
	return n
}

func (s NodeStatus) short(pool string, f blocks.Family) bool {
	return s.Requested[pool].of(f) > s.supply(pool, f)
}

func (s NodeStatus) exhausted(pool string) bool { return slices.Contains(s.Exhausted, pool) }

// withStatus is for seam.Mutate: it returns nil if the node has that status already.
func withStatus(node *seam.Object, status NodeStatus) *seam.Object {
	if status.equal(seam.Status[NodeStatus](node)) {
		return nil
	}
	return seam.WithStatus(node, status)
}
