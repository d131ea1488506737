package testenv

import (
	"os/exec"
	"testing"
)

// Program skips the test unless a program is installed.
func Program(tb testing.TB, name string) {
	tb.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Skip(tb, name+" is not installed")
	}
}
