package evidence

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
)

// Test is the part of testing.TB that Keep needs.
type Test interface {
	Helper()
	Logf(format string, args ...any)
	ArtifactDir() string
}

// Keep keeps the files of a captured run for a test that has failed, and logs their place.
func Keep(t Test, run *report.Run, origin Origin) {
	t.Helper()
	if guest.Inside() && !keepsArtifacts() {
		t.Logf("for the time line and the capture of a run in a guest, add -artifacts to go test")
	} else if err := keep(t, run, origin); err != nil {
		t.Logf("the files of the run are incomplete: %v", err)
	}
	if run.Page != "" {
		t.Logf("time line, beside the capture, the tables and %s: %s", scriptFile, run.Page)
	}
}

func keepsArtifacts() bool {
	f := flag.Lookup("test.artifacts")
	return f != nil && f.Value.String() == "true"
}

func keep(t Test, run *report.Run, origin Origin) (err error) {
	var dir string
	if keepsArtifacts() {
		dir = t.ArtifactDir()
		// The testing package has made the folders down from _artifacts.
		for made := filepath.Dir(dir); strings.Contains(made+"/", "/_artifacts/"); made = filepath.Dir(made) {
			userfile.HandOver(made)
		}
	} else if dir, err = os.MkdirTemp("", "netchurn-"); err != nil {
		return err
	} else if err := os.Chmod(dir, 0o755); err != nil { // Tests run as root, and browsers do not.
		return err
	}
	userfile.HandOver(dir)
	folder, err := Open(dir)
	if err != nil {
		return err
	}
	folder.Origin = origin
	return errors.Join(folder.Add(run), folder.Close())
}
