package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// results sends each result wherever the flags ask for it. A file that cannot be
// written is reported, and does not stop the run.
type results struct {
	json               bool
	outPath, junitPath string

	cmd    *cobra.Command
	out    *evidence.Folder
	junit  *report.JUnit
	ending ending
	// warned counts the passes that have a warning.
	warned int
}

func (r *results) addResultFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&r.json, "json", false, "print a line of JSON for each scenario")
	flags.StringVar(&r.junitPath, "junit", "", "write the results to `FILE` as JUnit XML")
	flags.StringVar(&r.outPath, "out", "", "write each scenario's time line, trace, tables and capture under `DIR`")
	_ = cmd.MarkFlagFilename("junit", "xml")
	_ = cmd.MarkFlagDirname("out")
}

// open fails early, so that a long run is not wasted.
func (r *results) open(cmd *cobra.Command, origin evidence.Origin) (err error) {
	r.cmd = cmd
	if r.outPath != "" {
		if r.out, err = evidence.Open(r.outPath); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		r.out.Origin = origin
	}
	if r.junitPath == "" {
		return nil
	}
	if r.junit, err = report.OpenJUnit(r.junitPath); err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}

// add reports false if nobody can be told of further results.
func (r *results) add(run *report.Run) bool {
	r.ending.count(run.Outcome, run.Failure)
	if run.Outcome == result.Pass && len(run.Warnings) > 0 {
		r.warned++
	}
	var unsaved error
	if r.out != nil {
		unsaved = r.out.Add(run)
	}
	if r.junit != nil {
		r.junit.Add(run)
	}
	write := run.WriteText
	if r.json {
		write = run.WriteJSON
	}
	err := write(r.cmd.OutOrStdout())
	r.complain("--out: the files of "+run.Scenario.File+" are incomplete", unsaved)
	return err == nil
}

func (r *results) complain(what string, err error) {
	if err != nil {
		r.ending.lostOutput = true
		fmt.Fprintf(r.cmd.ErrOrStderr(), "netchurn: %s: %v\n", what, err)
	}
}

// finish also follows an interrupt, so that what did run is not lost.
func (r *results) finish(conditions string) {
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped", r.ending.passed, r.ending.failed, r.ending.skipped)
	if r.ending.known > 0 {
		summary += fmt.Sprintf(", %d known", r.ending.known)
	}
	summary += " (" + conditions + ")\n"
	if r.ending.untested > 0 {
		summary = fmt.Sprintf("%s not tested, since this machine could not carry the run\n", plural(r.ending.untested, "scenario")) + summary
	}
	if r.junit != nil {
		r.complain("--junit", r.junit.Close())
	}
	if r.out != nil {
		err := r.out.Close()
		if r.complain("--out", err); err == nil {
			summary = "wrote " + r.out.Index() + "\n" + summary
		}
	}
	if r.warned > 0 {
		summary = fmt.Sprintf("%s passed with warnings, which --strict makes failures\n", plural(r.warned, "scenario")) + summary
	}
	if !r.json && r.cmd.Context().Err() == nil {
		fmt.Fprint(r.cmd.OutOrStdout(), summary)
	}
}
