package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const defaultSearchTime = time.Minute

type exploreOptions struct {
	setup
	search explore.Options
	shard  string
	// clusterPath and knownPaths are those of --cluster and --known.
	clusterPath string
	knownPaths  []string
	json        bool
	strict      bool
	noSkip      bool
}

func newExploreCommand(p program) *cobra.Command {
	o := exploreOptions{setup: setup{program: p}}
	cmd := &cobra.Command{
		Use:   "explore [FILE]",
		Short: "Search for failures, and shrink each to a short scenario",
		Long: `Search for scenarios that break an invariant, and shrink each to a few steps.

With no file, scenarios are generated from the seed: for the built-in systems, or
for the cluster that --cluster names, real agents included. With a file, its story is
kept, and interleavings and event delays vary. With neither --for nor --runs the
search takes a minute. With --bug it ends once each named bug is reproduced.`,
		Example: `  sudo netchurn explore --for 10m
  sudo netchurn explore --bug nodeid-from-pod-events --for 60s
  sudo netchurn explore scenarios/ipsec/rotation.yaml --crashes
  sudo netchurn explore --cluster cluster.yaml --for 10m --known scenarios/upstream
  sudo netchurn explore --for 10m --corpus .netchurn-corpus
  sudo netchurn explore --seed 7 --runs 400000 --shard 0/8`,
		Args: cobra.MaximumNArgs(1),
		RunE: o.run,
	}
	o.addBugFlag(cmd)
	o.addKernelFlags(cmd)
	addProgramFlag(cmd, &o.overrides)
	flags, s := cmd.Flags(), &o.search
	flags.DurationVar(&s.For, "for", 0, "start runs for this `DURATION`, such as 60s or 2h")
	flags.IntVar(&s.Runs, "runs", 0, "do `N` runs, counted over all shards")
	flags.Uint64Var(&s.Seed, "seed", 0, "derive all runs from the seed `N`")
	flags.StringVar(&o.clusterPath, "cluster", "", "generate runs for the cluster of `FILE`, after its steps if it has any")
	flags.StringArrayVar(&o.knownPaths, "known", nil, "search past the failures of the scenarios with fails under `FOLDER`")
	flags.DurationVar(&s.Patience, "patience", explore.DefaultPatience, "give a failure of real agents this `DURATION` to heal")
	flags.StringVar(&s.CorpusDir, "corpus", "", "resume from the runs in the folder `DIR`, and save those that reach something new there")
	flags.BoolVar(&s.NoFeedback, "no-feedback", false, "make every run from nothing, and none from an earlier one")
	flags.BoolVar(&s.Crashes, "crashes", false, "try a crash before every write of every process in FILE")
	flags.StringVar(&o.shard, "shard", "0/1", "do share `I/N` of the runs, with I counted from 0")
	flags.StringVar(&s.Out, "out", "failures", "write failing scenarios to the folder `DIR`")
	flags.IntVar(&s.MaxFailures, "max-failures", 10, "stop at `N` distinct failures; 0 for no limit")
	flags.BoolVar(&s.KeepGoing, "keep-going", false, "go on after each --bug has been reproduced")
	flags.IntVar(&s.Workers, "workers", 0, "run `N` clusters at once (default: one for each CPU, or 3 for real agents)")
	flags.BoolVar(&o.noSkip, "no-skip", false, noSkipHelp)
	flags.BoolVar(&o.strict, "strict", false, "fail on a warning, such as a search that judged no packet")
	flags.BoolVar(&o.json, "json", false, "print a line of JSON for each failure, and one at the end")
	return cmd
}

func (o *exploreOptions) checkFlags(cmd *cobra.Command, paths []string) error {
	s, given := &o.search, cmd.Flags().Changed
	index, count, _ := strings.Cut(o.shard, "/")
	var badIndex, badCount error
	s.Shard, badIndex = strconv.Atoi(index)
	s.Shards, badCount = strconv.Atoi(count)
	switch {
	case badIndex != nil || badCount != nil || s.Shard < 0 || s.Shard >= s.Shards:
		return fmt.Errorf("--shard is I/N with I from 0 to N-1, such as 0/4, not %q", o.shard)
	case given("runs") && s.Runs < 1:
		return fmt.Errorf("--runs is 1 or more, not %d", s.Runs)
	case given("for") && s.For <= 0:
		return fmt.Errorf("--for is a duration above zero, not %s", s.For)
	case given("workers") && s.Workers < 1:
		return fmt.Errorf("--workers is 1 or more, not %d", s.Workers)
	case s.MaxFailures < 0:
		return fmt.Errorf("--max-failures is 0 or more, not %d", s.MaxFailures)
	case s.Patience <= 0:
		return fmt.Errorf("--patience is a duration above zero, not %s", s.Patience)
	case given("cluster") && o.clusterPath == "":
		return errors.New("--cluster needs the name of a file")
	case o.clusterPath != "" && len(paths) > 0:
		return errors.New("give a FILE to vary, or --cluster to generate runs, not both")
	case s.Crashes && len(paths) == 0:
		return errors.New("--crashes needs a scenario file, whose writes it goes through")
	case s.Out == "":
		return errors.New("--out needs the name of a folder")
	case given("corpus") && s.CorpusDir == "":
		return errors.New("--corpus needs the name of a folder")
	case s.CorpusDir != "" && s.NoFeedback:
		return errors.New("--corpus keeps what feedback learns, so it cannot go with --no-feedback")
	case s.CorpusDir != "" && len(paths) > 0:
		return errors.New("--corpus keeps generated runs, so it cannot go with a FILE to vary; use --cluster")
	}
	if s.Runs == 0 && s.For == 0 && !s.Crashes {
		s.For = defaultSearchTime
	}
	return nil
}

// checkFolder refuses the folder of a flag now, and not after an hour's search.
func checkFolder(flag, dir string) error {
	if dir == "" {
		return nil
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("--%s %s: not a folder", flag, dir)
	}
	if err := guest.Writable(dir); err != nil {
		return fmt.Errorf("--%s %s: %w", flag, dir, err)
	}
	return nil
}

func (o *exploreOptions) run(cmd *cobra.Command, paths []string) error {
	if err := o.checkFlags(cmd, paths); err != nil {
		return err
	}
	scenarios, err := o.read(cmd, paths)
	if err != nil {
		return err
	}
	if err := o.loadClusterAndKnown(); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), err)
		return exitUsage
	}
	all := slices.Concat(scenarios, o.search.Known)
	if o.search.Cluster != nil {
		paths, all = append(paths, o.clusterPath), append(all, o.search.Cluster)
	}
	if err := checkOverrides(o.overrides, all); err != nil {
		return err
	}
	var esp string
	if o.kernel == "" {
		if esp, err = o.ready(cmd); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkFolder("out", o.search.Out), checkFolder("corpus", o.search.CorpusDir)); err != nil {
		return err
	}
	if o.kernel != "" {
		if o.search.CorpusDir != "" {
			paths = append(paths, o.search.CorpusDir)
		}
		return o.inGuest(cmd, slices.Concat(paths, o.knownPaths), all, o.search.Out, o.search.CorpusDir)
	}
	if cluster := o.search.Cluster; cluster != nil && runnable(cmd, []*scenario.Scenario{cluster}) == nil {
		return ending{skipped: 1}
	}
	if o.search.Scenarios = ofOnePace(cmd, runnable(cmd, scenarios)); len(o.search.Scenarios) == 0 && len(scenarios) > 0 {
		return ending{skipped: len(scenarios)}
	}
	o.search.Known = runnable(cmd, o.search.Known)
	view := newSearchView(cmd, o, esp)
	o.search.Registry, o.search.Bugs = o.registry, o.bugs
	o.search.Progress, o.search.Found = view.progress, view.found
	if !o.search.InRealTime() {
		cpus, undo := explore.TuneRuntime()
		defer undo()
		o.search.Workers = cmp.Or(o.search.Workers, cpus)
	}
	missingModules := guest.WatchModules()
	result, err := explore.Explore(cmd.Context(), runner.NewPlayer, o.search)
	view.finish(result)
	if missing := missingModules(); missing != nil && len(result.Findings) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "netchurn: this may be the cause of a failure: %v\n", missing)
	}
	return o.end(cmd, result, err, len(scenarios)-len(o.search.Scenarios))
}

func (o *exploreOptions) loadClusterAndKnown() (err error) {
	if o.clusterPath != "" {
		if o.search.Cluster, err = o.registry.LoadCluster(o.clusterPath); err != nil {
			return err
		}
	}
	o.search.Known, err = o.registry.Load(o.knownPaths...)
	return err
}

// ofOnePace leaves out the scenarios with agents, if there are others.
func ofOnePace(cmd *cobra.Command, scenarios []*scenario.Scenario) []*scenario.Scenario {
	simulated := slices.DeleteFunc(slices.Clone(scenarios), func(sc *scenario.Scenario) bool { return len(sc.Agents) > 0 })
	if len(simulated) == 0 || len(simulated) == len(scenarios) {
		return scenarios
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "SKIP %s with agents, which run in real time and so need a search of their own\n", plural(len(scenarios)-len(simulated), "scenario"))
	return simulated
}

// end prints what the search left untested, if that is not plain already.
func (o *exploreOptions) end(cmd *cobra.Command, r *explore.Report, err error, skipped int) ending {
	e := ending{passed: r.Runs - r.Derailed, failed: len(r.Findings), skipped: skipped + len(r.Lacking), noSkip: o.noSkip}
	for _, name := range r.Lacking {
		fmt.Fprintf(cmd.ErrOrStderr(), "SKIP some moves: %v; use --kernel auto\n", features.Require(name))
	}
	if errors.Is(err, explore.ErrPanic) {
		e.failed++
	}
	var gaps []string
	switch {
	case err != nil:
		gaps = []string{err.Error()}
	case e.failed > 0:
		// Ctrl-C is the usual way to end a search that has found enough.
	case cmd.Context().Err() != nil:
		e.interrupted = true
	default:
		if gaps = r.Gaps(); o.strict && r.Runs > 0 {
			e.failed += len(r.Warnings)
		}
	}
	for _, gap := range gaps {
		fmt.Fprintln(cmd.ErrOrStderr(), "netchurn:", gap)
	}
	e.untested = len(gaps)
	return e
}

// runnable leaves out, by name, the scenarios that need what this kernel lacks.
func runnable(cmd *cobra.Command, scenarios []*scenario.Scenario) (kept []*scenario.Scenario) {
	for _, sc := range scenarios {
		if err := sc.Unmet(); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "SKIP %s  %s: %v\n", sc.File, sc.Name, err)
		} else {
			kept = append(kept, sc)
		}
	}
	return kept
}
