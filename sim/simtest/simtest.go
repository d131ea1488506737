// Package simtest runs netchurn under go test: scenario files with Run, scenarios
// written in Go with Start, and the explorer with Explore and Find. Each works
// with the built-in systems, with yours, or with both.
//
// A failure leaves the files of netchurn run --out, and logs where: in a temporary
// folder, or the test's own under go test -artifacts.
//
// Tests need root, as in go test -exec sudo. Without the privileges or a kernel
// feature they skip with the remedy, or fail if NETCHURN_NO_SKIP is set.
package simtest

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Run runs a scenario file, or those under a folder, with a subtest each. For each
// bug that a scenario reproduces, a further subtest wants the symptom that it names.
// A scenario that fails just as its `fails` says passes, and logs the failure.
// A file that is not valid fails even without root.
func Run(t *testing.T, path string, options ...Option) {
	t.Helper()
	c := configure(t, options)
	scenarios := c.load(t, path)
	testenv.Privileged(t)
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, c.parallel)
	for _, sc := range scenarios {
		if c.seed != nil {
			sc.Seed = *c.seed
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(sc.Name, func(t *testing.T) { c.run(t, sc) })
		})
	}
}

func (c *config) run(t *testing.T, sc *scenario.Scenario) {
	require(t, sc)
	run := c.execute(t, sc, c.bugs)
	if run.Outcome != result.Pass && run.Outcome != result.Known {
		c.findCause(t.Context(), run)
		t.Fatal("\n" + run.Text())
	}
	t.Log(strings.TrimSpace(run.Text()))
	for _, bug := range slices.Sorted(maps.Keys(sc.Reproduces)) {
		t.Run(bug, func(t *testing.T) {
			run := c.execute(t, sc, seam.Bugs{bug: true})
			if want := sc.Reproduces[bug]; run.Failure == nil || run.Failure.Symptom != want {
				t.Fatalf("want the symptom %s, got:\n%s", want, run.Text())
			}
		})
	}
}

func (c *config) execute(t *testing.T, sc *scenario.Scenario, bugs seam.Bugs) *report.Run {
	run := c.capture(t.Context(), sc, bugs)
	if run.Again = goTest(t); run.Outcome == result.Skip {
		testenv.Skip(t, run.Skipped)
	}
	t.Cleanup(func() {
		if t.Failed() {
			evidence.Keep(t, run, c.origin())
		}
	})
	return run
}

// require skips unless this machine can run the scenario.
func require(tb testing.TB, sc *scenario.Scenario) {
	tb.Helper()
	testenv.Require(tb, sc.Features()...)
	if err := sc.Unmet(); err != nil {
		testenv.Skip(tb, err.Error())
	}
}
