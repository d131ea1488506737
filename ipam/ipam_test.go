package ipam_test

import (
	"math"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/ipam"
)

func prefixes(texts ...string) []netip.Prefix {
	var out []netip.Prefix
	for _, text := range texts {
		out = append(out, netip.MustParsePrefix(text))
	}
	return out
}

func v4(maskSize int, cidrs ...string) ipam.Pool {
	return ipam.Pool{IPv4: ipam.Range{CIDRs: prefixes(cidrs...), MaskSize: maskSize}}
}

func dual(ipv4 ...string) ipam.Pool {
	p := v4(24, ipv4...)
	p.IPv6 = ipam.Range{CIDRs: prefixes("fd00:100::/80"), MaskSize: 96}
	return p
}

func grant(t testing.TB, a *ipam.Allocator, node string, need ipam.Demand) []netip.Prefix {
	t.Helper()
	granted, err := a.Grant(node, "p", need)
	require.NoError(t, err)
	return granted
}

func withPool(t testing.TB, p ipam.Pool) *ipam.Allocator {
	t.Helper()
	a := ipam.New()
	require.NoError(t, a.SetPool("p", p))
	return a
}

func twoNodes(t *testing.T) *ipam.Allocator {
	t.Helper()
	a := withPool(t, dual("10.100.0.0/16"))
	require.Equal(t, prefixes("10.100.0.0/24", "fd00:100::/96"), grant(t, a, "n1", ipam.Demand{IPv4: 10, IPv6: 10}))
	require.Equal(t, prefixes("10.100.1.0/24", "fd00:100::1:0:0/96"), grant(t, a, "n2", ipam.Demand{IPv4: 10, IPv6: 10}))
	return a
}

func books(a *ipam.Allocator) map[string][]ipam.Block {
	out := map[string][]ipam.Block{}
	for _, node := range a.Nodes() {
		out[node] = a.Blocks(node)
	}
	return out
}

func orphans(a *ipam.Allocator) (out []netip.Prefix) {
	for _, node := range a.Nodes() {
		for _, b := range a.Blocks(node) {
			if b.Orphan {
				out = append(out, b.Prefix)
			}
		}
	}
	return out
}

func TestGrantCountsWhatTheNodeHas(t *testing.T) {
	a := twoNodes(t)
	assert.Empty(t, grant(t, a, "n1", ipam.Demand{IPv4: 254, IPv6: math.MinInt}))
	assert.Equal(t, prefixes("10.100.2.0/24"), grant(t, a, "n1", ipam.Demand{IPv4: 255}))
}

func TestRestoredPoolKeepsItsOwners(t *testing.T) {
	a := twoNodes(t)
	before := books(a)
	a.DeletePool("p")
	assert.Equal(t, prefixes("10.100.0.0/24", "fd00:100::/96", "10.100.1.0/24", "fd00:100::1:0:0/96"), orphans(a))
	require.NoError(t, a.SetPool("p", dual("10.100.0.0/16")))
	assert.Empty(t, orphans(a))
	assert.Equal(t, before, books(a))
}

func TestEmptiedFamilyDoesNotStopTheOther(t *testing.T) {
	a := twoNodes(t)
	require.NoError(t, a.SetPool("p", dual()))
	assert.Equal(t, prefixes("10.100.0.0/24", "10.100.1.0/24"), orphans(a))
	granted, err := a.Grant("n3", "p", ipam.Demand{IPv4: 10, IPv6: 10})
	assert.ErrorIs(t, err, ipam.ErrExhausted)
	assert.Equal(t, prefixes("fd00:100::2:0:0/96"), granted)

	a.DeletePool("p")
	assert.Equal(t, prefixes("10.100.0.0/24", "fd00:100::/96", "10.100.1.0/24", "fd00:100::1:0:0/96", "fd00:100::2:0:0/96"), orphans(a))
}

func TestShrinkRemovesNeighbouringCIDRs(t *testing.T) {
	cidrs := []string{"10.0.0.0/28", "10.0.0.16/28", "10.0.0.32/28", "10.0.0.48/28"}
	a := withPool(t, v4(28, cidrs...))
	assert.Equal(t, prefixes(cidrs...), grant(t, a, "n1", ipam.Demand{IPv4: 48}))

	require.NoError(t, a.SetPool("p", v4(28, cidrs[:2]...)))
	assert.Equal(t, prefixes(cidrs[2:]...), orphans(a))
	assert.Len(t, a.Blocks("n1"), 4)

	a.ReleaseNode("n1")
	granted, err := a.Grant("n2", "p", ipam.Demand{IPv4: 48})
	assert.ErrorIs(t, err, ipam.ErrExhausted)
	assert.Equal(t, prefixes(cidrs[:2]...), granted)
}

func TestFreedBlockReturnsAfterWrapAround(t *testing.T) {
	a := withPool(t, v4(32, "255.255.255.252/30"))
	first := grant(t, a, "n1", ipam.Demand{IPv4: 1})
	require.NoError(t, a.Release("n1", first[0]))
	assert.Equal(t, prefixes("255.255.255.253/32", "255.255.255.254/32", "255.255.255.255/32", "255.255.255.252/32"),
		grant(t, a, "n2", ipam.Demand{IPv4: 4}))
}

func TestPoolRestoredWithAnotherMaskSize(t *testing.T) {
	a := withPool(t, v4(26, "10.0.0.0/23"))
	grant(t, a, "n1", ipam.Demand{IPv4: 1})
	a.DeletePool("p")
	require.NoError(t, a.SetPool("p", v4(24, "10.0.0.0/23")))
	assert.Equal(t, prefixes("10.0.1.0/24"), grant(t, a, "n2", ipam.Demand{IPv4: 1}))
}

func TestRefusedPoolChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		pool    string
		spec    ipam.Pool
		want    error
		message string
	}{
		"zero prefix":  {"q", ipam.Pool{IPv4: ipam.Range{CIDRs: []netip.Prefix{{}}, MaskSize: 24}}, ipam.ErrInvalidCIDR, "not a prefix"},
		"host bits":    {"q", v4(24, "10.1.0.1/16"), ipam.ErrInvalidCIDR, "10.1.0.1/16 has host bits set"},
		"wrong family": {"q", v4(24, "fd00::/16"), ipam.ErrInvalidCIDR, "fd00::/16 is not IPv4"},
		"mapped":       {"q", ipam.Pool{IPv6: ipam.Range{CIDRs: prefixes("::ffff:10.0.0.0/112"), MaskSize: 120}}, ipam.ErrInvalidCIDR, "IPv4-mapped"},
		"small CIDR":   {"q", v4(24, "10.1.0.0/25"), ipam.ErrInvalidCIDR, "smaller than a /24 block"},
		"long mask":    {"q", v4(33, "10.1.0.0/16"), ipam.ErrInvalidCIDR, "mask size 33 is not from 1 to 32"},
		"no mask":      {"q", v4(0, "10.1.0.0/16"), ipam.ErrInvalidCIDR, "mask size 0"},
		"new mask":     {"p", v4(25, "10.100.1.0/24"), ipam.ErrMaskSizeChanged, "has /24, not /25"},
		"itself":       {"q", v4(24, "10.1.0.0/16", "10.1.1.0/24"), ipam.ErrOverlap, "10.1.0.0/16 and 10.1.1.0/24"},
		"another":      {"q", v4(24, "10.0.0.0/8"), ipam.ErrOverlap, "10.100.1.0/24 of pool p"},
		"orphan":       {"q", v4(24, "10.100.0.0/24"), ipam.ErrOrphanedBlock, "node n1 still holds 10.100.0.0/24 of pool p"},
		"in an orphan": {"q", v4(28, "10.100.0.16/28"), ipam.ErrOrphanedBlock, "10.100.0.0/24"},
	} {
		t.Run(name, func(t *testing.T) {
			a := twoNodes(t)
			require.NoError(t, a.SetPool("p", dual("10.100.1.0/24")))
			before := books(a)

			assert.ErrorIs(t, a.CheckPool(c.pool, c.spec), c.want)
			err := a.SetPool(c.pool, c.spec)
			assert.ErrorIs(t, err, c.want)
			assert.ErrorContains(t, err, c.message)
			assert.Equal(t, before, books(a))
			_, err = a.Grant("n3", "q", ipam.Demand{IPv4: 1})
			assert.ErrorIs(t, err, ipam.ErrUnknownPool)
		})
	}
}

func TestClaimAndReleaseRespectOwners(t *testing.T) {
	a := twoNodes(t)
	before, block := books(a), netip.MustParsePrefix("10.100.0.0/24")
	assert.NoError(t, a.Claim("n1", "p", block))
	assert.ErrorIs(t, a.Claim("n2", "p", block), ipam.ErrHeld)
	assert.ErrorIs(t, a.Claim("n1", "p", netip.MustParsePrefix("10.100.0.0/25")), ipam.ErrHeld)
	assert.ErrorIs(t, a.Claim("n2", "p", netip.MustParsePrefix("10.0.0.0/8")), ipam.ErrHeld)
	assert.ErrorIs(t, a.Claim("n2", "p", netip.Prefix{}), ipam.ErrInvalidCIDR)
	assert.ErrorIs(t, a.Release("n2", block), ipam.ErrNotHeld)
	assert.Equal(t, before, books(a))
}

func TestUsable(t *testing.T) {
	for block, want := range map[string]int{
		"10.0.0.0/32": 1, "10.0.0.0/31": 2, "10.0.0.0/30": 2, "10.0.0.0/28": 14, "fd00::/120": 254, "fd00::/64": math.MaxInt32,
	} {
		assert.Equal(t, want, ipam.Usable(netip.MustParsePrefix(block)), block)
	}
}
