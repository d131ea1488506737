package blocks

import (
	"net/netip"
	"slices"
)

// Index finds names by their prefixes, which may overlap. A search costs as much as it
// finds, however much the index holds. The zero value is empty.
type Index struct {
	roots  [2]*branch
	byName map[string][]netip.Prefix
}

// branch is one prefix. Only the paths to those that have a name exist.
type branch struct {
	child [2]*branch
	names map[string]bool
}

// Set replaces the prefixes of a name. One that is not valid overlaps nothing.
func (x *Index) Set(name string, prefixes []netip.Prefix) {
	old := x.byName[name]
	if slices.Equal(old, prefixes) {
		return
	}
	x.store(name, old, false)
	x.store(name, prefixes, true)
	if x.byName == nil {
		x.byName = map[string][]netip.Prefix{}
	}
	if x.byName[name] = slices.Clone(prefixes); len(prefixes) == 0 {
		delete(x.byName, name)
	}
}

// Prefixes returns those of a name. The caller must not change them.
func (x *Index) Prefixes(name string) []netip.Prefix { return x.byName[name] }

func (x *Index) store(name string, prefixes []netip.Prefix, present bool) {
	for _, p := range prefixes {
		if f, at := FamilyOf(p.Addr()), pathOf(p.Addr()); p.IsValid() {
			x.roots[f] = x.roots[f].set(&at, 0, p.Bits(), name, present)
		}
	}
}

// set returns the branch as it then is, or nil if no name is left on it.
func (b *branch) set(at *path, depth, bits int, name string, present bool) *branch {
	if b == nil {
		b = &branch{}
	}
	switch {
	case depth < bits:
		side := at.bit(depth)
		b.child[side] = b.child[side].set(at, depth+1, bits, name, present)
	case !present:
		delete(b.names, name)
	case b.names == nil:
		b.names = map[string]bool{name: true}
	default:
		b.names[name] = true
	}
	if len(b.names) == 0 && b.child == [2]*branch{} {
		return nil
	}
	return b
}

// Overlapping returns the names that have a prefix in or around one of these, in order.
func (x *Index) Overlapping(prefixes ...netip.Prefix) (names []string) {
	for _, p := range prefixes {
		if !p.IsValid() {
			continue
		}
		b, at := x.roots[FamilyOf(p.Addr())], pathOf(p.Addr())
		for depth := 0; b != nil && depth < p.Bits(); depth++ {
			names, b = b.appendOwn(names), b.child[at.bit(depth)]
		}
		names = b.appendAll(names)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *branch) appendOwn(names []string) []string {
	for name := range b.names {
		names = append(names, name)
	}
	return names
}

func (b *branch) appendAll(names []string) []string {
	if b == nil {
		return names
	}
	return b.child[1].appendAll(b.child[0].appendAll(b.appendOwn(names)))
}
