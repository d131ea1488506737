package timeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
)

// chainPage fails with a write that ends a chain of retries. It also returns the chain's IDs.
func chainPage(t *testing.T, length int) (page string, chain []int) {
	t.Helper()
	run := enginetest.AgentsRun(t, 0)
	retry := run.Events[len(run.Events)-1]
	for chain = []int{retry.ID}; len(chain) < length; chain = append(chain, retry.ID) {
		retry.Cause, retry.ID, retry.Detail = retry.ID, retry.ID+1, fmt.Sprint("timeout ", len(chain))
		run.Events = append(run.Events, retry)
	}
	run.Failure.Rows = nil
	return write(t, run), chain
}

func TestFoldedChainOpens(t *testing.T) {
	t.Parallel()
	const fold = "#inspector .chain li:not(:has(.event)) > *"
	page, chain := chainPage(t, 230)
	inEachWindow(t, page, func(t *testing.T, b *tab) {
		shown := func() []int { return each[int](b, "#inspector .chain .event", "e => Number(e.dataset.id)") }
		one[any](b, "main", "e => e.scrollIntoView()")
		require.Equal(t, slices.Concat(chain[:4], chain[220:]), shown())
		assert.True(t, b.inView(inspected), "the inspector starts at the end of a chain that does not fit")
		assert.Equal(t, "216 more", b.text(fold))

		b.click(fold)
		assert.Equal(t, slices.Concat(chain[:204], chain[220:]), shown())
		b.press("Enter")
		assert.Equal(t, chain, shown())
		assert.Zero(t, b.count(fold))
		b.press("Enter")
		assert.Equal(t, chain[204], selectedID(b), "the focus goes to the first link of the last part")
	})
}
