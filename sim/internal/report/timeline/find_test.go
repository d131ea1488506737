package timeline_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
)

const atCursor = `#found [aria-selected="true"]`

func foundIDs(b *tab) []int {
	b.t.Helper()
	return each[int](b, "#found .event", "e => Number(e.dataset.id)")
}

func TestFindBoxKeys(t *testing.T) {
	t.Parallel()
	b := open(t, recycledNodePage(t), laptop)
	b.typeText("/a held")
	found := foundIDs(b)
	require.Greater(t, len(found), 3)

	b.press("Enter")
	require.Equal(t, found[0], selectedID(b), "Enter selects the first")
	b.press("Enter")
	assert.Equal(t, found[1], selectedID(b), "Enter again selects the next")
	b.press("Shift+Enter")
	assert.Equal(t, found[0], selectedID(b))
	b.press("ArrowUp", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp")
	assert.Equal(t, "3 of "+strconv.Itoa(len(found))+" events", b.text("#tally"))
	b.press("Enter")
	assert.Equal(t, found[2], selectedID(b), "Enter selects what the arrows chose")
	b.click("#found .event:first-child")
	b.press("ArrowDown", "Enter")
	assert.Equal(t, found[1], selectedID(b), "the keys go on from a click")
	b.hold("ArrowDown", len(found))
	b.press("Enter", "Enter")
	assert.Equal(t, found[0], selectedID(b), "the first comes after the last")

	b.typeText("zz")
	b.press("ArrowDown", "Enter")
	assert.Equal(t, "0 events", b.text("#tally"))
	b.press("Escape", "ArrowRight")
	assert.Empty(t, one[string](b, "#filter", "e => e.value"))
	assert.False(t, b.inView("#found"))
	assert.Equal(t, found[0]+1, selectedID(b), "Esc keeps the selection, and gives the keys back to the time line")
}

func TestFoundEventsAreInView(t *testing.T) {
	t.Parallel()
	inEachWindow(t, recycledNodePage(t), func(t *testing.T, b *tab) {
		b.click("#filter")
		b.typeText("put")
		for _, row := range []string{"1", "2", "3", "4"} {
			require.True(t, b.inView("#found .event:nth-child("+row+")"), "row %s", row)
		}
		b.hold("ArrowDown", 20)
		b.press("Enter")
		assert.Equal(t, foundIDs(b)[19], selectedID(b))
		assert.True(t, b.inView(atCursor))
		assert.True(t, b.inView(inspected))
		b.press("Escape")
		assert.True(t, b.inView(selectedMark))
	})
}

func TestFindShowsAPartAtATime(t *testing.T) {
	t.Parallel()
	b := open(t, write(t, enginetest.AgentsRun(t, 450)), laptop)
	b.typeText("/I01")
	require.Len(t, foundIDs(b), 200)
	b.click("#found .event:nth-child(200)")
	b.press("ArrowDown", "Enter")
	assert.Contains(t, b.text(inspected), "I0101 line 200")
	assert.True(t, b.inView(atCursor))
	b.click("#found .more")
	assert.Len(t, foundIDs(b), 450)
	b.press("Enter")
	assert.Contains(t, b.text(inspected), "I0101 line 201", "the keys go on after the button")
}
