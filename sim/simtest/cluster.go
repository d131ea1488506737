package simtest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// room is how many nodes and pods the maps of a Cluster have room for, beyond
// those that it starts with.
const room = 256

// Cluster is a scenario written in Go. Each step settles and is held to the
// invariants, and one that fails ends the test. Use it from the test's goroutine.
type Cluster struct {
	tb     testing.TB
	config *config
	run    *runner.Run
	report report.Run
	// taken are the steps so far, as lines of a scenario's file.
	taken []string
	ended bool
}

// Start builds a cluster. settings is the inside of a scenario's `cluster`, as
// in "nodes: [a, b], ipsec: true". When the test ends, the cluster converges.
func Start(tb testing.TB, settings string, options ...Option) *Cluster {
	tb.Helper()
	config := configure(tb, options)
	// Failures then point at the lines of the test.
	_, file, line, _ := runtime.Caller(1)
	scenarios, err := config.registry.Read(filepath.Base(file), fmt.Appendf(nil, "{version: %d, steps: [], cluster: {%s}}", config.version, settings))
	if err != nil {
		tb.Fatalf("{%s}: %s", settings, withoutPlace(err))
	}
	sc := scenarios[0]
	if sc.Doc.Get("cluster").Pos.Line = line; config.seed != nil {
		sc.Seed = *config.seed
	}
	require(tb, sc)
	built, err := lab.New(cluster.Options{Capacity: sc.Capacity + room})
	if err != nil {
		tb.Fatal(err)
	}
	c := &Cluster{tb: tb, config: config, report: *config.newRun(sc, config.bugs)}
	c.report.Again = goTest(tb)
	// A test's context ends before its clean-up.
	c.run = runner.Start(context.WithoutCancel(tb.Context()), built, sc, runner.Options{Bugs: config.bugs, Capture: true, Patience: config.patience})
	tb.Cleanup(func() {
		tb.Helper()
		failed := tb.Failed()
		if failed {
			c.run.AddCapture(&c.report.Result)
		}
		c.run.Close()
		if err := built.Close(); err != nil {
			tb.Error(err)
		}
		if failed {
			c.keepFiles()
		}
	})
	tb.Cleanup(func() {
		tb.Helper()
		if !c.ended && !tb.Failed() && !tb.Skipped() {
			c.Converge()
		}
	})
	c.check()
	return c
}

// World is the ground truth, for a test to look at between steps.
func (c *Cluster) World() sim.World { return c.run.World() }

// Do takes any step, as in Do("hold: agent/%s, kinds: [node]", name). The text
// is the inside of a YAML flow map.
func (c *Cluster) Do(format string, args ...any) {
	c.tb.Helper()
	c.take(fmt.Sprintf(format, args...))
}

// Create creates KIND/NAME. Each part is a struct of the kind's spec, such as
// seam.PodSpec.
func (c *Cluster) Create(object string, parts ...any) {
	c.tb.Helper()
	step := yamldoc.NewMap().With("create", yamldoc.Text(object))
	text := yamldoc.Merge(step, yamldoc.EncodeSet(append([]any{struct{}{}}, parts...)...)).String()
	c.take(text[1 : len(text)-1])
}

// Send sends a UDP packet from pod/NAME or internet, and returns its fate, whatever
// that is. For other packets, use Do with "expect: any", and World().Probe().
func (c *Cluster) Send(from string, to sim.Address) *kernel.Fate {
	c.tb.Helper()
	before := c.World().Probe()
	step := fmt.Sprintf("send: %q, to: %q", from, to)
	if c.take(step + ", expect: any"); c.World().Probe() == before {
		// Nothing could be sent, and an expectation makes the step say why.
		c.take(step)
	}
	return c.World().Probe().Fate
}

// Converge ends the scenario now: it lifts every fault, lets time pass, and checks
// the invariants of a finished run.
func (c *Cluster) Converge() {
	c.tb.Helper()
	c.run.Converge()
	c.ended = true
	c.check()
	c.tb.Log(c.report.Tally)
	for _, w := range c.report.Warnings {
		c.tb.Logf("warning: %s", w)
	}
}

func (c *Cluster) take(text string) {
	c.tb.Helper()
	if c.ended {
		c.tb.Fatalf("{%s}: the cluster has converged, and takes no more steps", text)
	}
	steps, err := c.report.Scenario.ParseStep(text)
	if err != nil {
		c.tb.Fatalf("{%s}: %s", text, withoutPlace(err))
	}
	_, file, line, _ := runtime.Caller(2)
	c.record(text, file, line)
	for _, step := range steps {
		step.Value.Pos.Line = line
		c.run.Step(step)
	}
	c.check()
}

func (c *Cluster) check() {
	c.tb.Helper()
	if c.report.Result = c.run.Result(); c.report.Strict {
		c.report.FailOnWarnings()
	}
	if c.report.Failure != nil {
		c.tb.Fatal("\n" + c.report.Text())
	}
}

// withoutPlace drops a line and column that are those of a string, not of the test.
func withoutPlace(err error) string {
	if placed, ok := errors.AsType[*yamldoc.Error](err); ok {
		return placed.Msg
	}
	return err.Error()
}
