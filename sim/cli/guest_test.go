package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestWithoutKernelFlag(t *testing.T) {
	cmd := &cobra.Command{}
	cmd.Flags().String("out", "", "")
	cmd.Flags().Bool("json", false, "")
	for line, want := range map[string]string{
		"run --kernel auto a.yaml":                "run a.yaml",
		"run a.yaml --kernel=auto -v":             "run a.yaml -v",
		"run --json --kernel a --kernel b a.yaml": "run --json a.yaml",
		"run --out --kernel --kernel auto":        "run --out --kernel",
		"run --kernel auto -- --kernel":           "run -- --kernel",
	} {
		assert.Equal(t, strings.Fields(want), withoutKernelFlag(cmd, strings.Fields(line)), line)
	}
}

func TestGoTestFiles(t *testing.T) {
	inputs, outputs := goTestFiles(strings.Fields(
		"-test.v -test.outputdir=/o -test.cpuprofile cpu.prof -test.coverprofile=/b/cover.out -test.gocoverdir=/b/cover -test.artifacts"))
	assert.Equal(t, []string{"/b/cover"}, inputs)
	assert.Equal(t, []string{"testdata", "/o/_artifacts", "/b/cover.out", "/o/cpu.prof", "/b/cover"}, outputs)

	_, outputs = goTestFiles([]string{"--trace", "file"})
	assert.Empty(t, outputs)
}

func TestOnlyOurVariablesReachTheGuest(t *testing.T) {
	assert.Equal(t, []string{"NETCHURN_NO_SKIP=1"}, guestEnvironment([]string{"TOKEN=NETCHURN_", "NETCHURN_NO_SKIP=1", "HOME=/home"}))
}

func TestABadPathForTheGuestIsBadUsage(t *testing.T) {
	var stderr strings.Builder
	cmd := newGuestCommand()
	cmd.SetErr(&stderr)
	cmd.SetOut(&stderr)
	cmd.SetArgs([]string{"--input", "no-such-input", "sh", "-c", "true"})
	assert.Equal(t, exitUsage, cmd.Execute())
	assert.Contains(t, stderr.String(), "no-such-input: no such file")
}
