package evidence

import (
	"context"
	"errors"
	"flag"
	"os"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

// Test is the part of testing.TB that Execute needs.
type Test interface {
	Context() context.Context
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	ArtifactDir() string
}

// Execute plays the run's scenario for a test. If the test fails, then or later,
// the run's files are kept and their place is logged.
func Execute(t Test, run *report.Run) *report.Run {
	run.Execute(t.Context(), runner.Options{Capture: true}, nil)
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if guest.Inside() && !keepsArtifacts() {
			t.Logf("for the time line and the capture of a run in a guest, add -artifacts to go test")
		} else if err := keep(t, run); err != nil {
			t.Logf("the files of the run are incomplete: %v", err)
		}
		if run.Page != "" {
			t.Logf("time line, beside the capture and the tables: %s", run.Page)
		}
	})
	return run
}

func keepsArtifacts() bool {
	f := flag.Lookup("test.artifacts")
	return f != nil && f.Value.String() == "true"
}

func keep(t Test, run *report.Run) (err error) {
	var dir string
	if keepsArtifacts() {
		dir = t.ArtifactDir()
	} else if dir, err = os.MkdirTemp("", "netchurn-"); err != nil {
		return err
	} else if err := os.Chmod(dir, 0o755); err != nil { // Tests run as root, and browsers do not.
		return err
	}
	folder, err := Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Add(run), folder.Close())
}
