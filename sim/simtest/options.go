package simtest

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// Option changes how scenarios are run.
type Option func(*config)

type config struct {
	systems  []sim.System
	bugs     seam.Bugs
	seed     *uint64
	selected func(Scenario) bool
	varied   []string
	known    []string
	cluster  string
	corpus   string
	strict   bool
	version  int
	patience time.Duration
	parallel int

	registry *scenario.Registry
	// call is the one that these options were given to.
	call evidence.Call
	// noCause and replays are set by the flags of a reproduce.sh.
	noCause bool
	replays int
}

// With adds systems of your own to the built-in ones. Their CNI plugins run last.
func With(systems ...sim.System) Option {
	return func(c *config) { c.systems = append(c.systems, systems...) }
}

// Only is like With, but leaves out the built-in systems and their datapath. Pods
// then have the network that yours give them. The verbs exec, xfrm, bpf and frame stay.
func Only(systems ...sim.System) Option {
	if slices.ContainsFunc(systems, func(s sim.System) bool { return s.PodNetwork }) {
		return With(systems...)
	}
	return With(slices.Concat(systems, []sim.System{{Name: "simtest.Only", PodNetwork: true}})...)
}

// Bugs switches bugs on, as netchurn run --bug does.
func Bugs(names ...string) Option {
	return func(c *config) {
		for _, name := range names {
			c.bugs[name] = true
		}
	}
}

// Strict makes warnings failures, as netchurn run --strict does. Without it they are logged.
func Strict() Option { return func(c *config) { c.strict = true } }

// Patience waits that much longer for real agents to converge, as netchurn run --patience does.
func Patience(d time.Duration) Option { return func(c *config) { c.patience = d } }

// Parallel has Run play up to n scenarios at once. That suits those with real agents,
// which mostly wait. Each of the n then has an API server of its own.
func Parallel(n int) Option { return func(c *config) { c.parallel = n } }

// Seed takes the place of each scenario's own seed, or is the explorer's.
func Seed(seed uint64) Option { return func(c *config) { c.seed = &seed } }

// Version has Start use the defaults of that version of the scenario language, and not of version 1.
func Version(version int) Option { return func(c *config) { c.version = version } }

// Scenario describes a scenario to Select.
type Scenario struct {
	File, Name string
	// Requires are the kernel features that it needs.
	Requires []string
	// Agents are the names of the real programs that it runs, if any.
	Agents []string
}

// Select leaves out the scenarios that keep rejects, such as those that belong
// on another kernel.
func Select(keep func(Scenario) bool) Option {
	return func(c *config) { c.selected = keep }
}

// Vary makes the explorer vary the timing of a scenario file, or of those under a
// folder, and not make up stories of its own.
func Vary(path string) Option { return func(c *config) { c.varied = append(c.varied, path) } }

// ClusterOf makes the explorer make up its stories for the cluster of a file, as netchurn
// explore --cluster does.
func ClusterOf(path string) Option { return func(c *config) { c.cluster = path } }

// Corpus makes the explorer resume from the runs in a folder, and save there those that reach
// something new, as netchurn explore --corpus does.
func Corpus(dir string) Option { return func(c *config) { c.corpus = dir } }

// Known makes the explorer search past the failures of the scenarios with fails under a folder.
func Known(path string) Option { return func(c *config) { c.known = append(c.known, path) } }

func configure(tb testing.TB, options []Option) *config {
	tb.Helper()
	c := &config{bugs: seam.Bugs{}, version: 1, parallel: 1}
	for _, option := range options {
		option(c)
	}
	if c.patience < 0 {
		tb.Fatalf("Patience(%s): a time to wait cannot be negative", c.patience)
	}
	if c.parallel < 1 {
		tb.Fatalf("Parallel(%d): want 1 or more", c.parallel)
	}
	c.call = nextCall(tb)
	c.serveScript(tb)
	if err := c.register(systems.All()); err != nil {
		tb.Fatal(err)
	}
	return c
}

// register adds the user's systems to the built-in ones, and checks the bugs against both.
func (c *config) register(builtIn []sim.System) (err error) {
	if c.registry, err = scenario.NewRegistry(systems.Extend(builtIn, c.systems)...); err != nil {
		return err
	}
	for name := range c.bugs {
		if known := c.registry.All.BugNames(); !slices.Contains(known, name) {
			return errors.New(yamldoc.Unknown("bug", name, known))
		}
	}
	return nil
}

func (c *config) load(tb testing.TB, paths ...string) []*scenario.Scenario {
	tb.Helper()
	scenarios, err := c.registry.Load(paths...)
	if err != nil {
		tb.Fatal(err)
	}
	return slices.DeleteFunc(scenarios, func(sc *scenario.Scenario) bool {
		described := Scenario{File: sc.File, Name: sc.Name, Requires: sc.Requires}
		for _, a := range sc.Agents {
			described.Agents = append(described.Agents, a.Name)
		}
		return c.selected != nil && !c.selected(described)
	})
}

// goTest is the command that repeats a test, from anywhere in its module.
func goTest(tb testing.TB) string {
	pattern := (&evidence.Call{Name: tb.Name()}).Pattern()
	command := "go test -exec sudo -run " + report.Quote(pattern)
	if guest.Inside() {
		command = `go test -exec "netchurn guest --" -run ` + report.Quote(pattern)
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" && !strings.HasPrefix(info.Path, "command-line-arguments") {
		command += " " + report.Quote(strings.TrimSuffix(info.Path, ".test"))
	}
	return command
}
