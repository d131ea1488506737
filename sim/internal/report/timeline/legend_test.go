package timeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
)

// looks tells marks apart by their classes, and by their outlines where those are fixed.
func looks(b *tab, selector string) []string {
	b.t.Helper()
	return each[string](b, selector, `e => e.getAttribute("class") + (e.getAttribute("d")?.match(/m.*/)?.[0] ?? "")`)
}

func TestLegendHasEveryMark(t *testing.T) {
	t.Parallel()
	faults, _ := pageOf(t, `
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {crash: agent/a, write: table/endpoints}
  - {create: pod/db, node: b}
  - {fail: agent/a, write: table/endpoints}
  - start: agent/a
  - advance: 1m
  - {send: pod/web, to: pod/db}
  - {pause: agent/b, write: table/endpoints}
  - {create: pod/cache, node: a}
  - resume: agent/b
  - reboot: node/a`)
	for name, c := range map[string]struct {
		page string
		// drawn are marks that the run is here for.
		drawn []string
	}{
		"a failure":   {recycledNodePage(t), []string{".ring.fault", ".ring.life", ".cause", ".span.held", ".span.other", ".band", "rect.failed", ".thread"}},
		"faults":      {faults, []string{".span.fault", ".span.late", ".stroke.arrived", ".hollow.fault"}},
		"real agents": {write(t, enginetest.AgentsRun(t, 3)), []string{".solid.other"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, c.page, laptop)
			b.press("0")
			for _, mark := range c.drawn {
				assert.NotZero(t, b.count("#lanes "+mark), mark)
			}
			legend := looks(b, "#legend svg > *")
			missing := map[string]bool{}
			for _, mark := range looks(b, "#lanes > :not(text, .paper, .rule, .divider)") {
				missing[mark] = true
			}
			for _, mark := range legend {
				delete(missing, mark)
			}
			assert.Empty(t, missing)
			assert.NotContains(t, each[string](b, "#legend > *", "e => e.innerText"), "", "an entry has no words")
		})
	}
}
