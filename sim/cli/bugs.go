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
	var noSkip bool
	cmd := &cobra.Command{
		Use:   "bugs [--verify PATH...]",
		Short: "List the bugs that can be switched back on, or reproduce them all",
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(verify) > 0 {
				return verifyBugs(cmd, &s, append(verify, more...), noSkip)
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
	cmd.Flags().BoolVar(&noSkip, "no-skip", false, noSkipHelp)
	s.addKernelFlags(cmd)
	addProgramFlag(cmd, &s.overrides)
	return cmd
}

func verifyBugs(cmd *cobra.Command, s *setup, paths []string, noSkip bool) error {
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
	bugs, end := s.registry.All.BugNames(), ending{noSkip: noSkip}
	var shown, failed, skipped int
	for _, bug := range bugs {
		before := end
		for _, sc := range scenarios {
			if _, ok := sc.Reproduces[bug]; !ok {
				continue
			}
			outcome, failure, text := v.verify(sc, bug)
			if cmd.Context().Err() != nil {
				return ending{interrupted: true}
			}
			end.count(outcome, failure)
			label := map[result.Outcome]string{result.Pass: "ok  ", result.Fail: "FAIL", result.Skip: "SKIP"}[outcome]
			fmt.Fprintf(cmd.OutOrStdout(), "%s %-31s %-20s %s%s\n", label, bug, sc.Reproduces[bug], sc.File, text)
		}
		switch {
		case end.failed > before.failed:
			failed++
		case end.passed > before.passed:
			shown++
		case end != before:
			skipped++
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d of %d bugs shown, %d failed, %d skipped, %d with no scenario here\n",
		shown, len(bugs), failed, skipped, len(bugs)-shown-failed-skipped)
	if shown+failed+skipped == 0 {
		return failWith(cmd, exitUsage, fmt.Errorf("no scenario under %s has `reproduces`", paths[0]))
	}
	return end
}

type verifier struct {
	cmd     *cobra.Command
	healthy map[*scenario.Scenario]result.Result
}

// verify holds a scenario to passing without the bug, or to its known failure, and to the
// bug's symptom with it. It also returns the failure of the last run.
func (v verifier) verify(sc *scenario.Scenario, bug string) (result.Outcome, *result.Failure, string) {
	if err := sc.Unmet(); err != nil {
		return result.Skip, nil, ": " + err.Error()
	}
	healthy, ok := v.healthy[sc]
	if !ok {
		healthy = runner.Execute(v.cmd.Context(), sc, runner.Options{}, nil)
		v.healthy[sc] = healthy
	}
	last := healthy
	if last.Outcome == result.Pass || last.Outcome == result.Known {
		last = runner.Execute(v.cmd.Context(), sc, runner.Options{Bugs: seam.Bugs{bug: true}}, nil)
	}
	f := last.Failure
	switch {
	case last.Outcome == result.Skip:
		return result.Skip, nil, ": " + last.Skipped
	case f == nil, f != healthy.Failure && f.Symptom == result.SymptomPassed:
		return result.Fail, f, ": it passes with the bug on"
	case f.MachineFault:
		return result.Skip, f, fmt.Sprintf(":%d: %v", f.Line, f)
	case f == healthy.Failure:
		return result.Fail, f, fmt.Sprintf(":%d: it fails with no bug on: %v", f.Line, f)
	case f.Symptom != sc.Reproduces[bug]:
		return result.Fail, f, fmt.Sprintf(":%d: the symptom is %s: %v", f.Line, f.Symptom, f)
	}
	return result.Pass, f, fmt.Sprintf(":%d", f.Line)
}
