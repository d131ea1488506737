package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim"
)

func TestStatusTable(t *testing.T) {
	for _, c := range []struct {
		err        error
		lostOutput bool
		want       exitError
	}{
		{nil, false, 0},
		{nil, true, 2},
		{errors.New("unknown flag"), false, 2},
		{exitError(42), true, 42},
		{ending{passed: 1}, false, 0},
		{ending{passed: 1}, true, 2},
		{ending{}, false, 3},
		{ending{skipped: 1}, false, 3},
		{ending{passed: 1, skipped: 1}, false, 0},
		{ending{passed: 1, noSkip: true}, false, 0},
		{ending{passed: 1, skipped: 1, noSkip: true}, false, 3},
		{ending{passed: 1, untested: 1}, false, 3},
		{ending{passed: 1, untested: 1, lostOutput: true}, false, 2},
		{ending{failed: 1, untested: 1, skipped: 1, noSkip: true}, true, 1},
		{ending{failed: 1, interrupted: true}, true, 130},
	} {
		got, _ := statusOf(c.err, c.lostOutput)
		assert.Equal(t, c.want, got, "%#v", c)
	}
}

// statusFiles are the scenarios of TestStatusOfEachCommand.
var statusFiles = map[string]string{
	"two/a.yaml":        "{cluster: {nodes: 1}, steps: [{create: pod/web, node: n1}]}",
	"two/b.yaml":        "{cluster: {nodes: 1}, steps: [{create: pod/db, node: n1}]}",
	"absent.yaml":       "{cluster: {nodes: 1}, steps: [{exec: node/n1, command: [no-such-program]}]}",
	"skip/a.yaml":       "{reproduces: {" + easyBug + ": no-leaks}, cluster: {nodes: 2, ipsec: true}, steps: [{update: node/n1, ip: 198.18.0.99}]}",
	"skip/b.yaml":       "{reproduces: {" + easyBug + ": no-leaks}, cluster: {nodes: 1, cni: {config: net.conflist, path: [FOLDER]}}, steps: []}",
	"skip/net.conflist": `{"cniVersion": "1.0.0", "name": "net", "plugins": [{"type": "no-such-plugin"}]}`,
}

func TestStatusOfEachCommand(t *testing.T) {
	testenv.Privileged(t)
	// A scenario is skipped if its plugins belong in a usual folder that this machine lacks.
	folders := slices.DeleteFunc([]string{"/usr/libexec/cni", "/usr/lib/cni", "/opt/cni/bin"}, func(folder string) bool {
		_, err := os.Stat(folder)
		return err == nil
	})
	require.NotEmpty(t, folders)
	for _, c := range []struct {
		command string
		status  int
		says    string
	}{
		{"run absent.yaml", 1, "no-such-program"},
		{"explore absent.yaml --runs 4 --shard 0/2", 1, "no-such-program"},
		{"explore absent.yaml --runs 4 --shard 1/2", 1, "no-such-program"},
		{"explore absent.yaml --crashes --shard 1/2", 1, "no-such-program"},

		{"explore --for 1ns", 3, "no run was made"},
		{"explore --for 1ns --strict --json", 3, "no run was made"},
		{"explore --runs 1 --shard 1/2", 3, "no run was made"},
		{"explore two --runs 1", 3, "two/b.yaml:1 was never played"},
		{"explore two --runs 1 --json", 3, `"unplayed":["two/b.yaml"]`},
		{"explore two --runs 3 --crashes", 3, "two/b.yaml:1 was never played"},
		{"explore two --runs 2", 0, "2 runs"},
		{"explore two --runs 2 --shard 0/2", 0, "1 run,"},
		{"explore two --runs 2 --shard 1/2", 0, "1 run,"},

		{"run skip", 0, "1 skipped"},
		{"run skip --no-skip", 3, "1 skipped"},
		{"run skip/b.yaml", 3, "1 skipped"},
		{"explore skip --runs 1", 0, "SKIP skip/b.yaml"},
		{"explore skip --runs 1 --no-skip", 3, "SKIP skip/b.yaml"},
		{"explore skip/b.yaml", 3, "SKIP skip/b.yaml"},
		{"bugs --verify skip", 0, "SKIP"},
		{"bugs --verify skip --no-skip", 3, "SKIP"},
		{"bugs --verify skip/b.yaml", 3, "SKIP"},
		{"bugs --verify skip/a.yaml --no-skip", 0, "1 of"},

		{"run two >/dev/full", 2, "no space left"},
		{"run absent.yaml >/dev/full", 1, "no space left"},
		{"run two --junit /dev/full", 2, "no space left"},
		{"explore two --runs 2 >/dev/full", 2, "no space left"},
		{"explore two --runs 2 --json >/dev/full", 2, "no space left"},
		{"bugs --verify skip/a.yaml >/dev/full", 2, "no space left"},
		{"bugs >/dev/full", 2, "no space left"},
		{"validate two >/dev/full", 2, "no space left"},
		{"schema >/dev/full", 2, "no space left"},
		{"init new >/dev/full", 2, "no space left"},
	} {
		cmd := script(t, "netchurn "+c.command+`; echo "status $?"`)
		for name, text := range statusFiles {
			require.NoError(t, os.MkdirAll(filepath.Join(cmd.Dir, filepath.Dir(name)), 0o777))
			require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(strings.ReplaceAll(text, "FOLDER", folders[0])), 0o666))
		}
		out := outputOf(t, cmd)
		assert.Contains(t, out, fmt.Sprintf("status %d\n", c.status), c.command)
		assert.Contains(t, out, c.says, c.command)
	}
}

func TestAPanicInAnInvariantIsAFailure(t *testing.T) {
	testenv.Privileged(t)
	own := sim.System{Name: "own", Invariants: []sim.Invariant{{Name: "rash", When: sim.AfterStep, Check: func(sim.World) error { panic("oops") }}}}
	var out strings.Builder
	assert.Equal(t, 1, program{name: "mine", systems: []sim.System{own}}.execute([]string{"explore", "--runs", "1", "--out", t.TempDir()}, &out, &out))
	assert.Contains(t, out.String(), "panic: oops")
}

func TestJUnitIsWholeOrAbsent(t *testing.T) {
	testenv.Privileged(t)
	// The run is killed while its one step waits at the pipe.
	out := outputOf(t, script(t, `
		mkdir ci; netchurn run pass.yaml --junit ci/old.xml && ln -s old.xml ci/link.xml && mkfifo gate || exit
		netchurn run pass.yaml pass.yaml --junit ci/link.xml && cat ci/old.xml
		netchurn run node.yaml --junit /dev/stdout
		echo '{cluster: {nodes: 1}, steps: [{exec: node/n1, command: [cat, gate]}]}' >wait.yaml
		netchurn run wait.yaml --junit ci/old.xml &
		{ kill -9 $!; wait; } 3>gate
		echo "left: $(ls -A ci)"`))
	assert.Contains(t, out, `<testsuites tests="2"`)
	assert.Contains(t, out, `<testsuites tests="1"`)
	assert.Contains(t, out, "left: link.xml\n")
}

func TestAFullDiskLeavesNoPartOfAResult(t *testing.T) {
	testenv.Privileged(t)
	cmd := script(t, `
		mkdir disk && mount -t tmpfs -o size=4k tmpfs disk && echo >disk/filler || exit
		netchurn run pass.yaml --junit disk/junit.xml; echo "run $?"
		netchurn explore --bug `+easyBug+` --runs 1000 --out disk; echo "explore $?"
		echo "left: $(ls -A disk)."`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	out := outputOf(t, cmd)
	assert.Contains(t, out, "--junit: write disk/junit.xml: no space left on device\n")
	assert.Contains(t, out, "run 2\n")
	assert.Regexp(t, `(?s)steps:.*keep a failing scenario: write disk/\S+: no space left on device\nexplore 1\n`, out)
	assert.Contains(t, out, "left: filler.")
}
