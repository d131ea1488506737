package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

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

	cmd       *cobra.Command
	out       *evidence.Folder
	junit     report.JUnit
	junitFile *os.File
	counts    map[result.Outcome]int
	// warned counts the passes that have a warning.
	warned int
	// lost means that some output is missing.
	lost bool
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
func (r *results) open(cmd *cobra.Command) (err error) {
	r.cmd, r.counts = cmd, map[result.Outcome]int{}
	if r.outPath != "" {
		if r.out, err = evidence.Open(r.outPath); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	if r.junitPath == "" {
		return nil
	}
	if err = os.MkdirAll(filepath.Dir(r.junitPath), 0o777); err == nil {
		r.junitFile, err = os.Create(r.junitPath)
	}
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}

// add reports false if nobody can be told of further results.
func (r *results) add(run *report.Run) bool {
	r.counts[run.Outcome]++
	if run.Outcome == result.Pass && len(run.Warnings) > 0 {
		r.warned++
	}
	var unsaved error
	if r.out != nil {
		unsaved = r.out.Add(run)
	}
	if r.junitFile != nil {
		r.junit.Add(run)
	}
	write := run.WriteText
	if r.json {
		write = run.WriteJSON
	}
	err := write(r.cmd.OutOrStdout())
	r.complain("--out: the files of "+run.Scenario.File+" are incomplete", unsaved)
	r.complain("print the result", err)
	return err == nil
}

func (r *results) complain(what string, err error) {
	if err != nil {
		r.lost = true
		fmt.Fprintf(r.cmd.ErrOrStderr(), "netchurn: %s: %v\n", what, err)
	}
}

func (r *results) failed() int { return r.counts[result.Fail] + r.counts[result.Error] }

// finish also follows an interrupt, so that what did run is not lost.
func (r *results) finish(conditions string) {
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped (%s)\n", r.counts[result.Pass], r.failed(), r.counts[result.Skip], conditions)
	if r.junitFile != nil {
		r.complain("--junit", cmp.Or(r.junit.Write(r.junitFile), r.junitFile.Close()))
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
