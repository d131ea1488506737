package testenv

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/netchurn/netchurn/internal/lab/tools"
)

// Program skips the test unless a program is installed.
func Program(tb testing.TB, name string) {
	tb.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Skip(tb, name+" is not installed")
	}
}

// Programs skips the test unless the named programs of netchurn tools are built or overridden.
func Programs(tb testing.TB, names ...string) {
	tb.Helper()
	for _, name := range names {
		if _, err := tools.Find(name); errors.Is(err, tools.ErrMissing) {
			Skip(tb, err.Error())
		} else if err != nil {
			tb.Fatal(err)
		}
	}
}
