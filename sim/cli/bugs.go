package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func newBugsCommand(p program) *cobra.Command {
	s := setup{program: p}
	var verify []string
	cmd := &cobra.Command{
		Use:   "bugs [--verify PATH...]",
		Short: "List the bugs that can be switched back on, or reproduce them all",
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(verify) > 0 {
				return verifyBugs(cmd, &s, append(verify, more...))
			}
			if len(more) > 0 {
				return fmt.Errorf("unexpected argument %q: did you mean --verify %s?", more[0], more[0])
			}
			if err := s.prepare(); err != nil {
				return err
			}
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, bug := range s.registry.All.Bugs {
				fmt.Fprintf(w, "%s\t%s\n", bug.Name, bug.Description)
			}
			return w.Flush()
		},
	}
	cmd.Flags().StringArrayVar(&verify, "verify", nil, "show that each bug makes its scenarios under `PATH` fail with the symptom that they name")
	s.addKernelFlags(cmd)
	return cmd
}

func verifyBugs(cmd *cobra.Command, s *setup, paths []string) error {
	scenarios, err := s.load(cmd, paths)
	if err != nil {
		return err
	}
	if s.kernel != "" {
		return s.inGuest(cmd, paths, scenarios)
	}
	if _, err := s.ready(cmd); err != nil {
		return err
	}
	v := verifier{cmd: cmd, healthy: map[*scenario.Scenario]result.Result{}}
	bugs, shown, failed, skipped := s.registry.All.BugNames(), 0, 0, 0
	for _, bug := range bugs {
		outcomes := map[result.Outcome]bool{}
		for _, sc := range scenarios {
			if _, ok := sc.Reproduces[bug]; !ok {
				continue
			}
			outcome, text := v.verify(sc, bug)
			if cmd.Context().Err() != nil {
				return exitInterrupted
			}
			outcomes[outcome] = true
			label := map[result.Outcome]string{result.Pass: "ok  ", result.Fail: "FAIL", result.Skip: "SKIP"}[outcome]
			fmt.Fprintf(cmd.OutOrStdout(), "%s %-31s %-20s %s%s\n", label, bug, sc.Reproduces[bug], sc.File, text)
		}
		switch {
		case outcomes[result.Fail]:
			failed++
		case outcomes[result.Pass]:
			shown++
		case outcomes[result.Skip]:
			skipped++
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d of %d bugs shown, %d failed, %d skipped, %d with no scenario here\n",
		shown, len(bugs), failed, skipped, len(bugs)-shown-failed-skipped)
	switch {
	case failed > 0:
		return exitFailed
	case shown > 0:
		return nil
	case skipped > 0:
		return exitUnavailable
	}
	return failWith(cmd, exitUsage, fmt.Errorf("no scenario under %s has `reproduces`", paths[0]))
}

type verifier struct {
	cmd     *cobra.Command
	healthy map[*scenario.Scenario]result.Result
}

// verify holds a scenario to passing without the bug, and to its symptom with it.
func (v verifier) verify(sc *scenario.Scenario, bug string) (result.Outcome, string) {
	if err := sc.Unmet(); err != nil {
		return result.Skip, ": " + err.Error()
	}
	healthy, ok := v.healthy[sc]
	if !ok {
		healthy = runner.Execute(v.cmd.Context(), sc, runner.Options{}, nil)
		v.healthy[sc] = healthy
	}
	if f := healthy.Failure; f != nil {
		return result.Fail, fmt.Sprintf(":%d: it fails with no bug on: %v", f.Line, f)
	}
	switch f := runner.Execute(v.cmd.Context(), sc, runner.Options{Bugs: seam.Bugs{bug: true}}, nil).Failure; {
	case f == nil:
		return result.Fail, ": it passes with the bug on"
	case f.Symptom != sc.Reproduces[bug]:
		return result.Fail, fmt.Sprintf(":%d: the symptom is %s: %v", f.Line, f.Symptom, f)
	default:
		return result.Pass, fmt.Sprintf(":%d", f.Line)
	}
}
