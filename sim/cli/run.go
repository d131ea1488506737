package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/console"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/world"
)

type runOptions struct {
	setup
	results
	seed     uint64
	noSkip   bool
	strict   bool
	verbose  bool
	pause    bool
	patience time.Duration
	noCause  bool
	replays  int
	// named are the paths on the command line.
	named []string
}

func newRunCommand(p program) *cobra.Command {
	o := runOptions{setup: setup{program: p}}
	cmd := &cobra.Command{
		Use:   "run PATH...",
		Short: "Run scenario files and folders",
		Example: `  sudo netchurn run scenarios --out out --junit junit.xml
  sudo netchurn run scenarios/ipsec --bug nodeid-from-pod-events --break
  netchurn run scenarios/first-run.yaml --kernel auto`,
		Args:              needsPaths,
		ValidArgsFunction: completeScenarios,
		RunE:              o.run,
	}
	o.addBugFlag(cmd)
	o.addKernelFlags(cmd)
	addProgramFlag(cmd, &o.overrides)
	o.addResultFlags(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&o.seed, "seed", 0, "use the seed `N` in place of each scenario's own")
	flags.BoolVar(&o.noSkip, "no-skip", false, noSkipHelp)
	flags.BoolVar(&o.strict, "strict", false, "fail a scenario that has a warning, such as a pod that never ran")
	flags.DurationVar(&o.patience, "patience", 0, "wait `DURATION` longer for real agents to converge, to show whether a failure heals")
	flags.BoolVar(&o.noCause, "no-cause", false, "do not replay a failure to find its cause")
	flags.IntVar(&o.replays, "replays", 0, "allow `N` replays to find a failure's cause, in place of a number that depends on its size")
	flags.BoolVar(&o.pause, "break", false, "stop at a failure with the cluster alive, for table dumps and shells")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "log every event to standard error")
	_ = cmd.RegisterFlagCompletionFunc("seed", cobra.NoFileCompletions)
	_ = cmd.RegisterFlagCompletionFunc("replays", cobra.NoFileCompletions)
	_ = cmd.RegisterFlagCompletionFunc("patience", cobra.NoFileCompletions)
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) error {
	if o.pause && o.kernel != "" {
		return errors.New("--break cannot be used with --kernel, since the guest has no shell and no terminal; use --out")
	}
	if o.patience < 0 {
		return fmt.Errorf("--patience %s: a time to wait cannot be negative", o.patience)
	}
	if err := o.program.origin().CheckSystems(); err != nil {
		return failWith(cmd, exitUsage, err)
	}
	if o.replays < 1 && cmd.Flags().Changed("replays") {
		return fmt.Errorf("--replays %d: want 1 or more; --no-cause replays nothing", o.replays)
	}
	o.named = paths
	scenarios, err := o.load(cmd, paths)
	if err != nil {
		return err
	}
	if err := o.spareScenario(); err != nil {
		return err
	}
	if o.kernel != "" {
		// An earlier report would pass for this run's if the guest never booted.
		if info, err := os.Lstat(o.junitPath); err == nil && info.Mode().IsRegular() {
			if err := os.Remove(o.junitPath); err != nil {
				return fmt.Errorf("--junit: %w", err)
			}
		}
		if err := os.Setenv(report.KernelVariable, o.kernel); err != nil {
			return err
		}
		return o.inGuest(cmd, paths, scenarios, o.outPath, o.junitPath)
	}
	esp, err := o.ready(cmd)
	if err != nil {
		return err
	}
	if err := o.open(cmd, o.program.origin()); err != nil {
		return failWith(cmd, exitUsage, err)
	}
	for _, sc := range scenarios {
		if cmd.Flags().Changed("seed") {
			sc.Seed = o.seed
		}
		if !o.runOne(cmd, &report.Run{Program: o.program.path, Scenario: sc, Bugs: o.bugs, Kernel: features.Release(), ESP: esp, ForcedESP: o.esp != "", Strict: o.strict, Patience: o.patience}) {
			break
		}
	}
	o.finish(fmt.Sprintf("kernel %s, %s ESP", features.Release(), esp))
	o.ending.interrupted, o.ending.noSkip = cmd.Context().Err() != nil, o.noSkip
	return o.ending
}

// runOne reports whether to go on with the next scenario.
func (o *runOptions) runOne(cmd *cobra.Command, run *report.Run) bool {
	run.Again = o.program.origin().Again(run)
	if err := run.Scenario.Unmet(); err != nil {
		run.Outcome, run.Skipped = result.Skip, err.Error()
		return o.add(run)
	}
	ctx, options := cmd.Context(), runner.Options{Bugs: run.Bugs, Capture: o.outPath != "", Provenance: o.outPath != "", Strict: o.strict, Patience: o.patience}
	if o.verbose {
		options.OnEvent = report.Logger(cmd.ErrOrStderr())
	}
	paused, goOn := false, false
	run.Result = runner.Execute(ctx, run.Scenario, options, func(live *runner.Run, played result.Result) {
		run.Result = played
		if paused = o.pause && run.Failure != nil && ctx.Err() == nil; paused {
			o.findCause(ctx, run, options)
			goOn = o.add(run) && o.lookAround(cmd, live.World())
		}
	})
	if paused {
		return goOn
	}
	if ctx.Err() != nil {
		return false
	}
	// An interrupt from here on cuts only the search short, and the verdict stands.
	o.findCause(ctx, run, options)
	return o.add(run) && ctx.Err() == nil
}

// findCause spares a folder's known failures, since nobody is waiting to read of those.
func (o *runOptions) findCause(ctx context.Context, run *report.Run, options runner.Options) {
	isNamed := func(path string) bool { return filepath.Clean(path) == filepath.Clean(run.Scenario.File) }
	if !o.noCause && (run.Outcome != result.Known || slices.ContainsFunc(o.named, isNamed)) {
		run.Inquiry = cause.Find(ctx, run.Scenario, options, run.Result, o.replays)
	}
}

func (o *runOptions) lookAround(cmd *cobra.Command, live *world.World) (goOn bool) {
	// A shell needs the terminal itself.
	out := io.Writer(os.Stdout)
	if o.json {
		out = cmd.ErrOrStderr()
	}
	err := console.Open(cmd.Context(), live, os.Stdin, out)
	if err != nil && !errors.Is(err, console.ErrQuit) && cmd.Context().Err() == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "netchurn: --break:", err)
	}
	return err == nil
}

// spareScenario keeps a slip such as "--junit *.yaml" from overwriting a scenario.
func (o *runOptions) spareScenario() error {
	if info, err := os.Stat(o.junitPath); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if found, _ := o.registry.Load(o.junitPath); len(found) > 0 {
		return fmt.Errorf("--junit would overwrite the scenario %s", o.junitPath)
	}
	return nil
}
