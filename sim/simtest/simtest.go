// Package simtest runs scenarios under go test.
package simtest

import (
	"maps"
	"slices"
	"testing"

	"github.com/netchurn/netchurn/internal/sim/evidence"
	"github.com/netchurn/netchurn/internal/sim/report"
	"github.com/netchurn/netchurn/internal/sim/scenario"
	"github.com/netchurn/netchurn/internal/sim/systems"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
)

// Option changes how scenarios are run.
type Option func(*config)

type config struct {
	selected func(Scenario) bool
}

// Scenario describes a scenario to Select.
type Scenario struct {
	File, Name string
	// Requires are the kernel features that it needs.
	Requires []string
}

// Select leaves out the scenarios that keep rejects, such as those that belong
// on another kernel.
func Select(keep func(Scenario) bool) Option {
	return func(c *config) { c.selected = keep }
}

// Run runs a scenario file, or those under a folder, with a subtest each. For each
// bug that a scenario reproduces, a further subtest wants the symptom that it names.
//
// A scenario that fails leaves the files of netchurn run --out, and logs where: in a
// temporary folder, or the test's own under go test -artifacts.
//
// Without the privileges or a kernel feature, it skips with the remedy, or fails
// if NETCHURN_NO_SKIP is set. A file that is not valid always fails.
func Run(t *testing.T, path string, options ...Option) {
	t.Helper()
	var c config
	for _, option := range options {
		option(&c)
	}
	registry, err := scenario.NewRegistry(systems.All()...)
	if err != nil {
		t.Fatal(err)
	}
	scenarios, err := registry.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	testenv.Privileged(t)
	for _, sc := range scenarios {
		if c.selected == nil || c.selected(Scenario{sc.File, sc.Name, sc.Requires}) {
			t.Run(sc.Name, func(t *testing.T) { runScenario(t, sc) })
		}
	}
}

func runScenario(t *testing.T, sc *scenario.Scenario) {
	testenv.Require(t, sc.Requires...)
	if run := execute(t, sc, nil); run.Failure != nil {
		t.Fatal("\n" + run.Text())
	}
	for _, bug := range slices.Sorted(maps.Keys(sc.Reproduces)) {
		t.Run(bug, func(t *testing.T) {
			run := execute(t, sc, seam.Bugs{bug: true})
			if want := sc.Reproduces[bug]; run.Failure == nil || run.Failure.Symptom != want {
				t.Fatalf("want the symptom %s, got:\n%s", want, run.Text())
			}
		})
	}
}

func execute(t *testing.T, sc *scenario.Scenario, bugs seam.Bugs) *report.Run {
	return evidence.Execute(t, &report.Run{Scenario: sc, Bugs: bugs})
}
