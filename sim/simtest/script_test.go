package simtest_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/simtest"
)

// asUser makes TestOfAUser run. With the value "changed", it has lost its calls of simtest.
const asUser = "NETCHURN_TEST_AS_USER"

// TestOfAUser is run by the tests of this file, in processes of its own.
func TestOfAUser(t *testing.T) {
	if os.Getenv(asUser) != "yes" {
		return
	}
	t.Run("passes", func(t *testing.T) {
		simtest.Run(t, "testdata/quota.yaml", alone)
		simtest.Start(t, "nodes: [a]", alone)
	})
	t.Run("it's a file", func(t *testing.T) {
		// This call lacks the system of the next.
		simtest.Start(t, "", simtest.Only()).Converge()
		simtest.Run(t, "testdata/quota.yaml", alone, simtest.Bugs("no-prune"), simtest.Seed(5))
	})
	t.Run("steps", func(t *testing.T) {
		c := simtest.Start(t, "nodes: [a]", alone, simtest.Bugs("no-prune"), simtest.Seed(5), simtest.Version(2))
		c.Create("quota/1", quota{Limit: 4})
		c.Do("stop: agent/a")
		c.Do("delete:\n quota/1")
	})
	t.Run("search", func(t *testing.T) { simtest.Explore(t, 500, alone, simtest.Bugs("no-prune")) })
	t.Run("own check", func(t *testing.T) {
		c := simtest.Start(t, "nodes: [a]")
		c.Do("create: pod/web, node: a")
		t.Error("the test does not like", c.Send("internet", "pod/web").Delivered)
	})
}

// user has a copy of this test binary, as from go test -c. The example routeagent has scripts that build one.
type user struct{ binary, tmp string }

func newUser(t *testing.T) user {
	testenv.Privileged(t)
	u := user{filepath.Join(t.TempDir(), "user.test"), t.TempDir()}
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, exec.CommandContext(t.Context(), "cp", self, u.binary).Run())
	return u
}

func (u user) run(t *testing.T, dir string, command ...string) (output string, status int) {
	cmd := exec.CommandContext(t.Context(), "env", command...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), asUser+"=yes", "TMPDIR="+u.tmp)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// fail runs a subtest that fails, and moves the folder that it keeps.
func (u user) fail(t *testing.T, name string) (folder string) {
	out, status := u.run(t, ".", u.binary, "-test.run=^TestOfAUser$/^"+name+"$")
	require.Equal(t, 1, status, out)
	page := regexp.MustCompile(`\S+/timeline.html`).FindString(out)
	require.NotEmpty(t, page, out)
	folder = filepath.Join(t.TempDir(), "it's moved")
	require.NoError(t, os.Rename(filepath.Dir(page), folder))
	for _, name := range []string{"timeline.html", "report.txt", "trace.jsonl", "capture.pcapng", "tables.txt", "testdata"} {
		_, err := os.Stat(filepath.Join(folder, name))
		assert.NoError(t, err)
	}
	return folder
}

type verdict struct {
	Trace   string
	Failure struct {
		Line             int
		Symptom, Message string
	}
}

func verdictOf(t *testing.T, text string) (v verdict) {
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestTheScriptOfATestRepeatsItsFailure(t *testing.T) {
	u := newUser(t)
	for name, symptom := range map[string]string{"it's_a_file": "check", "steps": "no-stale-quota", "search": "no-stale-quota"} {
		t.Run(name, func(t *testing.T) {
			folder, elsewhere := u.fail(t, name), t.TempDir()
			want := verdictOf(t, read(t, folder, "result.jsonl"))
			require.Equal(t, symptom, want.Failure.Symptom)
			out, status := u.run(t, elsewhere, folder+"/reproduce.sh", "--json", "--out", "again")
			assert.Equal(t, 1, status, out)
			assert.Equal(t, want, verdictOf(t, out))
			assert.FileExists(t, filepath.Join(elsewhere, "again/index.html"))
		})
	}
	left, err := filepath.Glob(filepath.Join(u.tmp, "go-build*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestTheScriptOfATestTakesFlagsAndSaysWhatItLacks(t *testing.T) {
	u := newUser(t)
	folder := u.fail(t, "steps")
	script := folder + "/reproduce.sh"
	assert.Regexp(t, `\{stop: agent/a\} # script_test.go:\d+\n`, read(t, folder, "testdata/script_test.yaml"))
	for _, c := range []struct {
		command []string
		status  int
		says    string
	}{
		{[]string{script, "-v", "--break"}, 1, `(?s)level=info.*again sudo '.*/reproduce.sh' --seed 5 --bug no-prune\n.*The cluster is alive`},
		{[]string{script, "--frobnicate"}, 2, `not defined: -frobnicate`},
		{[]string{asUser + "=changed", script}, 2, `the test TestOfAUser/steps in \S+ did not come to the call of simtest that failed`},
		{[]string{"sh", "-c", `rm "$0" && NETCHURN_MODULE=/ "$1"`, u.binary, script}, 2, `NETCHURN_MODULE: / is not a checkout|needs Go`},
	} {
		out, status := u.run(t, t.TempDir(), c.command...)
		assert.Equal(t, c.status, status, out)
		assert.Regexp(t, c.says, out)
	}
}

func TestAFailedCheckOfTheTestsOwnHasAScriptThatRunsTheTest(t *testing.T) {
	u := newUser(t)
	folder := u.fail(t, "own_check")
	assert.Contains(t, read(t, folder, "tables.txt"), "web.1")
	assert.Contains(t, read(t, folder, "testdata/script_test.yaml"), "send:")
	out, status := u.run(t, t.TempDir(), folder+"/reproduce.sh")
	assert.Equal(t, 1, status, out)
	assert.Contains(t, out, "the test does not like")

	out, status = u.run(t, t.TempDir(), folder+"/reproduce.sh", "--break")
	assert.Equal(t, 2, status, out)
	assert.True(t, strings.HasPrefix(out, "netchurn: --break: this script runs all of TestOfAUser/own_check"), out)
}

func TestATestThatPassesKeepsNothing(t *testing.T) {
	u := newUser(t)
	out, status := u.run(t, ".", u.binary, "-test.run=^TestOfAUser$/^passes$")
	require.Zero(t, status, out)
	left, err := os.ReadDir(u.tmp)
	require.NoError(t, err)
	assert.Empty(t, left)
}
