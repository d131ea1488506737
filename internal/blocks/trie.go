package blocks

import (
	"iter"
	"math"
	"net/netip"
)

// trie holds disjoint prefixes of one family. Only the paths to them exist, so
// its size does not depend on the size of the pools, and blocks of different
// lengths (a pool can come back with another mask size) need no special case.
// The nil trie is empty.
type trie struct {
	child [2]*trie
	held  *holding
	// widest is the length of the shortest free prefix below this point.
	widest uint8
}

const noRoom = math.MaxUint8

// path is an address as a sequence of bits.
type path [16]byte

func pathOf(a netip.Addr) (p path) {
	if a.Is4() {
		v4 := a.As4()
		copy(p[:], v4[:])
		return p
	}
	return a.As16()
}

func (p *path) bit(i int) byte { return p[i/8] >> (7 - i%8) & 1 }

// addr returns the path as an address of the same family as like.
func (p *path) addr(like netip.Addr) netip.Addr {
	if like.Is4() {
		return netip.AddrFrom4([4]byte(p[:4]))
	}
	return netip.AddrFrom16(*p)
}

// sibling returns the start of the upper half of the prefix of length i.
func (p path) sibling(i int) path {
	p[i/8] = p[i/8]&^(0xff>>(i%8)) | 0x80>>(i%8)
	clear(p[i/8+1:])
	return p
}

func (t *trie) room(depth int) int {
	if t == nil {
		return depth
	}
	return int(t.widest)
}

// set stores h at a prefix, or clears the prefix if h is nil, and returns the new root.
func (t *trie) set(at *path, depth, bits int, h *holding) *trie {
	if depth == bits {
		if h == nil {
			return nil
		}
		return &trie{held: h, widest: noRoom}
	}
	if t == nil {
		t = &trie{}
	}
	side := at.bit(depth)
	t.child[side] = t.child[side].set(at, depth+1, bits, h)
	if t.child == [2]*trie{} {
		return nil
	}
	t.widest = uint8(min(t.child[0].room(depth+1), t.child[1].room(depth+1)))
	return t
}

// descend returns the part of the trie that overlaps p.
func (t *trie) descend(p netip.Prefix) *trie {
	at := pathOf(p.Addr())
	for depth := 0; depth < p.Bits() && t != nil && t.held == nil; depth++ {
		t = t.child[at.bit(depth)]
	}
	return t
}

// overlapping yields, in address order, what is held in or around p.
func (t *trie) overlapping(p netip.Prefix) iter.Seq[*holding] {
	return func(yield func(*holding) bool) { t.descend(p).walk(yield) }
}

func (t *trie) walk(yield func(*holding) bool) bool {
	switch {
	case t == nil:
		return true
	case t.held != nil:
		return yield(t.held)
	}
	return t.child[0].walk(yield) && t.child[1].walk(yield)
}

// firstFree finds the lowest free prefix of the given length that does not start before from.
func (t *trie) firstFree(from path, depth, bits int) (path, bool) {
	switch {
	case t == nil:
		return from, true
	case t.room(depth) > bits:
		return path{}, false
	case from.bit(depth) == 1:
		return t.child[1].firstFree(from, depth+1, bits)
	}
	if found, ok := t.child[0].firstFree(from, depth+1, bits); ok {
		return found, true
	}
	return t.child[1].firstFree(from.sibling(depth), depth+1, bits)
}

// nextFree finds a free block in cidr, looking from the cursor and then from the start.
func (t *trie) nextFree(cidr netip.Prefix, cursor netip.Addr, bits int) (netip.Prefix, bool) {
	within := t.descend(cidr)
	for _, from := range []netip.Addr{cursor, cidr.Addr()} {
		if !cidr.Contains(from) {
			continue
		}
		if found, ok := within.firstFree(pathOf(from), cidr.Bits(), bits); ok {
			return netip.PrefixFrom(found.addr(from), bits), true
		}
	}
	return netip.Prefix{}, false
}
