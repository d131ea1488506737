package timeline_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/report/evidence"
)

// openFromIndex writes a run as --out does, and goes to its page from the index.
func openFromIndex(t *testing.T) (b *tab, index string) {
	t.Helper()
	folder, err := evidence.Open(t.TempDir())
	require.NoError(t, err)
	run := recycledNode(t)
	require.NoError(t, folder.Add(run))
	require.NoError(t, folder.Close())
	b = openFile(t, folder.Index(), laptop)
	b.follow("td a")
	require.Equal(t, run.Page, b.address().Path)
	return b, folder.Index()
}

func TestAddressFollowsTheSelectionAndBackLeaves(t *testing.T) {
	t.Parallel()
	b, index := openFromIndex(t)
	for _, way := range []struct {
		name string
		act  func()
	}{
		{"a key", func() { b.press("ArrowLeft") }},
		{"a key that repeats", func() { b.hold("ArrowLeft", 3) }},
		{"a mark", func() { b.click("#lanes path.hollow.fault") }},
		{"a row of the failure", func() { b.click("#rows .event.old") }},
		{"a row of the inspector", func() { b.click("#inspector .chain li:first-child a") }},
		{"the find box", func() { b.typeText("/held"); b.press("Enter") }},
	} {
		before := selectedID(b)
		way.act()
		require.NotEqual(t, before, selectedID(b), way.name)
		assert.Equal(t, strconv.Itoa(selectedID(b)), b.address().Fragment, way.name)
	}
	id := selectedID(b)
	b.reload()
	assert.Equal(t, id, selectedID(b))
	b.back()
	assert.Equal(t, index, b.address().Path)
}

func TestPageLinksToItsIndex(t *testing.T) {
	t.Parallel()
	b, index := openFromIndex(t)
	b.follow("header a")
	assert.Equal(t, index, b.address().Path)
}

func TestPageWithoutAnIndexLinksToNoFile(t *testing.T) {
	t.Parallel()
	b := open(t, recycledNodePage(t), laptop)
	assert.Empty(t, each[string](b, `a:not([href^="#"])`, "e => e.outerHTML"))
}
