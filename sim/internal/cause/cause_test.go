package cause_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// A blocker is an object for which each agent keeps a route, and in whose status the agent says so.
type (
	blockerSpec   struct{ To netip.Prefix }
	blockerStatus struct{ Passes int }
)

const kindBlocker = "blocker"

func routeOf(o *seam.Object) kernel.RouteKey {
	return kernel.RouteKey{To: seam.Spec[blockerSpec](o).To}
}

// blockers is a system as a user would write it. Its bugs are not declared, since the search must not need them.
func blockers(mistake string, checks ...func(sim.World) error) []sim.System {
	s := sim.System{
		Name:       "blockers",
		Kinds:      []sim.Kind{{Name: kindBlocker, Spec: reflect.TypeFor[blockerSpec](), Status: reflect.TypeFor[blockerStatus]()}},
		Agent:      func(p seam.Process, _ sim.World) { startBlocking(p, mistake) },
		Invariants: []sim.Invariant{{Name: "routed", When: sim.Converged, Check: routed}},
	}
	for _, check := range checks {
		s.Invariants = append(s.Invariants, sim.Invariant{Name: "routed", When: sim.AfterStep, Check: check})
	}
	return []sim.System{s}
}

// lives makes the mistake "unrepeatable" differ from run to run.
var lives atomic.Int64

func startBlocking(p seam.Process, mistake string) {
	routes := kernel.Routes.On(p)
	if mistake == "unrepeatable" {
		p.Log().Info("life ", lives.Add(1))
	}
	if mistake == "strays" {
		if err := routes.Put(kernel.RouteKey{To: netip.MustParsePrefix("10.1.0.0/24")}, kernel.Route{Link: kernel.Uplink}); err != nil {
			p.Log().Error(err)
		}
	}
	var cache seam.Cache
	queue := p.Queue("routes", func(string) error {
		rows, err := routes.List()
		for _, row := range rows {
			wanted := slices.ContainsFunc(cache.List(), func(o *seam.Object) bool { return routeOf(o) == row.Key })
			if row.Value.Link == kernel.Uplink && !wanted && mistake == "" {
				err = errors.Join(err, routes.Delete(row.Key))
			}
		}
		for _, o := range cache.List() {
			if _, missing := routes.Get(routeOf(o)); missing != nil && mistake != "never-writes" {
				err = errors.Join(err, routes.Put(routeOf(o), kernel.Route{Link: kernel.Uplink}))
			}
			if mistake == "spins" {
				_, failed := p.Client().Update(seam.WithStatus(o, blockerStatus{seam.Status[blockerStatus](o).Passes + 1}))
				err = errors.Join(err, failed)
			}
		}
		return err
	})
	cache = p.Client().Watch(kindBlocker, func(seam.Event) { queue.Add("") })
	p.Sweep("routes", func() error { queue.Add(""); return nil })
}

func routed(w sim.World) error {
	for _, n := range w.Nodes() {
		rows, err := kernel.Routes.On(n).List()
		if err != nil {
			return err
		}
		for _, o := range w.List(kindBlocker) {
			before := len(rows)
			if rows = slices.DeleteFunc(rows, func(row seam.Row[kernel.RouteKey, kernel.Route]) bool { return row.Key == routeOf(o) }); len(rows) == before {
				return &sim.AtRow{Node: n.Name(), Table: "routes", Key: routeOf(o).String(), Problem: "is missing"}
			}
		}
		for _, row := range rows {
			if row.Value.Link == kernel.Uplink {
				return &sim.AtRow{Node: n.Name(), Table: "routes", Key: row.Key.String(), Problem: "is for no blocker"}
			}
		}
	}
	return nil
}

const (
	created = "cluster: {nodes: [a]}\nsteps:\n- {create: blocker/x, to: 10.9.0.0/24}\n"
	deleted = created + "- {create: blocker/y, to: 10.8.0.0/24}\n- delete: blocker/x\n- {create: blocker/z, to: 10.7.0.0/24}\n"
)

func TestCausesInAUsersSystem(t *testing.T) {
	for name, c := range map[string]struct {
		mistake, story, want string
		proof                result.Proof
	}{
		"a leak dates from the step that left it": {"leaks", deleted, "5 agent/a never deleted routes[0 10.9.0.0/24]", result.ScenarioPasses},
		"a row that no story has":                 {"never-writes", created, "3 agent/a never wrote routes[0 10.9.0.0/24]", result.NeverComes},
		"a livelock":                              {"spins", created, "3 agent/a updated blocker/x: passes=10", result.LoopEnds},
	} {
		t.Run(name, func(t *testing.T) {
			run := enginetest.Explain(t, enginetest.Parse(t, blockers(c.mistake), c.story))
			require.Equal(t, c.want, accused(run), run.Text())
			assert.Equal(t, c.proof, run.Cause().Proof)
		})
	}
}

func TestAProcessThatTheScenarioStopsIsNotBlamed(t *testing.T) {
	const story = "cluster: {nodes: [a]}\nsteps:\n- stop: agent/a\n- {create: blocker/x, to: 10.9.0.0/24}\n- {check: node/a, table: routes, has: {to: 10.9.0.0/24}}\n"
	run := enginetest.Explain(t, enginetest.Parse(t, blockers(""), story))
	assert.Nil(t, run.Cause())
	assert.Regexp(t, `lead  no cause was found in \d+ replays\n  works without stop agent/a \(line 3\), or with restart agent/a added\n`, run.Text())
}

func TestARunThatDoesNotRepeatGetsNoCause(t *testing.T) {
	run := enginetest.Explain(t, enginetest.Parse(t, blockers("unrepeatable"), deleted))
	assert.Equal(t, &result.Inquiry{Replays: 1, Ended: result.NotRepeated}, run.Inquiry)
	assert.Contains(t, run.Text(), "lead  no cause was sought, since a replay of the run went otherwise")
}

func TestAnInvariantThatPanicsInATrialLeavesTheVerdict(t *testing.T) {
	var panics atomic.Int64
	trusting := func(w sim.World) error {
		rows, _ := kernel.Routes.On(w.Node("a")).List()
		if w.Get(kindBlocker, "z") != nil && w.Get(kindBlocker, "y") != nil && w.Get(kindBlocker, "x") == nil && len(rows) == 2 && w.Calm() {
			panics.Add(1)
			panic("a route has gone")
		}
		return nil
	}
	run := enginetest.Explain(t, enginetest.Parse(t, blockers("leaks", trusting), deleted))
	assert.Positive(t, panics.Load())
	assert.Equal(t, "routed", run.Failure.Symptom)
}

func TestAPanicWhileATrialBuildsItsClusterLeavesTheVerdict(t *testing.T) {
	var panics atomic.Int64
	trusting := func(w sim.World) error {
		if rows, _ := kernel.Routes.On(w.Node("a")).List(); len(rows) == 0 {
			panics.Add(1)
			panic("no route")
		}
		return nil
	}
	run := enginetest.Explain(t, enginetest.Parse(t, blockers("strays", trusting), "cluster: {nodes: [a]}\nsteps: []"))
	assert.Positive(t, panics.Load())
	assert.Equal(t, "routed", run.Failure.Symptom)
}

func TestAStepThatAlwaysFailsWorksInNoStory(t *testing.T) {
	run := enginetest.Explain(t, enginetest.Parse(t, enginetest.Systems(), `{cluster: {nodes: [a]}, steps: [{exec: node/a, command: ["false"]}]}`))
	require.Equal(t, result.Fail, run.Outcome)
	assert.Empty(t, run.Inquiry.Needs)
}

func TestOnlyAFailureOfTheCodeUnderTestIsReplayed(t *testing.T) {
	for story, outcome := range map[string]result.Outcome{deleted: result.Pass, created + "- {crash: agent/a, nth: 9}\n": result.Error} {
		run := enginetest.Explain(t, enginetest.Parse(t, blockers(""), story))
		assert.Equal(t, outcome, run.Outcome)
		assert.Nil(t, run.Inquiry)
	}
}

func TestReplaysAreBounded(t *testing.T) {
	sc := enginetest.Parse(t, blockers("leaks"), deleted)
	run := enginetest.Execute(t, sc)
	run.Inquiry = cause.Find(t.Context(), sc, runner.Options{}, run.Result, 1)
	assert.Equal(t, 1, run.Inquiry.Replays)
	assert.Contains(t, run.Text(), "lead  no cause was found in 1 replay; netchurn run --replays allows more")
}

func TestTheRoundOfNthEachIsReplayed(t *testing.T) {
	const story = `
cluster: {nodes: [a]}
steps:
- {create: bpfapp/firewall, bytecode: builtin:portfilter, programs: [{name: filter_tc, type: tc}]}
- {crash: agent/a, nth: each}
- {update: bpfapp/firewall, programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]}
- start: agent/a`
	run := enginetest.Explain(t, enginetest.Parse(t, enginetest.Systems(), story), "bpfapp-duplicate-after-crash")
	require.Greater(t, run.Failure.Nth, 1)
	assert.Contains(t, accused(run), "7 agent/a put attachments[firewall/filter_tc uplink ingress (copy 1)]")
}

func TestJSONHasTheCause(t *testing.T) {
	run := enginetest.Explain(t, enginetest.Parse(t, blockers("leaks"), deleted))
	var text bytes.Buffer
	require.NoError(t, run.WriteJSON(&text))
	var line struct {
		Failure struct{ Cause json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(text.Bytes(), &line))
	assert.JSONEq(t, `{"process": "agent/a", "node": "a", "target": "table/routes", "key": "0 10.9.0.0/24", "step": 3, "line": 5,
		"proof": "scenario-passes", "message": "agent/a never deleted routes[0 10.9.0.0/24]  (step at line 5)"}`, string(line.Failure.Cause))
}

func TestAFailedRunGetsItsProvenanceFromTheFirstReplay(t *testing.T) {
	sc := enginetest.Parse(t, blockers("leaks"), deleted)
	run := enginetest.Execute(t, sc)
	cause.Find(t.Context(), sc, runner.Options{}, run.Result, 1)
	for i, e := range enginetest.Capture(t, sc).Events {
		require.Equal(t, e.Provenance, run.Events[i].Provenance, e.Text())
	}
}

func TestProvenance(t *testing.T) {
	const story = "cluster: {nodes: [a]}\nsteps:\n- stop: agent/a\n- {create: blocker/x, to: 10.9.0.0/24}\n- {create: blocker/y, to: 10.8.0.0/24}\n" +
		"- start: agent/a\n- {update: blocker/x, to: 10.6.0.0/24}\n"
	sc := enginetest.Parse(t, blockers(""), story)
	events := enginetest.Capture(t, sc).Events
	find := func(step int, text string) *trace.Event {
		i := slices.IndexFunc(events, func(e trace.Event) bool { return e.Step == step && e.Text() == text })
		require.GreaterOrEqual(t, i, 0, text)
		return &events[i]
	}
	first, second := find(4, "watch blocker/x: add"), find(4, "watch blocker/y: add")
	assert.Equal(t, find(4, "start").ID, first.Cause, "a first listing follows from the start")

	put, routes := find(4, "put routes[0 10.9.0.0/24]: link=uplink"), trace.ItemOn("a", ref.Table("routes"), "")
	assert.Equal(t, first.ID, put.Cause)
	assert.Equal(t, &trace.Provenance{
		Events: []int{second.ID}, Changed: []string{"link"},
		Reads: []trace.Reading{
			{Item: routes}, {Item: trace.Item{Target: ref.API(kindBlocker)}, Saw: find(4, "watch blocker: synced").ID, Cached: true}, {Item: put.Item()},
		},
	}, put.Provenance)

	assert.Equal(t, []string{"to"}, find(5, "updated blocker/x: to=10.6.0.0/24").Provenance.Changed)
	assert.Contains(t, find(5, "deleted routes[0 10.9.0.0/24]").Provenance.Reads, trace.Reading{Item: routes, Saw: find(4, "put routes[0 10.8.0.0/24]: link=uplink").ID})
	assert.Equal(t, trace.Step, events[find(6, "sweep").Cause-1].Type)
	assertChainsReachSteps(t, events)

	plain := runner.Execute(t.Context(), sc, runner.Options{Capture: true}, nil).Events
	assert.Equal(t, trace.Hash(events), trace.Hash(plain))
	assert.False(t, slices.ContainsFunc(plain, func(e trace.Event) bool { return e.Provenance != nil }), "a run that may yet pass pays nothing")
}
