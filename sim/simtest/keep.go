package simtest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

func (c *config) newRun(sc *scenario.Scenario, bugs seam.Bugs) *report.Run {
	return &report.Run{Scenario: sc, Bugs: bugs, Kernel: features.Release(), Strict: c.strict, Patience: c.patience}
}

// capturing are the options of a run whose files may be kept.
func (c *config) capturing(bugs seam.Bugs) runner.Options {
	return runner.Options{Bugs: bugs, Capture: true, Strict: c.strict, Patience: c.patience}
}

// capture plays a scenario on fresh namespaces.
func (c *config) capture(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs) *report.Run {
	run := c.newRun(sc, bugs)
	run.Result = runner.Execute(ctx, sc, c.capturing(bugs), nil)
	return run
}

// findCause is for a run that fails its test.
func (c *config) findCause(ctx context.Context, run *report.Run) {
	if !c.noCause {
		run.Inquiry = cause.Find(ctx, run.Scenario, c.capturing(run.Bugs), run.Result, c.replays)
	}
}

func (c *config) origin() evidence.Origin {
	return evidence.Origin{Systems: evidence.NamesOf(c.systems), Test: new(c.call)}
}

// record notes a step that is known to be valid, with the place in the test that took it.
func (c *Cluster) record(text, file string, line int) {
	// The text may have several lines, and its value has one.
	if docs, err := yamldoc.Parse(file, []byte("{"+text+"}")); err == nil {
		c.taken = append(c.taken, fmt.Sprintf("  - %s # %s:%d\n", docs[0], report.OneLine(filepath.Base(file)), line))
	}
}

// scenarioText is the cluster with the steps that it has taken, as a file.
func (c *Cluster) scenarioText() string {
	text := fmt.Sprintf("name: %s\nversion: %d\ncluster: %s\nsteps:", yamldoc.Text(c.tb.Name()), c.config.version, c.report.Scenario.Doc.Get("cluster"))
	if len(c.taken) == 0 {
		return text + " []\n"
	}
	return text + "\n" + strings.Join(c.taken, "")
}

// keepFiles keeps those of a replay of the steps, if that fails as the cluster did. It does not if
// the test failed by a check of its own, or did more than take steps. The cluster's own files are
// kept then, with a script that runs the test.
func (c *Cluster) keepFiles() {
	c.tb.Helper()
	live, origin := &c.report, c.config.origin()
	origin.ScenarioText = c.scenarioText()
	written, invalid := c.config.registry.Read(strings.TrimSuffix(live.Scenario.File, ".go")+".yaml", []byte(origin.ScenarioText))
	if invalid == nil && live.Failure != nil {
		written[0].Seed = live.Scenario.Seed
		// A test's context ends before its clean-up.
		ctx := context.WithoutCancel(c.tb.Context())
		replay := c.config.capture(ctx, written[0], live.Bugs)
		if f := replay.Failure; f != nil && f.Symptom == live.Failure.Symptom && f.Step == live.Failure.Step {
			replay.Again = live.Again
			c.config.findCause(ctx, replay)
			c.logNewFacts(replay)
			evidence.Keep(c.tb, replay, origin)
			return
		}
	}
	if docs, err := yamldoc.Parse(live.Scenario.File, []byte(origin.ScenarioText)); err == nil {
		live.Scenario.Doc = docs[0]
	}
	origin.Test.WholeTest = true
	evidence.Keep(c.tb, live, origin)
}

// logNewFacts logs the kinds of line that a replay's report has, and the cluster's had not.
func (c *Cluster) logNewFacts(replay *report.Run) {
	c.tb.Helper()
	known := c.report.Facts()
	for _, fact := range slices.Concat(replay.Facts(), replay.CauseFacts()) {
		if !slices.ContainsFunc(known, func(k report.Fact) bool { return k.Label == fact.Label }) {
			c.tb.Logf("%s, in the lines of %s: %s", fact.Label, replay.Scenario.File, report.Printable(fact.Text))
		}
	}
}
