// Package ipam grants blocks of addresses to nodes from named pools.
//
// A block that a node holds after its pool was deleted, or lost the covering
// CIDR, is an orphan. It stays on the books until it is released: the pool takes
// it back if it covers the block again, and no pool of another name may cover it.
//
// An Allocator does no I/O. To rebuild one after a restart, call SetPool for
// every pool and Claim for every block of every node, and only then Grant.
//
// Granting, claiming or releasing a block takes time in proportion to the
// length of its prefix and to the number of CIDRs in its pool. Memory follows
// the blocks that are held, whatever the size of the pools.
package ipam

import (
	"errors"
	"net/netip"

	"github.com/netchurn/netchurn/internal/blocks"
)

// Errors of an Allocator. Test for them with errors.Is.
var (
	// ErrInvalidCIDR is a prefix that is malformed, has host bits set, is of the
	// wrong family, or does not fit the mask size.
	ErrInvalidCIDR = blocks.ErrInvalidCIDR
	// ErrMaskSizeChanged is an update that changes a family's mask size.
	ErrMaskSizeChanged = blocks.ErrMaskSizeChanged
	// ErrOverlap is a pool that overlaps itself or another pool.
	ErrOverlap = blocks.ErrOverlap
	// ErrOrphanedBlock is a pool that overlaps an orphan of another pool.
	ErrOrphanedBlock = blocks.ErrOrphanedBlock
	// ErrUnknownPool is a grant from a pool that does not exist.
	ErrUnknownPool = blocks.ErrUnknownPool
	// ErrExhausted is a grant from a pool that has no free block of the family.
	ErrExhausted = blocks.ErrExhausted
	// ErrHeld is a claim that overlaps another block on the books.
	ErrHeld = blocks.ErrHeld
	// ErrNotHeld is the release of a block that the node does not hold.
	ErrNotHeld = blocks.ErrNotHeld
)

// Pool is a source of blocks.
type Pool struct {
	IPv4, IPv6 Range
}

// Range is one family of a pool. The zero value leaves the family out.
type Range struct {
	// CIDRs are used in order: a block comes from the first that has room.
	CIDRs []netip.Prefix
	// MaskSize is the prefix length of a block.
	MaskSize int
}

// Demand is a number of usable addresses of each family.
type Demand struct {
	IPv4, IPv6 int
}

// Block is a block that a node holds.
type Block struct {
	Prefix netip.Prefix
	Pool   string
	// Orphan means that no CIDR of the pool covers the block now.
	Orphan bool
}

// Allocator keeps the books. Make one with New. It is not safe for concurrent use.
type Allocator struct {
	books *blocks.Allocator
}

// New returns an allocator with no pools.
func New() *Allocator { return &Allocator{books: blocks.New(blocks.Bugs{})} }

// SetPool adds or updates a pool. If it fails, nothing has changed.
func (a *Allocator) SetPool(name string, p Pool) error { return a.books.SetPool(name, p.byFamily()) }

// CheckPool returns the error that SetPool would, and changes nothing. It lets a
// caller store a version of a pool before that version takes effect.
func (a *Allocator) CheckPool(name string, p Pool) error {
	return a.books.CheckPool(name, p.byFamily())
}

func (p Pool) byFamily() blocks.Pool { return blocks.Pool{blocks.Range(p.IPv4), blocks.Range(p.IPv6)} }

// DeletePool removes a pool, if it exists. Its blocks become orphans.
func (a *Allocator) DeletePool(name string) { a.books.DeletePool(name) }

// Grant adds blocks of a pool to a node until, orphans aside, it has as many
// usable addresses as it needs in all, and returns the new blocks. Within a CIDR
// they are chosen next-fit, so a released block returns only after wrap-around.
//
// The blocks are granted even when there is an error: running out in one family
// does not stop the other.
func (a *Allocator) Grant(node, pool string, need Demand) ([]netip.Prefix, error) {
	short := [2]int{max(0, need.IPv4), max(0, need.IPv6)}
	for _, b := range a.books.Blocks(node) {
		if f := blocks.FamilyOf(b.Prefix.Addr()); b.Pool == pool && !b.Orphan {
			short[f] = max(0, short[f]-Usable(b.Prefix))
		}
	}
	var granted []netip.Prefix
	var failures error
	for _, f := range blocks.Families() {
		for short[f] > 0 {
			block, err := a.books.Next(node, pool, f)
			if errors.Is(err, ErrUnknownPool) {
				return nil, err
			}
			if err != nil {
				failures = errors.Join(failures, err)
				break
			}
			granted = append(granted, block)
			short[f] -= Usable(block)
		}
	}
	return granted, failures
}

// Claim records a block that a node already holds, as an orphan if the pool does
// not cover it. Claiming it again is no error.
func (a *Allocator) Claim(node, pool string, block netip.Prefix) error {
	return a.books.Claim(node, pool, block)
}

// Release frees one block of a node.
func (a *Allocator) Release(node string, block netip.Prefix) error {
	return a.books.Release(node, block)
}

// ReleaseNode frees all blocks of a node.
func (a *Allocator) ReleaseNode(node string) { a.books.ReleaseNode(node) }

// Nodes returns the nodes that hold a block, in name order.
func (a *Allocator) Nodes() []string { return a.books.Nodes() }

// Blocks returns a node's blocks in address order, IPv4 first.
func (a *Allocator) Blocks(node string) []Block {
	var out []Block
	for _, b := range a.books.Blocks(node) {
		out = append(out, Block(b))
	}
	return out
}

// Usable counts a block's addresses, less the first and last unless it has fewer
// than three. The count stops at math.MaxInt32.
func Usable(block netip.Prefix) int { return blocks.Usable(block) }
