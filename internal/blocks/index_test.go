package blocks

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestIndexFindsWhatAScanDoes(t *testing.T) {
	prefixes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) netip.Prefix {
		addr := rapid.SampledFrom([]string{"10.0.0.0", "10.0.0.1", "10.0.1.0", "10.128.0.0", "a00::", "a00::1", "::ffff:10.0.0.0"}).Draw(t, "address")
		return netip.PrefixFrom(netip.MustParseAddr(addr), rapid.SampledFrom([]int{0, 8, 9, 24, 31, 32, 104, 128}).Draw(t, "bits"))
	}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		var x Index
		model := map[string][]netip.Prefix{}
		for range 20 {
			name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
			model[name] = prefixes.Draw(t, "prefixes")
			x.Set(name, model[name])

			sought := prefixes.Draw(t, "sought")
			var want []string
			for _, name := range slices.Sorted(maps.Keys(model)) {
				if slices.ContainsFunc(model[name], func(p netip.Prefix) bool { return slices.ContainsFunc(sought, p.Overlaps) }) {
					want = append(want, name)
				}
			}
			require.Equal(t, want, x.Overlapping(sought...))
		}
		for name := range model {
			x.Set(name, nil)
		}
		require.Equal(t, [2]*branch{}, x.roots)
	})
}
