// Package testenv skips tests that this process or this kernel cannot run.
package testenv

import (
	"slices"
	"testing"

	"github.com/netchurn/netchurn/internal/features"
)

// noSkip names the environment variable that turns every skip into a failure.
const noSkip = "NETCHURN_NO_SKIP"

// inGuest is the command that runs tests on a kernel with every feature.
const inGuest = `go test -exec "netchurn guest --"`

// Privileged skips the test unless it can make namespaces and load BPF programs.
func Privileged(tb testing.TB) {
	tb.Helper()
	if err := features.Privileges(); err != nil {
		Skip(tb, err.Error()+" (for tests: go test -exec sudo, or "+inGuest+")")
	}
}

// Require is Privileged, and also skips unless the kernel has the named features.
func Require(tb testing.TB, names ...string) {
	tb.Helper()
	for _, name := range names {
		if !slices.Contains(features.Names(), name) {
			tb.Fatal(features.Check(name))
		}
	}
	Privileged(tb)
	if err := features.Require(names...); err != nil {
		Skip(tb, err.Error()+"; use "+inGuest)
	}
}

// Skip skips the test, or fails it if noSkip is set.
func Skip(tb testing.TB, why string) {
	tb.Helper()
	if skipsFail() {
		tb.Fatalf("%s is set, and this test cannot run: %s", noSkip, why)
	}
	tb.Skip(why)
}
