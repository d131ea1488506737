package timeline_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/timeline"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

const (
	// inspected is the selected event's row in the inspector.
	inspected = "#inspector .chain li:last-child .event"
	// selectedMark is the selected event's ring on the time line.
	selectedMark = "#lanes .ring.selected"
)

// selectedID is the ID of the event that the inspector shows.
func selectedID(b *tab) int {
	b.t.Helper()
	return one[int](b, inspected, "e => Number(e.dataset.id)")
}

// write returns the page of a run that has no index.
func write(t *testing.T, run *report.Run) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, timeline.Write(&page, run, ""))
	return page.String()
}

func play(t *testing.T, scenario string, bugs ...string) *report.Run {
	t.Helper()
	testenv.Program(t, "chromium")
	return enginetest.Capture(t, enginetest.Parse(t, systems.All(), scenario), bugs...)
}

func pageOf(t *testing.T, scenario string, bugs ...string) (string, *report.Run) {
	t.Helper()
	run := play(t, scenario, bugs...)
	return write(t, run), run
}

func recycledNode(t *testing.T) *report.Run {
	t.Helper()
	return play(t, enginetest.RecycledNode, "nodeid-from-pod-events")
}

var recycledNodeCache struct {
	sync.Mutex
	page string
}

// recycledNodePage plays its scenario only for the first test that asks.
func recycledNodePage(t *testing.T) string {
	t.Helper()
	recycledNodeCache.Lock()
	defer recycledNodeCache.Unlock()
	if recycledNodeCache.page == "" {
		recycledNodeCache.page = write(t, recycledNode(t))
	}
	return recycledNodeCache.page
}

// inEachWindow runs a subtest with the inspector beside the time line, and one with it below.
func inEachWindow(t *testing.T, page string, test func(*testing.T, *tab)) {
	t.Helper()
	for _, window := range []size{laptop, narrow} {
		t.Run(window.String(), func(t *testing.T) { test(t, open(t, page, window)) })
	}
}
