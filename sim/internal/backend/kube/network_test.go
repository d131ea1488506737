package kube_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const readyWhenSynced = "ready: {log: synced}"

var (
	restart  = []string{"create: pod/web, node: a", "create: pod/db, node: b", "probe: cluster", "stop: router/a", "probe: cluster"}
	lateNode = []string{"create: pod/web, node: a", "create: node/c", "create: pod/cache, node: c"}
)

func TestInvariantsOfThePodNetwork(t *testing.T) {
	playAll(t, map[string]story{
		"a sound router": {cluster: routed("", readyWhenSynced), steps: slices.Concat(restart, []string{"delete: node/b"}, lateNode[1:])},
		"a router that ignores a new node": {
			cluster: routed("delay: 1h", readyWhenSynced), steps: lateNode,
			symptom: scenario.Reachable, message: "pod/web -> pod/cache",
		},
		"a router that writes no configuration": {
			cluster: routed("first-delay: 1h", ""), steps: lateNode[:1],
			symptom: scenario.Reachable, message: "pod/web .*NetworkNotReady",
		},
		"a router that tears down as it stops": {
			cluster: routed("flaw: "+tearsDown, readyWhenSynced), steps: restart,
			symptom: scenario.Undisturbed, message: "pod/web -> pod/db .* worked at line",
		},
		"a router that keeps the route to a gone node": {
			cluster: routed("flaw: "+forgetsNothing, readyWhenSynced), steps: []string{"delete: node/b"},
			symptom: scenario.NoLeaks, message: "10.0.2.0/24, the .* of node/b, which is gone",
		},
	})
}

func TestSettling(t *testing.T) {
	const debounce = "periods: {debounce: 1s}"
	playAll(t, map[string]story{
		"waits out the debounce after an event": {
			cluster: routed("delay: 300ms", debounce),
			steps:   []string{"create: node/c", "check: node/a, table: routes, has: {to: 10.0.3.0/24}"},
		},
		"waits out the debounce after the first listing": {
			cluster: routed("first-delay: 300ms", debounce),
			steps:   []string{"check: node/a, table: routes, has: {to: 10.0.2.0/24}"},
		},
		"ends although a timer ticks faster than threads must be still": {
			cluster: routed("tick: 10ms", readyWhenSynced),
			steps:   []string{"check: node/a, table: routes, has: {to: 10.0.2.0/24}"},
		},
	})
}

func TestPatienceHealsASlowAgent(t *testing.T) {
	const patience = 3 * time.Second
	res := story{cluster: routed("delay: 1500ms", readyWhenSynced), steps: lateNode, options: runner.Options{Patience: patience}}.play(t)
	assert.GreaterOrEqual(t, res.Waited, patience)
}

func TestOwnKinds(t *testing.T) {
	cluster := "nodes: [a], datapath: false, agents: [" + described("sizer", "", "runs: once, manifests: [testdata/widget.yaml]") + "]"
	playAll(t, map[string]story{
		"have their status and finalizers read back": {cluster: cluster, steps: []string{
			"create: widget/w, spec: {size: 3}",
			"check: widget/w, status: {size: 3}",
			"stop: sizer",
			"update: widget/w, spec: {size: 4}",
			"check: widget/w, status: {size: 3}",
			"start: sizer",
			"check: widget/w, status: {size: 4}",
			"hold: sizer, kinds: [widget]",
			"delete: widget/w",
			"check: widget/w, exists: true",
			"release: sizer",
			"check: widget/w, exists: false",
		}},
		"take a value again that an agent has overwritten": {cluster: cluster, steps: []string{
			"create: widget/w, spec: {size: 20}",
			"check: widget/w, status: {size: 10, cuts: 1}",
			"repeat: 2, steps: [{update: widget/w, spec: {size: 20}}]",
			"check: widget/w, status: {size: 10, cuts: 3}",
		}},
		"may be written to all the time": {
			cluster: "nodes: [a], datapath: false, agents: [" + described("sizer", "tick: 10ms, heartbeat: 600ms", "runs: once, manifests: [testdata/widget.yaml]") + "]",
			steps:   []string{"create: widget/w, spec: {size: 3}", "check: widget/w, status: {size: 3}"},
		},
		"fail a check of their status": {
			cluster: cluster, steps: []string{"create: widget/w, spec: {size: 3}", "check: widget/w, status: {size: 4}"},
			symptom: result.SymptomCheck, message: "size: 4.*size: 3",
		},
	})
}
