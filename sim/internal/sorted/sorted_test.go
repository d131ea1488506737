package sorted

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestListingsAreInOrderAndStayAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m Map[int]
		model := map[string]int{}
		var listings, wanted [][]int
		for range 8 {
			for range rapid.IntRange(0, 4*maxPatches).Draw(t, "changes") {
				key := strconv.Itoa(rapid.IntRange(0, 100).Draw(t, "key"))
				if value := rapid.IntRange(-2, 9).Draw(t, "value"); value < 0 {
					m.Delete(key)
					delete(model, key)
				} else {
					m.Set(key, value)
					model[key] = value
				}
				require.Equal(t, model[key], m.Get(key))
			}
			var want []int
			for _, key := range slices.Sorted(maps.Keys(model)) {
				want = append(want, model[key])
			}
			listings, wanted = append(listings, m.Values()), append(wanted, want)
			require.Equal(t, len(model), m.Len())
		}
		require.True(t, slices.EqualFunc(wanted, listings, slices.Equal), "want %v, got %v", wanted, listings)
	})
}
