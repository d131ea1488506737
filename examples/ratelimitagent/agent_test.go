package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netchurn/netchurn/sim/simtest"
)

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func TestAgent(t *testing.T) {
	// netchurn builds its API server with these flags, so Go has most of client-go compiled already.
	bin := t.TempDir()
	goCommand(t, "build", "-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s", "-buildvcs=false", "-o", bin, ".")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	t.Run("scenarios", func(t *testing.T) { simtest.Run(t, "scenarios", simtest.Strict()) })
	t.Run("cause", func(t *testing.T) {
		netchurn := filepath.Join(bin, "netchurn")
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "../..", "-buildvcs=false", "-o", netchurn, "./cmd/netchurn").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		report, err := exec.CommandContext(t.Context(), netchurn, "run", "scenarios/limit-before-pod.yaml").CombinedOutput()
		if want := "cause limiter/a never deleted pod_rates[0a000102]  (step at line 12)"; err != nil || !strings.Contains(string(report), want) {
			t.Errorf("want %q, got %v:\n%s", want, err, report)
		}
	})
	t.Run("search", func(t *testing.T) { simtest.Explore(t, 4, simtest.ClusterOf("testdata/corrected.yaml")) })
}

func TestProgramImportsNothingOfNetchurn(t *testing.T) {
	for path := range strings.FieldsSeq(goCommand(t, "list", "-deps", "-buildvcs=false", ".")) {
		if strings.Contains(path, "netchurn") {
			t.Errorf("the program imports %s", path)
		}
	}
}
