package simtest

import (
	"slices"
	"strings"
	"testing"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

// maxFailures ends the search of a system that fails in every way.
const maxFailures = 10

// Failure is what the explorer found, shrunk.
type Failure struct {
	// Symptom is the invariant that broke.
	Symptom string
	// YAML is a scenario that fails with it, in so many Steps.
	YAML  string
	Steps int
}

// Explore makes up that many stories of churn and faults, from the explorer's
// moves and the systems' own, and holds them to the invariants. Each
// finding fails a subtest, which shows it shrunk to a scenario. The same Seed
// gives the same stories, unless a Corpus has changed.
func Explore(t *testing.T, runs int, options ...Option) {
	t.Helper()
	c := configure(t, options)
	for _, f := range c.explore(t, runs) {
		again := goTest(t)
		t.Run(f.Symptom, func(t *testing.T) { c.failWith(t, f, again) })
	}
}

// failWith fails the test with a finding, and keeps the files of a replay.
func (c *config) failWith(t *testing.T, f *explore.Finding, again string) {
	t.Helper()
	if f.Replay == nil {
		t.Error(describe(f, again))
		return
	}
	run, origin := c.capture(t.Context(), f.Replay.Scenario, f.Replay.Bugs), c.origin()
	// The explorer replays a finding in real agents without its fails, so that the run fails.
	run.Again, origin.ScenarioText = again, strings.Replace(f.YAML, "\nfails:", "\n# fails:", 1)
	if run.Failure != nil && run.Failure.Symptom == f.Symptom {
		f.Replay = run
		c.findCause(t.Context(), run)
	} else {
		origin.Test.WholeTest = true
	}
	t.Error(describe(f, again))
	evidence.Keep(t, run, origin)
}

// Find is Explore with a bug switched on, and passes only if the explorer finds
// that bug unaided. It shows that your invariants and moves are up to the job.
func Find(t *testing.T, bug string, runs int, options ...Option) Failure {
	t.Helper()
	c := configure(t, append(slices.Clip(options), Bugs(bug)))
	for _, f := range c.explore(t, runs) {
		if slices.Contains(f.Bugs, bug) && f.Confirmed {
			t.Log(describe(f, goTest(t)))
			return Failure{f.Symptom, f.YAML, f.Steps}
		}
		t.Log("another failure:" + describe(f, goTest(t)))
	}
	t.Fatalf("the explorer did not find %s in %d runs", bug, runs)
	return Failure{}
}

func (c *config) explore(t *testing.T, runs int) []*explore.Finding {
	t.Helper()
	if runs < 1 {
		t.Fatalf("the explorer needs 1 run or more, not %d", runs)
	}
	o := explore.Options{Registry: c.registry, Bugs: c.bugs, Scenarios: c.load(t, c.varied...), Runs: runs, MaxFailures: maxFailures}
	if len(c.varied) > 0 && len(o.Scenarios) == 0 {
		t.Fatal("Select has left no scenario to vary")
	}
	if c.corpus != "" && len(c.varied) > 0 {
		t.Fatal("give Vary or Corpus, not both")
	}
	o.Patience, o.CorpusDir = c.patience, c.corpus
	var err error
	if o.Known, err = c.registry.Load(c.known...); err != nil {
		t.Fatal(err)
	}
	if c.cluster != "" {
		if len(c.varied) > 0 {
			t.Fatal("give Vary or ClusterOf, not both")
		}
		if o.Cluster, err = c.registry.LoadCluster(c.cluster); err != nil {
			t.Fatal(err)
		}
		require(t, o.Cluster)
	}
	if c.seed != nil {
		o.Seed = *c.seed
	}
	testenv.Privileged(t)
	for _, sc := range o.Scenarios {
		require(t, sc)
	}
	result, err := explore.Explore(t.Context(), runner.NewPlayer, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d runs, %d steps, %s", result.Runs, result.Steps, result.Verdicts)
	if result.Unexplained > 0 {
		t.Logf("%d failed runs were not looked into", result.Unexplained)
	}
	if len(result.Unread) > 0 {
		t.Logf("%d files of the corpus were left out, the first %s: %s", len(result.Unread), result.Unread[0].File, result.Unread[0].Problem)
	}
	for _, f := range result.Recognised {
		t.Logf("known: %s, in %d runs", f.File, f.Hits)
	}
	for _, name := range result.Lacking {
		t.Run("moves that need "+name, func(t *testing.T) { testenv.Require(t, name) })
	}
	if len(result.Findings) == 0 {
		for _, gap := range result.Gaps() {
			t.Error(gap)
		}
	}
	warn := t.Logf
	if c.strict {
		warn = t.Errorf
	}
	for _, w := range result.Warnings {
		warn("warning: %s", strings.TrimSpace(w.File+" "+w.String()))
	}
	return result.Findings
}

func describe(f *explore.Finding, again string) string {
	if !f.Confirmed && f.Defects != nil {
		return "\n" + f.YAML + "NOT CONFIRMED: it did not fail so again on a fresh cluster."
	}
	if !f.Confirmed {
		return "\n" + f.YAML + "It did not fail so again on a fresh cluster: does the system depend on map order or the wall clock?"
	}
	f.Replay.Again = again
	return "\n" + f.YAML + "\n" + f.Replay.Text()
}
