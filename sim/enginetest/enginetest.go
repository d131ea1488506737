// Package enginetest is not part of the API: it lets the tests of netchurn itself
// drive the engine step by step.
package enginetest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// spareCapacity leaves room for the nodes and pods of steps that come later.
const spareCapacity = 32

// Scenario lets a test outside sim name what Parse returns.
type Scenario = scenario.Scenario

// Systems returns the built-in systems.
func Systems() []sim.System { return systems.All() }

// Registry reads scenarios in the language of the systems.
func Registry(tb testing.TB, systems []sim.System) *scenario.Registry {
	tb.Helper()
	registry, err := scenario.NewRegistry(systems...)
	require.NoError(tb, err)
	return registry
}

// Parse reads a scenario from YAML text.
func Parse(tb testing.TB, systems []sim.System, text string) *scenario.Scenario {
	tb.Helper()
	scenarios, err := Registry(tb, systems).Read("test.yaml", []byte(text))
	require.NoError(tb, err)
	require.Len(tb, scenarios, 1)
	return scenarios[0]
}

func switchOn(names []string) seam.Bugs {
	bugs := seam.Bugs{}
	for _, name := range names {
		bugs[name] = true
	}
	return bugs
}

// Execute runs a whole scenario, and returns what happened.
func Execute(tb testing.TB, sc *scenario.Scenario, bugs ...string) *report.Run {
	tb.Helper()
	return execute(tb, sc, runner.Options{Bugs: switchOn(bugs)})
}

// Capture is Execute, and keeps the run's frames, tables and provenance.
func Capture(tb testing.TB, sc *scenario.Scenario, bugs ...string) *report.Run {
	tb.Helper()
	return execute(tb, sc, runner.Options{Bugs: switchOn(bugs), Capture: true, Provenance: true})
}

// Explain is Capture, and then looks for the cause of a failure.
func Explain(tb testing.TB, sc *scenario.Scenario, bugs ...string) *report.Run {
	tb.Helper()
	run := Capture(tb, sc, bugs...)
	run.Inquiry = cause.Find(tb.Context(), sc, runner.Options{Bugs: run.Bugs}, run.Result, 0)
	return run
}

func execute(tb testing.TB, sc *scenario.Scenario, o runner.Options) *report.Run {
	tb.Helper()
	testenv.Require(tb, sc.Features()...)
	return &report.Run{Scenario: sc, Bugs: o.Bugs, Kernel: features.Release(), Result: runner.Execute(tb.Context(), sc, o, nil)}
}

// Passes fails the test unless the scenario passes.
func Passes(tb testing.TB, sc *scenario.Scenario, bugs ...string) *report.Run {
	tb.Helper()
	run := Execute(tb, sc, bugs...)
	require.Equal(tb, result.Pass, run.Outcome, run.Text())
	return run
}

// Known fails the test unless the scenario fails just as its `fails` says.
func Known(tb testing.TB, sc *scenario.Scenario, bugs ...string) *report.Run {
	tb.Helper()
	run := Execute(tb, sc, bugs...)
	require.Equal(tb, result.Known, run.Outcome, run.Text())
	return run
}

// Fails fails the test unless the scenario ends with the symptom.
func Fails(tb testing.TB, sc *scenario.Scenario, symptom string, bugs ...string) *result.Failure {
	tb.Helper()
	run := Execute(tb, sc, bugs...)
	require.NotNil(tb, run.Failure, "it passed")
	require.Equal(tb, symptom, run.Failure.Symptom, run.Text())
	return run.Failure
}

// Live is a run that has not converged yet.
type Live struct {
	*runner.Run
	*world.World
	tb testing.TB
}

// Start runs the scenario's steps, and keeps its cluster until the test ends.
func Start(tb testing.TB, sc *scenario.Scenario, bugs ...string) *Live {
	tb.Helper()
	testenv.Require(tb, sc.Features()...)
	built, err := lab.New(cluster.Options{Capacity: sc.Capacity + spareCapacity})
	require.NoError(tb, err)
	run := runner.Start(tb.Context(), built, sc, runner.Options{Bugs: switchOn(bugs)})
	l := &Live{run, run.World(), tb}
	tb.Cleanup(func() {
		run.Close()
		require.NoError(tb, built.Close())
	})
	for _, step := range sc.Steps {
		l.Step(step)
	}
	l.check()
	return l
}

// Do runs steps, each the inside of a flow map, and fails the test if one fails.
func (l *Live) Do(steps ...string) {
	l.tb.Helper()
	for _, text := range steps {
		parsed, err := l.Scenario.ParseStep(text)
		require.NoError(l.tb, err)
		for _, step := range parsed {
			l.Step(step)
		}
		l.check()
	}
}

// Finish converges, and fails the test if an invariant breaks.
func (l *Live) Finish() {
	l.tb.Helper()
	l.Converge()
	l.check()
}

// Transfer sends size bytes over TCP from pod/NAME or internet, and fails the test
// unless they arrive intact. One of the steps runs at each tenth of the way.
func (l *Live) Transfer(from string, to sim.Address, family, size int, steps ...string) {
	l.tb.Helper()
	dst, err := l.Resolve(to, family)
	require.NoError(l.tb, err)
	sender, err := l.Sender(ref.Parse(from))
	require.NoError(l.tb, err)
	send := probe.Send{To: dst, Protocol: "tcp", Port: 5001, SrcPort: 15001}
	require.NoError(l.tb, l.Address(&send, sender))
	require.NoError(l.tb, l.Lab.Prober.Transfer(send, size, func(int) error {
		if len(steps) > 0 {
			l.Do(steps[0])
			steps = steps[1:]
		}
		return l.SyncUnderlay()
	}))
	require.Empty(l.tb, steps, "the transfer ended before these steps")
}

// Tables returns some tables of a node, as a run's folder shows them.
func (l *Live) Tables(node string, names ...string) string {
	var text strings.Builder
	require.NoError(l.tb, report.WriteTables(&text, slices.DeleteFunc(l.Dump(), func(d result.Dump) bool {
		return d.Node != node || !slices.Contains(names, d.Table)
	})))
	return text.String()
}

func (l *Live) check() {
	l.tb.Helper()
	if result := l.Result(); result.Failure != nil {
		l.tb.Fatal("\n" + (&report.Run{Scenario: l.Scenario, Result: result}).Text())
	}
}
