package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/simtest"
)

// project makes a folder of files. One that begins with #! is executable, and one with "-> " is a link.
func project(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "it's $a project")
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func netchurnIn(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	cmd := command(t, args...)
	cmd.Dir = dir
	return begin(t, cmd)()
}

// download copies a folder as a CI artifact does, without modes, links and empty folders.
func download(t *testing.T, folder string) string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(folder, name))
		files[name] = string(data)
		return err
	}))
	dir := project(t, files)
	for name := range files {
		require.NoError(t, os.Chmod(filepath.Join(dir, name), 0o644))
	}
	return dir
}

// reproduce runs a folder's script from another folder.
func reproduce(t *testing.T, folder string, args ...string) outcome {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{filepath.Join(folder, "reproduce.sh")}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), asCommand+"=1", "NETCHURN="+self)
	return begin(t, cmd)()
}

// requireRepeats runs a scenario that fails at a line, and wants the same of its script once the project is gone.
func requireRepeats(t *testing.T, dir, name string, line int, args ...string) (first, again result) {
	t.Helper()
	first = netchurnIn(t, dir, append([]string{"run", "--json", "--out", "out"}, args...)...).results(t)[0]
	require.NotNil(t, first.Failure)
	require.Equal(t, line, first.Failure.Line, first.Failure.Message)
	moved := download(t, filepath.Join(dir, "out", name))
	require.NoError(t, os.RemoveAll(dir))
	repeated := reproduce(t, moved, "--json")
	again = repeated.results(t)[0]
	require.Equal(t, first.Failure, again.Failure)
	require.Equal(t, 1, repeated.status)
	return first, again
}

// ownPlugins delegates to a plugin that its configuration does not name, and that is a link.
var ownPlugins = map[string]string{
	"net/n.conf":            `{"cniVersion": "1.0.0", "name": "n", "type": "outer"}`,
	"net/my plugins/outer":  "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\ndelegate",
	"net/my plugins/lib.sh": `delegate() { "${CNI_PATH%%:*}/inner"; }`,
	"net/my plugins/inner":  "-> ../../build/inner",
	"build/inner":           "#!/bin/sh\n[ $CNI_COMMAND = DEL ] || { cat ../data/refusal.json; exit 1; }",
	"data/refusal.json":     `{"code": 11, "msg": "no room"}`,
}

func TestTheScriptHasThePluginsAndTheFilesOfCommands(t *testing.T) {
	testenv.Privileged(t)
	files := map[string]string{
		"tests/s.yaml": `cluster: {nodes: [a], cni: {config: ../net/n.conf, path: ["../net/my plugins"]}}
steps:
  - {create: pod/web, node: a}
  - {check: cni/web, logged: no room}
  - {exec: node/a, command: [sh, -c, "cat 'a word.txt'"], stdout: word}
  - {exec: node/a, command: [ls, ../tree/linked/, ../tree], stdout: [deep.txt, empty]}
  - {exec: node/a, command: [../tools/outer.sh], stdout: inner}
  - {repeat: 1, steps: [{exec: node/a, command: [grep, "--file=round-${i}", -q], stdin: round}]}
  - {check: node/a, exists: false}`,
		"tests/a word.txt": "word", "tests/round-1": "round", "tree/linked": "-> sub", "tree/sub/deep.txt": "", "tree/loop": "-> .",
		"tools/outer.sh": "#!/bin/sh\nexec \"${0%/*}/inner.sh\"", "tools/inner.sh": "#!/bin/sh\necho inner",
		"tests/secret": "", "net/my plugins/notes": "",
	}
	maps.Copy(files, ownPlugins)
	dir := project(t, files)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tree/empty"), 0o755))
	first, again := requireRepeats(t, dir, "s", 9, "tests/s.yaml", "--seed", "7")
	assert.Equal(t, first.Trace, again.Trace)
	for _, unnamed := range []string{"secret", "../net/my plugins/notes"} {
		assert.NoFileExists(t, filepath.Join(filepath.Dir(again.File), unnamed))
	}
}

func TestTheScriptFollowsAPathThatLeavesItsFolderAndComesBack(t *testing.T) {
	testenv.Privileged(t)
	object, err := os.ReadFile("../../scenarios/own/testdata/balancer.o")
	require.NoError(t, err)
	dir := project(t, map[string]string{
		"tests/own.o":  string(object),
		"tests/s.yaml": "cluster: {nodes: [a], datapath: false, bpf: {object: ../tests/own.o, attach: []}}\nsteps: [{check: node/a, exists: false}]",
	})
	requireRepeats(t, dir, "s", 2, filepath.Join(dir, "tests/s.yaml"))
}

func TestTheScriptHasARealAgentWithItsFiles(t *testing.T) {
	requireAgents(t)
	dir := project(t, map[string]string{
		"s.yaml": `cluster: {nodes: [a], datapath: false, agents: [mine/agent.yaml, {name: other, binary: in-path, ready: {log: up}}]}
steps:
  - {check: mine/a, logged: the settings}
  - {check: node/a, exists: false}`,
		"mine/agent.yaml":   "{name: mine, binary: my-agent, flags: {config: conf/my.conf}, ready: {log: up}}",
		"mine/conf/my.conf": "the settings\n",
		"mine/main.sh":      "#!/bin/sh\ncat \"${1#*=}\"\necho up\nexec tail -f /dev/null",
		"build/agent":       "#!/bin/sh\nexec ./main.sh \"$@\"",
		"bin/in-path":       "#!/bin/sh\necho up\nexec tail -f /dev/null",
	})
	t.Setenv("PATH", filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
	requireRepeats(t, dir, "s", 4, "s.yaml", "--program", "my-agent=build/agent", "--patience", "1s")
}

func TestAFindingThatNeedsFilesHasAScript(t *testing.T) {
	testenv.Privileged(t)
	files := map[string]string{"tests/s.yaml": `{cluster: {nodes: [a], cni: {config: ../net/n.conf, path: ["../net/my plugins"]}}, steps: [{create: pod/web, node: a}, {create: pod/db, node: a}]}`}
	maps.Copy(files, ownPlugins)
	dir := project(t, files)
	found := netchurnIn(t, dir, "explore", "tests/s.yaml", "--runs", "1", "--workers", "1")
	require.Equal(t, 1, found.status, found.stdout+found.stderr)
	scripts, err := fs.Glob(os.DirFS(dir), "failures/*/reproduce.sh")
	require.NoError(t, err)
	require.Len(t, scripts, 1)
	assert.Contains(t, found.stdout, scripts[0])
	// The copy of the scenario is not taken for a second finding.
	first := netchurnIn(t, dir, "run", "--json", "failures").results(t)
	require.Len(t, first, 1)

	moved := download(t, filepath.Join(dir, filepath.Dir(scripts[0])))
	require.NoError(t, os.RemoveAll(dir))
	assert.Equal(t, first[0].Trace, reproduce(t, moved, "--json").results(t)[0].Trace)
}

func TestAFolderThatIsTooLargeToCopyIsNamed(t *testing.T) {
	testenv.Privileged(t)
	dir := project(t, map[string]string{"s.yaml": "{cluster: {nodes: [a]}, steps: [{exec: node/a, command: [ls, build]}]}", "build/image": ""})
	require.NoError(t, os.Truncate(filepath.Join(dir, "build/image"), 1<<30))
	require.Zero(t, netchurnIn(t, dir, "run", "s.yaml", "--out", "out").status)
	assert.NoFileExists(t, filepath.Join(dir, "out/s/testdata/build/image"))
	assert.Contains(t, reproduce(t, filepath.Join(dir, "out/s")).stderr, filepath.Join(dir, "build")+" was too large to copy")
}

func TestTheScriptRefusesAProgramWithoutTheUsersSystem(t *testing.T) {
	if dir := os.Getenv("NETCHURN_TEST_SCENARIOS"); dir != "" {
		// The scenario passes without this system, and no bug is switched on.
		simtest.Run(t, dir, simtest.With(sim.System{Name: "mine", Invariants: []sim.Invariant{
			{Name: "never", When: sim.AfterStep, Check: func(sim.World) error { return errors.New("no") }},
		}}))
		return
	}
	testenv.Privileged(t)
	dir := project(t, map[string]string{"s.yaml": "{cluster: {nodes: [a]}, steps: []}"})
	test := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	test.Env = append(os.Environ(), "NETCHURN_TEST_SCENARIOS="+dir, "TMPDIR="+dir)
	require.Equal(t, 1, begin(t, test)().status)
	folders, err := fs.Glob(os.DirFS(dir), "netchurn-*/s")
	require.NoError(t, err)
	require.Len(t, folders, 1)

	refused := reproduce(t, filepath.Join(dir, folders[0]))
	assert.Equal(t, 2, refused.status, refused.stdout)
	assert.Contains(t, refused.stderr, "lacks the system mine, which the run of reproduce.sh had: set NETCHURN to")
}
