package timeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
)

func explained(t *testing.T, scenario, bug string) string {
	t.Helper()
	testenv.Program(t, "chromium")
	return write(t, enginetest.Explain(t, enginetest.Parse(t, enginetest.Systems(), scenario), bug))
}

func TestPageLeadsWithTheCause(t *testing.T) {
	t.Parallel()
	const wrong = "put endpoints[10.0.2.1]: node=198.18.0.2"
	inEachWindow(t, explained(t, enginetest.RecycledNode, "nodeid-from-pod-events"), func(t *testing.T, b *tab) {
		assert.True(t, b.inView("#cause dd.cause"))
		assert.Contains(t, b.text("#cause dd.cause"), "agent/a "+wrong+" nodeID=1")
		assert.Contains(t, b.text("#cause .side.fault .decisive"), wrong+" nodeID=1")
		assert.Regexp(t, `put endpoints\[10.0.2.1\]: node=198.18.0.2$`, b.text("#cause .side.arrived .decisive"))
		assert.Zero(t, b.count(".suspect"), "the guess gives way")
		assert.Contains(t, b.text(inspected), wrong)
		assert.Equal(t, "node, nodeID", b.text("#inspector .changed"))

		b.click("#cause .side.fault .event:first-of-type")
		assert.Contains(t, b.text(inspected), "create: pod/db")
	})
}

func TestPageShowsWhereAWriteWasDue(t *testing.T) {
	t.Parallel()
	const story = "cluster: {nodes: [a, b, c], ipsec: true}\nsteps:\n" +
		"- {create: pod/web, node: a}\n- {create: pod/db, node: c}\n- stop: agent/a\n- delete: node/b\n- start: agent/a\n"
	inEachWindow(t, explained(t, story, "nodeid-missed-delete"), func(t *testing.T, b *tab) {
		assert.Contains(t, b.text("#cause dd.cause"), "agent/a never deleted node_ids[198.18.0.2]")
		assert.Equal(t, "The write does not come.", b.text("#cause .side.fault .absence"))
		assert.Contains(t, b.text("#cause .side.arrived .decisive"), "deleted node_ids[198.18.0.2]")
		assert.Contains(t, b.text(inspected), "start: agent/a")

		names := each[float64](b, "#lanes .paper", "e => e.getBoundingClientRect().right")[0]
		assert.GreaterOrEqual(t, one[float64](b, "#lanes .note", "e => e.getBoundingClientRect().left"), names, "the lanes' names do not cover the note")
	})
}
