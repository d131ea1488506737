package ipam_test

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/ipam"
)

// model is the naive allocator: a list of blocks, searched address by address.
type model struct {
	pools map[string]ipam.Pool
	held  []holding
	// last is the latest grant from each CIDR of each pool.
	last map[poolCIDR]netip.Addr
}

type holding struct {
	node, pool string
	block      netip.Prefix
}

type poolCIDR struct {
	pool string
	cidr netip.Prefix
}

func cidrsOf(p ipam.Pool) []netip.Prefix { return slices.Concat(p.IPv4.CIDRs, p.IPv6.CIDRs) }

func (m *model) orphan(h holding) bool {
	return !slices.ContainsFunc(cidrsOf(m.pools[h.pool]), func(c netip.Prefix) bool {
		return c.Overlaps(h.block) && c.Bits() <= h.block.Bits()
	})
}

func (m *model) refusal(name string, p ipam.Pool) error {
	if old, ok := m.pools[name]; ok && (old.IPv4.MaskSize != p.IPv4.MaskSize || old.IPv6.MaskSize != p.IPv6.MaskSize) {
		return ipam.ErrMaskSizeChanged
	}
	cidrs := cidrsOf(p)
	for i, c := range cidrs {
		for other, q := range m.pools {
			if other != name && slices.ContainsFunc(cidrsOf(q), c.Overlaps) {
				return ipam.ErrOverlap
			}
		}
		if slices.ContainsFunc(cidrs[:i], c.Overlaps) {
			return ipam.ErrOverlap
		}
	}
	for _, h := range m.held {
		if h.pool != name && slices.ContainsFunc(cidrs, h.block.Overlaps) {
			return ipam.ErrOrphanedBlock
		}
	}
	return nil
}

func (m *model) dropCursors() {
	maps.DeleteFunc(m.last, func(k poolCIDR, _ netip.Addr) bool { return !slices.Contains(cidrsOf(m.pools[k.pool]), k.cidr) })
}

func (m *model) next(pool string, r ipam.Range) (netip.Prefix, bool) {
	for _, cidr := range r.CIDRs {
		var free []netip.Prefix
		for addr := cidr.Addr(); cidr.Contains(addr); addr = addr.Next() {
			block := netip.PrefixFrom(addr, r.MaskSize)
			if block == block.Masked() && !slices.ContainsFunc(m.held, func(h holding) bool { return h.block.Overlaps(block) }) {
				free = append(free, block)
			}
		}
		if len(free) > 0 {
			key := poolCIDR{pool, cidr}
			block := free[max(0, slices.IndexFunc(free, func(p netip.Prefix) bool { return m.last[key].Less(p.Addr()) }))]
			m.last[key] = block.Addr()
			return block, true
		}
	}
	return netip.Prefix{}, false
}

func (m *model) grant(node, pool string, need ipam.Demand) (granted []netip.Prefix, err error) {
	p, known := m.pools[pool]
	for i, r := range []ipam.Range{p.IPv4, p.IPv6} {
		short := []int{need.IPv4, need.IPv6}[i]
		for _, h := range m.held {
			if h.node == node && h.pool == pool && !m.orphan(h) && h.block.Addr().Is6() == (i == 1) {
				short -= ipam.Usable(h.block)
			}
		}
		for short > 0 {
			if !known {
				return nil, ipam.ErrUnknownPool
			}
			block, ok := m.next(pool, r)
			if !ok {
				err = ipam.ErrExhausted
				break
			}
			m.held = append(m.held, holding{node, pool, block})
			granted = append(granted, block)
			short -= ipam.Usable(block)
		}
	}
	return granted, err
}

func (m *model) books() map[string][]ipam.Block {
	out := map[string][]ipam.Block{}
	for _, h := range m.held {
		out[h.node] = append(out[h.node], ipam.Block{Prefix: h.block, Pool: h.pool, Orphan: m.orphan(h)})
		slices.SortFunc(out[h.node], func(a, b ipam.Block) int { return a.Prefix.Addr().Compare(b.Prefix.Addr()) })
	}
	return out
}

// machine drives an allocator and the model together.
type machine struct {
	model
	real *ipam.Allocator
}

func drawNode(t *rapid.T) string {
	return rapid.SampledFrom([]string{"n1", "n2", "n3"}).Draw(t, "node")
}
func drawPool(t *rapid.T) string { return rapid.SampledFrom([]string{"blue", "green"}).Draw(t, "pool") }

func drawRange(t *rapid.T, maskSizes []int, cidrs ...string) ipam.Range {
	return ipam.Range{
		CIDRs:    rapid.SliceOfNDistinct(rapid.SampledFrom(prefixes(cidrs...)), 0, 3, rapid.ID).Draw(t, "cidrs"),
		MaskSize: rapid.SampledFrom(maskSizes).Draw(t, "maskSize"),
	}
}

func (m *machine) setPool(t *rapid.T) {
	name, p := drawPool(t), ipam.Pool{
		IPv4: drawRange(t, []int{30, 30, 30, 29, 32}, "10.0.0.0/28", "10.0.0.16/28", "10.0.0.32/29", "10.0.0.40/29", "10.0.0.8/29"),
		IPv6: drawRange(t, []int{126, 126, 126, 127}, "fd00::/124", "fd00::10/125", "fd00::f0/124", "fd00::100/126"),
	}
	want := m.refusal(name, p)
	require.ErrorIs(t, m.real.SetPool(name, p), want)
	if want == nil {
		m.pools[name] = p
		m.dropCursors()
	}
}

func (m *machine) deletePool(t *rapid.T) {
	name := drawPool(t)
	m.real.DeletePool(name)
	delete(m.pools, name)
	m.dropCursors()
}

func (m *machine) ask(t *rapid.T) {
	node, pool := drawNode(t), drawPool(t)
	need := ipam.Demand{IPv4: rapid.IntRange(0, 8).Draw(t, "ipv4"), IPv6: rapid.IntRange(0, 8).Draw(t, "ipv6")}
	want, wantErr := m.grant(node, pool, need)
	got, err := m.real.Grant(node, pool, need)
	require.ErrorIs(t, err, wantErr)
	require.Equal(t, want, got)
}

func (m *machine) release(t *rapid.T) {
	if len(m.held) == 0 {
		t.Skip("nothing is held")
	}
	i := rapid.IntRange(0, len(m.held)-1).Draw(t, "block")
	require.NoError(t, m.real.Release(m.held[i].node, m.held[i].block))
	m.held = slices.Delete(m.held, i, i+1)
}

func (m *machine) deleteNode(t *rapid.T) {
	node := drawNode(t)
	m.real.ReleaseNode(node)
	m.held = slices.DeleteFunc(m.held, func(h holding) bool { return h.node == node })
}

// restart rebuilds the allocator from what a cluster stores: the pools, and who has which block.
func (m *machine) restart(t *rapid.T) {
	restarted := ipam.New()
	for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(m.pools))).Draw(t, "pools") {
		require.NoError(t, restarted.SetPool(name, m.pools[name]))
	}
	for _, h := range rapid.Permutation(m.held).Draw(t, "blocks") {
		require.NoError(t, restarted.Claim(h.node, h.pool, h.block))
	}
	require.Equal(t, books(m.real), books(restarted))
	m.real = restarted
	clear(m.last)
}

// check compares with the model, whose books no restart touches.
func (m *machine) check(t *rapid.T) {
	got := books(m.real)
	require.Equal(t, m.books(), got)
	var seen []netip.Prefix
	for _, held := range got {
		for _, b := range held {
			require.False(t, slices.ContainsFunc(seen, b.Prefix.Overlaps), "%s is held twice", b.Prefix)
			seen = append(seen, b.Prefix)
		}
	}
}

func TestAllocatorMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{real: ipam.New(), model: model{pools: map[string]ipam.Pool{}, last: map[poolCIDR]netip.Addr{}}}
		t.Repeat(map[string]func(*rapid.T){
			"set pool": m.setPool, "delete pool": m.deletePool, "ask": m.ask,
			"release": m.release, "delete node": m.deleteNode, "restart": m.restart, "": m.check,
		})
	})
}
