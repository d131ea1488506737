package blocks

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// Range is one family of a pool. The zero value means that the pool lacks the family.
type Range struct {
	CIDRs    []netip.Prefix
	MaskSize int
}

// Pool is indexed by Family.
type Pool [2]Range

type pool [2]spans

type spans struct {
	maskSize int
	spans    []*span
}

// span is a CIDR, and where the search for its next block starts.
type span struct {
	cidr   netip.Prefix
	cursor netip.Addr
}

// CheckPool returns the error that SetPool would, and changes nothing.
func (a *Allocator) CheckPool(name string, p Pool) error {
	for _, check := range []func(string, Family, Range) error{checkRange, a.checkMaskSize, a.checkOverlap, a.checkOrphans} {
		for f, r := range p {
			if err := check(name, Family(f), r); err != nil {
				return fmt.Errorf("pool %s: %w", name, err)
			}
		}
	}
	return nil
}

// SetPool adds or updates a pool.
func (a *Allocator) SetPool(name string, p Pool) error {
	if err := a.CheckPool(name, p); err != nil {
		return err
	}
	if a.pools[name] == nil {
		a.pools[name] = &pool{}
	}
	var cidrs []netip.Prefix
	for f, r := range p {
		a.update(&a.pools[name][f], r)
		for _, s := range a.pools[name][f].spans {
			cidrs = append(cidrs, s.cidr)
		}
	}
	a.cidrs.Set(name, cidrs)
	if a.bugs.OrphanStolen {
		// The pool starts from an empty range, whoever else has blocks there.
		a.dropIf(func(h *holding) bool { return h.pool != name && a.Covers(name, h.prefix) })
	}
	a.orphan(name)
	return nil
}

func (a *Allocator) DeletePool(name string) {
	delete(a.pools, name)
	a.cidrs.Set(name, nil)
	a.orphan(name)
}

// CIDRs returns those that the books have for the pool. The caller must not change them.
func (a *Allocator) CIDRs(name string) []netip.Prefix { return a.cidrs.Prefixes(name) }

// Covers reports whether the block lies in one of the pool's CIDRs.
func (a *Allocator) Covers(name string, block netip.Prefix) bool {
	p := a.pools[name]
	return p != nil && slices.ContainsFunc(p[FamilyOf(block.Addr())].spans, func(s *span) bool { return Covers(s.cidr, block) })
}

// Serves reports whether the pool exists and has the family, even with no CIDR.
func (a *Allocator) Serves(name string, f Family) bool {
	return a.pools[name] != nil && a.pools[name][f].maskSize != 0
}

// orphan follows a change to a pool. What the pool no longer covers only has to stay held.
func (a *Allocator) orphan(name string) {
	if a.bugs.ForgetsOrphans {
		a.dropIf(func(h *holding) bool { return h.pool == name && !a.Covers(name, h.prefix) })
	}
}

// update keeps the cursors of the CIDRs that stay.
func (a *Allocator) update(s *spans, r Range) {
	position := func(s *span) int { return slices.Index(r.CIDRs, s.cidr) }
	for i := 0; i < len(s.spans); i++ {
		if position(s.spans[i]) < 0 {
			s.spans = slices.Delete(s.spans, i, i+1)
			if !a.bugs.ShrinkSkipsCIDR {
				i-- // the next one has moved into this place
			}
		}
	}
	for _, cidr := range r.CIDRs {
		if !s.has(cidr) {
			s.spans = append(s.spans, &span{cidr: cidr})
		}
	}
	slices.SortStableFunc(s.spans, func(x, y *span) int { return cmp.Compare(position(x), position(y)) })
	s.maskSize = r.MaskSize
}

func (s *spans) has(cidr netip.Prefix) bool {
	return slices.ContainsFunc(s.spans, func(s *span) bool { return s.cidr == cidr })
}

func checkPrefix(p netip.Prefix) error {
	switch {
	case !p.IsValid():
		return fmt.Errorf("%w: not a prefix", ErrInvalidCIDR)
	case p.Addr().Is4In6():
		return fmt.Errorf("%w: %s is IPv4-mapped", ErrInvalidCIDR, p)
	case p != p.Masked():
		return fmt.Errorf("%w: %s has host bits set", ErrInvalidCIDR, p)
	}
	return nil
}

func checkRange(_ string, f Family, r Range) error {
	if r.MaskSize == 0 && len(r.CIDRs) == 0 {
		return nil
	}
	if longest := [2]int{32, 128}[f]; r.MaskSize < 1 || r.MaskSize > longest {
		return fmt.Errorf("%w: %s mask size %d is not from 1 to %d", ErrInvalidCIDR, f, r.MaskSize, longest)
	}
	for _, cidr := range r.CIDRs {
		if err := checkPrefix(cidr); err != nil {
			return err
		}
		if FamilyOf(cidr.Addr()) != f {
			return fmt.Errorf("%w: %s is not %s", ErrInvalidCIDR, cidr, f)
		}
		if cidr.Bits() > r.MaskSize {
			return fmt.Errorf("%w: %s is smaller than a /%d block", ErrInvalidCIDR, cidr, r.MaskSize)
		}
	}
	return nil
}

func (a *Allocator) checkMaskSize(name string, f Family, r Range) error {
	if a.Serves(name, f) && r.MaskSize != 0 && r.MaskSize != a.pools[name][f].maskSize {
		return fmt.Errorf("%w: %s has /%d, not /%d", ErrMaskSizeChanged, f, a.pools[name][f].maskSize, r.MaskSize)
	}
	return nil
}

func (a *Allocator) checkOverlap(name string, f Family, r Range) error {
	for i, cidr := range r.CIDRs {
		if j := slices.IndexFunc(r.CIDRs[:i], cidr.Overlaps); j >= 0 {
			return fmt.Errorf("%w: %s and %s", ErrOverlap, r.CIDRs[j], cidr)
		}
		for _, other := range a.cidrs.Overlapping(cidr) {
			for _, s := range a.pools[other][f].spans {
				if other != name && s.cidr.Overlaps(cidr) {
					return fmt.Errorf("%w: %s, and %s of pool %s", ErrOverlap, cidr, s.cidr, other)
				}
			}
		}
	}
	return nil
}

// checkOrphans runs after checkOverlap, so any block of another pool that it meets is an orphan.
func (a *Allocator) checkOrphans(name string, f Family, r Range) error {
	if a.bugs.OrphanStolen {
		return nil
	}
	for _, cidr := range r.CIDRs {
		if p := a.pools[name]; p != nil && p[f].has(cidr) {
			continue
		}
		for h := range a.held[f].overlapping(cidr) {
			if h.pool != name {
				return fmt.Errorf("%w: node %s still holds %s of pool %s", ErrOrphanedBlock, h.node, h.prefix, h.pool)
			}
		}
	}
	return nil
}
