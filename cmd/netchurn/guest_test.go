package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/testenv"
)

// A guest's first process has no environment, so TestMain would take it for the tests.
func init() { guest.Init() }

func (o outcome) verdicts(t *testing.T) (verdicts []string) {
	t.Helper()
	for _, r := range o.results(t) {
		verdicts = append(verdicts, r.Result)
	}
	return verdicts
}

func TestWhatPassesOnTheHostPassesInAGuest(t *testing.T) {
	testenv.Privileged(t)
	if _, err := guest.Status(); err != nil {
		testenv.Skip(t, err.Error())
	}
	t.Setenv("GREETED", "world")
	folder, err := filepath.Abs("testdata/guest")
	require.NoError(t, err)
	link, junit := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "junit.xml")
	require.NoError(t, os.Symlink(folder, link))
	args := []string{"run", link + "/tools.yaml", "--json", "--input", link + "/greeting"}

	onHost := netchurn(t, args...)
	require.Equal(t, []string{"pass", "pass"}, onHost.verdicts(t), onHost.stdout)

	inGuest := netchurn(t, append(args, "--kernel", "auto", "--junit", junit)...)
	assert.Equal(t, []string{"pass", "pass"}, inGuest.verdicts(t), inGuest.stdout)
	assert.FileExists(t, junit)
}

func TestAFailureForWantOfAModuleIsASkip(t *testing.T) {
	if _, err := guest.Status(); err != nil {
		testenv.Skip(t, err.Error())
	}
	o := netchurn(t, "run", "testdata/guest/modules.yaml", "--json", "--kernel", "auto")
	assert.Equal(t, []string{"skip", "fail", "pass"}, o.verdicts(t), o.stdout)
	assert.Contains(t, o.stdout, "rtnl-link-unheard")
}

func TestAGuestThatNeverBootsLeavesNoEarlierReport(t *testing.T) {
	junit := filepath.Join(t.TempDir(), "junit.xml")
	require.NoError(t, os.WriteFile(junit, []byte("<testsuites/>"), 0o644))
	assert.NotZero(t, netchurn(t, "run", firstRun, "--kernel", firstRun, "--junit", junit).status)
	assert.NoFileExists(t, junit)
}

func TestEachCommandWithAKernelChecksItsInputs(t *testing.T) {
	for _, command := range [][]string{{"run"}, {"explore"}, {"bugs", "--verify"}} {
		o := netchurn(t, append(command, firstRun, "--kernel", "auto", "--input", "no-such-input")...)
		assert.Equal(t, 2, o.status)
		assert.Contains(t, o.stderr, "--input: stat no-such-input: no such file")
	}
}
