package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
)

const asCommand = "NETCHURN_TEST_AS_COMMAND"

var netchurn = program{name: "netchurn", path: "netchurn"}

// The test binary stands in for netchurn, in tests that need a process of its own.
func init() {
	if os.Getenv(asCommand) != "" {
		Main()
	}
}

// script prepares a shell script that can call netchurn, in a folder with scenarios.
func script(t *testing.T, text string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", text)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), asCommand+"=1", "SHELL=/bin/sh", "PATH="+cmd.Dir+":"+os.Getenv("PATH"))
	require.NoError(t, os.Symlink(self, filepath.Join(cmd.Dir, "netchurn")))
	for name, content := range map[string]string{
		"node.yaml": enginetest.RecycledNode,
		"pass.yaml": "cluster: {nodes: 1}\nsteps: []",
		// The packet arrives, against the expectation.
		"open.yaml": `{cluster: {nodes: [a, b], ipsec: true}, steps: [{create: pod/web, node: a}, {create: pod/db, node: b}, {send: pod/web, to: pod/db, expect: dropped}]}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(content), 0o666))
	}
	return cmd
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestOutAndJUnit(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, `
		netchurn run pass.yaml node.yaml --bug nodeid-from-pod-events --out out --junit ci/junit.xml; echo "status $?"
		cat ci/junit.xml out/index.html
		rm node.yaml; out/node/reproduce.sh --out out; test $? = 1`))
	assert.Contains(t, out, "  page  out/node/timeline.html\n1 scenario passed with warnings, which --strict makes failures\nwrote out/index.html\n1 passed, 1 failed, 0 skipped")
	assert.Contains(t, out, "status 1\n")
	assert.Contains(t, out, `<testsuites tests="2" failures="1"`)
	assert.Contains(t, out, "[[ATTACHMENT|out/node/timeline.html]]")
	assert.Regexp(t, `(?s)href="node/timeline.html".*href="pass/timeline.html"`, out, "failures come first")
	assert.Contains(t, out, "FAIL out/node/testdata/node.yaml:10  send")
	assert.NotContains(t, out, "\x1b")
}

func TestOutputsAreRefusedBeforeAnythingRuns(t *testing.T) {
	testenv.Privileged(t)
	for flags, want := range map[string]string{
		"--out pass.yaml/x":     "--out: write pass.yaml/x: not a directory",
		"--junit .":             "--junit: open .: is a directory",
		"--junit node.yaml":     "--junit would overwrite the scenario node.yaml",
		"--break --kernel auto": "--break cannot be used with --kernel",
	} {
		out := outputOf(t, script(t, "netchurn run pass.yaml "+flags+`; echo "status $?"`))
		assert.Contains(t, out, want)
		assert.Contains(t, out, "status 2\n")
		assert.NotContains(t, out, "PASS")
	}
}

func TestFullDisk(t *testing.T) {
	testenv.Privileged(t)
	cmd := script(t, `
		mkdir disk && mount -t tmpfs -o size=48k tmpfs disk || exit
		netchurn run pass.yaml pass.yaml --out disk; echo "status $?"
		find disk -type f`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	out := outputOf(t, cmd)
	assert.Contains(t, out, "netchurn: --out: the files of pass.yaml are incomplete: write disk/pass/timeline.html: no space left on device\n")
	assert.Contains(t, out, "2 passed")
	assert.Contains(t, out, "status 2\n")
	assert.Contains(t, out, "\ndisk/pass/report.txt\n")
	assert.NotContains(t, out, "\ndisk/pass/timeline.html", "no file is left half written")
}

func TestBreakTakesCommands(t *testing.T) {
	testenv.Privileged(t)
	cmd := script(t, `netchurn run pass.yaml open.yaml node.yaml --break; echo "status $?"`)
	cmd.Stdin = strings.NewReader(`ls
tables a node_ids
tables nat_rules
get pod/db
shell node/a cat /proc/net/dev; ls "$NETCHURN_PINS"/datapath
shell web timeout 20 bash -c 'echo >/dev/tcp/10.0.1.1/9'
shell pod/wbe
log agent/a
quit
`)
	out := outputOf(t, cmd)
	for _, want := range []string{
		`(?s)^PASS pass.yaml.*FAIL open.yaml.*The cluster is alive`,
		`pod/db +10.0.1.1, behind pod\d+ +nsenter --net=/proc/`,
		`node/a node_ids\n  ip +id\n  198.18.0.2 +1\n`,
		`unknown node or table "nat_rules"`,
		`phase: Running`,
		`(?s)uplink:.*\nnode_ids\n`,
		// The refusal has been to the other node and back, through ESP.
		`Connection refused`,
		`did you mean "pod/web"`,
		`this cluster has no real agents`,
		`1 passed, 1 failed, 0 skipped .*\nstatus 1`,
	} {
		assert.Regexp(t, want, out)
	}
}

func TestBreakOnATerminal(t *testing.T) {
	testenv.Privileged(t)
	far, near := enginetest.Terminal(t)
	cmd := script(t, "exec netchurn run open.yaml pass.yaml --break")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = near, near, near
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	require.NoError(t, far.SetDeadline(time.Now().Add(time.Minute)))
	for _, turn := range [][2]string{
		{"netchurn> ", "shell a\n"},
		{"node/a# ", "exit\n"},
		{"netchurn> ", "shell db echo waiting in $NETCHURN_PLACE; exec cat\n"},
		{"waiting in pod/db", "\x03"},
		{"netchurn> ", "tables a links\n"},
		{"web.1", "\x04"},
		{"1 passed, 1 failed", ""},
	} {
		for seen := []byte{}; !bytes.HasSuffix(seen, []byte(turn[0])); {
			seen = append(seen, 0)
			_, err := far.Read(seen[len(seen)-1:])
			require.NoError(t, err, "want %q after:\n%s", turn[0], seen)
		}
		_, err := io.WriteString(far, turn[1])
		require.NoError(t, err)
	}
	assert.EqualError(t, cmd.Wait(), "exit status 1")
}

func TestSchemaAndCompletion(t *testing.T) {
	printed := func(args ...string) string {
		var out strings.Builder
		require.Zero(t, netchurn.execute(args, &out, io.Discard))
		return out.String()
	}
	var schema struct{ Required []string }
	require.NoError(t, json.Unmarshal([]byte(printed("schema")), &schema))
	assert.Equal(t, []string{"steps"}, schema.Required)
	assert.Contains(t, printed("completion", "bash"), "__start_netchurn")
	assert.Contains(t, printed("__complete", "run", "--bug", ""), "\nnodeid-from-pod-events")
	assert.Equal(t, "yaml\nyml\njson\n:8\n", printed("__complete", "run", ""))
}

func TestStrictMakesWarningsFailures(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, `
		netchurn run pass.yaml --json; echo "lenient $?"
		netchurn run pass.yaml --strict --out out; echo "strict $?"
		out/pass/reproduce.sh >/dev/null; echo "again $?"
		netchurn explore pass.yaml --runs 2 --strict; echo "explore $?"
		netchurn init new && netchurn run new --strict; echo "starter $?"`))
	for _, want := range []string{
		`"judged":0,"excused":0,"notTried":0,"warnings":[{"name":"nothing-judged","line":1,"message":"no packet was sent"}]`,
		"lenient 0\n", "  why   nothing-judged: no packet was sent\n", "strict 1\n", "again 1\n",
		"FAIL pass.yaml:1  nothing-judged", "explore 1\n", "starter 0\n",
	} {
		assert.Contains(t, out, want)
	}
}
