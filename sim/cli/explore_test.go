package cli

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// easyBug shows in a few runs.
const easyBug = "nodeid-leak-on-address-change"

func TestExploreRefusesBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--shard 2/2":                          "--shard is I/N with I from 0 to N-1",
		"--shard 1":                            "--shard is I/N",
		"--shard -1/2":                         "--shard is I/N",
		"--runs 0":                             "--runs is 1 or more",
		"--for -1s":                            "--for is a duration above zero",
		"--for 60":                             "missing unit",
		"--workers 0":                          "--workers is 1 or more",
		"--max-failures -1":                    "--max-failures is 0 or more",
		"--crashes":                            "--crashes needs a scenario file",
		"--bug nodeid":                         `unknown bug "nodeid"`,
		"missing.yaml":                         "missing.yaml: no such file",
		"one.yaml two.yaml":                    "at most 1 arg",
		"--cluster=":                           "--cluster needs the name of a file",
		"--cluster one.yaml two.yaml":          "not both",
		"--cluster missing.yaml":               "missing.yaml: no such file",
		"--known missing":                      "missing: no such file",
		"--patience 0s":                        "--patience is a duration above zero",
		"--corpus=":                            "--corpus needs the name of a folder",
		"--corpus c --no-feedback":             "cannot go with --no-feedback",
		"--corpus c one.yaml":                  "cannot go with a FILE",
		"--kernel=auto --corpus " + os.DevNull: "--corpus /dev/null: not a folder",
		"--out=":                               "--out needs the name of a folder",
		"--kernel=auto --out " + os.DevNull:    "not a folder",
	} {
		var out strings.Builder
		assert.Equal(t, int(exitUsage), netchurn.execute(append([]string{"explore"}, strings.Fields(args)...), &out, &out), args)
		assert.Contains(t, out.String(), want, args)
	}
}

func lastSearch(t *testing.T, out string) (search jsonSearch) {
	t.Helper()
	for line := range strings.Lines(out) {
		search = jsonSearch{}
		require.NoError(t, json.Unmarshal([]byte(line), &search), out)
	}
	return search
}

func TestExploreWritesWhatRunFailsOn(t *testing.T) {
	testenv.Privileged(t)
	cmd := script(t, "netchurn explore --bug "+easyBug+" --runs 1000 --json --out found 2>/dev/null; test $? = 1")
	search := lastSearch(t, outputOf(t, cmd))
	require.Len(t, search.Failures, 1)
	f := search.Failures[0]
	assert.Equal(t, search.Runs, f.Run)
	assert.Positive(t, f.Seconds)
	assert.True(t, f.Confirmed)

	var out strings.Builder
	file := filepath.Join(cmd.Dir, f.File)
	assert.Equal(t, int(exitFailed), netchurn.execute([]string{"run", file, "--bug", easyBug, "--json"}, &out, &out))
	assert.Contains(t, out.String(), `"symptom":"`+f.Symptom+`"`)
	assert.Equal(t, int(exitPassed), netchurn.execute([]string{"run", file}, &out, &out), out.String())
}

func TestExploreThatFindsNothing(t *testing.T) {
	testenv.Privileged(t)
	cmd := script(t, "netchurn explore pass.yaml --crashes && netchurn explore open.yaml --runs 3 --json")
	out := outputOf(t, cmd)
	assert.Regexp(t, `(?s)drop reasons: 0 of \d+ reached.*never .*no_endpoint.*crash points: .* operator api/pool`, out)
	_, crashPoints, _ := strings.Cut(out, "crash points:")
	assert.NotContains(t, crashPoints, "never", "not even the operator's first writes are left out")
	assert.Contains(t, out, ": 0 failures")
	assert.Regexp(t, `{"runs":3,"steps":\d+,"packets":\d+,"seconds":[\d.]+,"failures":\[\]`, out)
	assert.NotContains(t, out, "\x1b")
	assert.NoDirExists(t, filepath.Join(cmd.Dir, "failures"))
}

func TestExploreResumesFromItsCorpus(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, "netchurn explore --runs 3 --corpus kept && netchurn explore --runs 1 --seed 1 --corpus kept --json && netchurn validate kept"))
	assert.Regexp(t, `feedback: \d+ behaviours, from a corpus of 3 runs; it began with 0\n`, out)
	assert.Regexp(t, `"behaviours":\d+,"kept":1,"resumed":3`, out)
}

func TestExploreShowsProgressAndKeepsItsFindingsAtCtrlC(t *testing.T) {
	testenv.Privileged(t)
	far, near := enginetest.Terminal(t)
	cmd := script(t, "TERM=xterm exec netchurn explore --bug "+easyBug+" --keep-going --for 1h --json")
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, near
	require.NoError(t, cmd.Start())
	require.NoError(t, far.SetDeadline(time.Now().Add(2*time.Minute)))
	screen := bufio.NewReader(far)
	for line := ""; !strings.Contains(line, ", 1 failure"); {
		var err error
		line, err = screen.ReadString('\r')
		require.NoError(t, err)
		assert.Regexp(t, `^(\x1b\[K(\w+: \d+ runs? \([\d.]+/s\), \d+ packets?, .*)?)?\r$`, line)
	}
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.EqualError(t, cmd.Wait(), "exit status 1")
	search := lastSearch(t, out.String())
	require.NotEmpty(t, search.Failures)
	assert.FileExists(t, filepath.Join(cmd.Dir, search.Failures[0].File))
}
