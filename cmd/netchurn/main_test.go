package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// asCommand makes the test binary be netchurn, as does that name, which sudo cannot drop.
	asCommand = "NETCHURN_TEST_AS_COMMAND"
	firstRun  = "../../scenarios/first-run.yaml"
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" || filepath.Base(os.Args[0]) == "netchurn" {
		main()
	}
	os.Exit(m.Run())
}

func command(t testing.TB, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

type outcome struct {
	status         int
	stdout, stderr string
}

// begin starts the command, and returns the wait for its end.
func begin(t testing.TB, cmd *exec.Cmd) (wait func() outcome) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	require.NoError(t, cmd.Start())
	return func() outcome {
		t.Helper()
		if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
			require.NoError(t, err)
		}
		return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

func netchurn(t testing.TB, args ...string) outcome {
	t.Helper()
	return begin(t, command(t, args...))()
}

// write makes a scenario file that any user can read.
func write(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755)))
	path := filepath.Join(dir, "s.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

type result struct {
	File, Name, Result, Trace, Kernel, ESP string
	Seconds                                float64
	Failure                                *struct {
		Line             int
		Symptom, Message string
	}
}

func (o outcome) results(t testing.TB) (results []result) {
	t.Helper()
	for line := range strings.Lines(o.stdout) {
		var r result
		require.NoError(t, json.Unmarshal([]byte(line), &r), line)
		results = append(results, r)
	}
	require.NotEmpty(t, results, o.stderr)
	return results
}
