package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/sim/engine"
	"github.com/netchurn/netchurn/internal/sim/report"
	"github.com/netchurn/netchurn/internal/sim/scenario"
)

type runOptions struct {
	setup
	seed    uint64
	json    bool
	noSkip  bool
	verbose bool
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run PATH...",
		Short: "Run scenario files and folders",
		Example: `  sudo netchurn run scenarios
  sudo netchurn run scenarios/ipsec --bug nodeid-from-pod-events
  netchurn run scenarios/first-run.yaml --kernel auto`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.run,
	}
	o.addBugFlag(cmd)
	o.addKernelFlags(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&o.seed, "seed", 0, "use the seed `N` in place of each scenario's own")
	flags.BoolVar(&o.json, "json", false, "print a line of JSON for each scenario")
	flags.BoolVar(&o.noSkip, "no-skip", false, "exit with status 3 if a scenario needs what this kernel lacks")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "log every event to standard error")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, paths []string) error {
	scenarios, err := o.load(cmd, paths)
	if err != nil {
		return err
	}
	if o.kernel != "" {
		return o.inGuest(cmd, paths, scenarios)
	}
	esp, err := o.ready(cmd)
	if err != nil {
		return err
	}
	counts := map[engine.Outcome]int{}
	for _, sc := range scenarios {
		if cmd.Flags().Changed("seed") {
			sc.Seed = o.seed
		}
		run := o.runOne(cmd, sc, esp)
		if cmd.Context().Err() != nil {
			return exitInterrupted
		}
		counts[run.Outcome]++
		write := run.WriteText
		if o.json {
			write = run.WriteJSON
		}
		if err := write(cmd.OutOrStdout()); err != nil {
			return failWith(cmd, exitFailed, err)
		}
	}
	failed := counts[engine.Fail] + counts[engine.Error]
	if !o.json {
		fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed, %d skipped (kernel %s, %s ESP)\n",
			counts[engine.Pass], failed, counts[engine.Skip], features.Release(), esp)
	}
	switch {
	case failed > 0:
		return exitFailed
	case counts[engine.Skip] > 0 && (o.noSkip || counts[engine.Pass] == 0):
		return exitUnavailable
	}
	return nil
}

func (o *runOptions) runOne(cmd *cobra.Command, sc *scenario.Scenario, esp string) *report.Run {
	run := &report.Run{Scenario: sc, Bugs: o.bugs, Kernel: features.Release(), ESP: esp, ForcedESP: o.esp != ""}
	if err := engine.Unmet(sc); err != nil {
		run.Outcome, run.Skipped = engine.Skip, fmt.Sprintf("%v; %s", err, guestRemedy)
		return run
	}
	options := engine.Options{Bugs: o.bugs}
	if o.verbose {
		options.OnEvent = report.Logger(cmd.ErrOrStderr())
	}
	began := time.Now()
	run.Result = engine.Execute(cmd.Context(), sc, options, nil)
	run.Took = time.Since(began)
	return run
}
