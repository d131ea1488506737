package timeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func lanesWidth(b *tab) int {
	b.t.Helper()
	return one[int](b, "#viewport", "e => e.scrollWidth")
}

func TestZoomKeepsTheSelectedEventInView(t *testing.T) {
	t.Parallel()
	// The selected event is near the end of the run, and the pointer near its start.
	pointer := func(b *tab) point { return point{200, b.middle(selectedMark).Y} }
	inEachWindow(t, recycledNodePage(t), func(t *testing.T, b *tab) {
		id := selectedID(b)
		for _, way := range []struct {
			name    string
			in, out func()
		}{
			{"keys", func() { b.press("+") }, func() { b.press("-") }},
			{"buttons", func() { b.click("#zoom-in") }, func() { b.click("#zoom-out") }},
			{"wheel", func() { b.ctrlWheel(pointer(b), -200) }, func() { b.ctrlWheel(pointer(b), 200) }},
		} {
			b.press("0")
			require.True(t, b.inView(selectedMark), "the whole run")
			whole := lanesWidth(b)
			for i := range 3 {
				way.in()
				require.True(t, b.inView(selectedMark), "%s, zoom %d", way.name, i+1)
			}
			closest := lanesWidth(b)
			assert.Greater(t, closest, 4*whole, way.name)
			way.out()
			assert.Less(t, lanesWidth(b), closest, way.name)
			assert.True(t, b.inView(selectedMark), way.name)
			assert.Equal(t, id, selectedID(b), way.name)
		}
	})
}

func TestWheelZoomsAtThePointer(t *testing.T) {
	t.Parallel()
	b := open(t, recycledNodePage(t), laptop)
	b.press("0")
	mark := b.middle(selectedMark)
	b.ctrlWheel(point{mark.X - 20, mark.Y}, -208) // This distance doubles the scale.
	assert.InDelta(t, mark.X+20, b.middle(selectedMark).X, 3)
}
