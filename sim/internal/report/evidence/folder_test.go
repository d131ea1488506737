package evidence_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func write(t *testing.T, dir string, runs ...*report.Run) {
	t.Helper()
	folder, err := evidence.Open(dir)
	require.NoError(t, err)
	for _, run := range runs {
		require.NoError(t, folder.Add(run))
	}
	require.NoError(t, folder.Close())
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func put(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

func list(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func load(t *testing.T, path string) []*scenario.Scenario {
	t.Helper()
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	scenarios, err := registry.Load(path)
	require.NoError(t, err)
	return scenarios
}

func passed(t *testing.T, file string) *report.Run {
	sc := enginetest.Parse(t, nil, "steps: []")
	sc.File, sc.Name = file, file
	return &report.Run{Scenario: sc, Result: result.Result{Outcome: result.Pass}}
}

// scriptArguments are what a run's script gives to netchurn.
func scriptArguments(t *testing.T, dir string) []string {
	t.Helper()
	stand := filepath.Join(t.TempDir(), "netchurn")
	require.NoError(t, os.WriteFile(stand, []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\n"), 0o777))
	cmd := exec.Command(filepath.Join(dir, "reproduce.sh"), "-v")
	cmd.Env = append(os.Environ(), "NETCHURN="+stand)
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestFilesAloneReproduceTheRun(t *testing.T) {
	const bug = "nodeid-from-pod-events"
	source, out := filepath.Join(t.TempDir(), "it's $two.yaml"), t.TempDir()
	put(t, source, "steps: []\n---\n# A comment.\n"+enginetest.RecycledNode+"---\nsteps: []\n")
	sc := load(t, source)[1]
	sc.Seed = 7
	run := enginetest.Capture(t, sc, bug)
	require.Equal(t, result.Fail, run.Outcome)
	write(t, out, run)
	require.NoError(t, os.Remove(source))

	dir := filepath.Join(out, "it-s-two")
	assert.Equal(t, []string{
		"capture.pcapng", "report.txt", "reproduce.sh", "result.jsonl", "tables.txt", "testdata", "timeline.html", "trace.jsonl", "wireshark",
	}, list(t, dir))
	assert.Regexp(t, `node/a node_ids\n  ip +id\n  198.18.0.2 +\d\n`, read(t, dir, "tables.txt"))
	assert.Contains(t, read(t, out, "index.html"), `<a href="it-s-two/timeline.html">recycled node</a>`)

	var events []trace.Event
	for line := range strings.Lines(read(t, dir, "trace.jsonl")) {
		events = append(events, trace.Event{})
		require.NoError(t, json.Unmarshal([]byte(line), &events[len(events)-1]))
	}
	assert.Equal(t, trace.Hash(run.Events), trace.Hash(events))

	args := scriptArguments(t, dir)
	require.Equal(t, []string{"run", filepath.Join(dir, "testdata/it's $two.yaml"), "--seed", "7", "--bug", bug, "-v"}, args)
	assert.Contains(t, read(t, args[1]), "# A comment.")
	copies := load(t, args[1])
	require.Len(t, copies, 1)
	copies[0].Seed = 7
	again := enginetest.Capture(t, copies[0], bug)
	assert.Equal(t, trace.Hash(run.Events), trace.Hash(again.Events))
	assert.Equal(t, run.Failure.Line, again.Failure.Line)
}

func TestFilesThatAScenarioNamesAreCopied(t *testing.T) {
	// A pcap file of raw IP, with one bare IPv4 header.
	const pcap = "\xd4\xc3\xb2\xa1\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\x00\x00\x65\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x14\x00\x00\x00\x14\x00\x00\x00" +
		"\x45\x00\x00\x14\x00\x00\x00\x00\x40\x3b\x00\x00\x0a\x00\x00\x01\x0a\x00\x00\x02"
	source, out := t.TempDir(), t.TempDir()
	put(t, filepath.Join(source, "data/x.pcap"), pcap)
	require.NoError(t, os.Chmod(filepath.Join(source, "data/x.pcap"), 0o400))
	put(t, filepath.Join(source, "tests/replay.yaml"), "cluster: {nodes: [a]}\nsteps: [{inject: node/a, pcap: ../data/x.pcap}]")
	write(t, out, &report.Run{Scenario: load(t, source)[0], Result: result.Result{Outcome: result.Pass}})
	require.NoError(t, os.RemoveAll(source))
	assert.Len(t, load(t, scriptArguments(t, filepath.Join(out, "replay"))[1]), 1)
	info, err := os.Stat(filepath.Join(out, "replay/testdata/data/x.pcap"))
	require.NoError(t, err)
	assert.Equal(t, "-rw-------", info.Mode().String(), "a private file stays private")
}

func TestResultsAreNotTakenForScenarios(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "x.yaml"), "steps: []")
	write(t, filepath.Join(dir, "out"), passed(t, filepath.Join(dir, "x.yaml")))
	assert.Len(t, load(t, dir), 1)
}

func TestNamesNeitherEscapeNorCollide(t *testing.T) {
	top := t.TempDir()
	out := filepath.Join(top, "out")
	var runs []*report.Run
	for _, file := range []string{"a/x.yaml", "b/X.yaml", "x-2.yaml", "../../..yaml", "...", "名前.yaml", "index.html.yaml", "-rf.yaml", strings.Repeat("n", 250) + ".yaml"} {
		runs = append(runs, passed(t, file))
	}
	runs[0].Scenario.Name = "../../<b>up</b>"
	write(t, out, runs...)
	assert.Equal(t, []string{"out"}, list(t, top))
	assert.Equal(t, []string{
		"index-html", "index.html", strings.Repeat("n", 80), "rf", "scenario", "scenario-2", "scenario-3", "x", "x-2", "x-2-2",
	}, list(t, out))
	assert.Contains(t, read(t, out, "index.html"), ">../../&lt;b&gt;up&lt;/b&gt;</a>")
}

func TestOnlyAnEarlierRunIsOverwritten(t *testing.T) {
	out, elsewhere := t.TempDir(), t.TempDir()
	put(t, filepath.Join(out, "x/report.txt"), "mine")
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(out, "x-2")))
	write(t, out, passed(t, "x.yaml"))
	put(t, filepath.Join(out, "x-3/wireshark/esp_sa"), "old keys")
	write(t, out, passed(t, "x.yaml"))

	assert.Equal(t, []string{"index.html", "x", "x-2", "x-3"}, list(t, out))
	assert.Equal(t, "mine", read(t, out, "x/report.txt"))
	assert.Empty(t, list(t, elsewhere))
	assert.NoDirExists(t, filepath.Join(out, "x-3/wireshark"))
}

func TestEachRealProcessHasThreeFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, enginetest.AgentsRun(t, 1))
	const start = "   0.003s  step 0  line 1   start\n"
	for name, want := range map[string]string{
		"flannel/a/log.txt": start + `   0.004s  step 0  line 1   | E0101 </script><img src=x onerror=console.log(1)> ]]> \x1b[2J\xff
   0.010s  step 1  line 2   | I0101 line 0
`,
		"flannel/a/api.txt": start + "   0.005s  step 0  line 1   asked to list node\n   0.009s  step 1  line 2   held node/b\n",
		"flannel/a/kernel.txt": start + `   0.006s  step 0  line 1   put neighbors[vx 0e:00:00:00:00:02]: dst 198.18.0.2
   0.007s  step 0  line 1   put netfilter[ip filter, ip nat]: 2 rules added
   0.011s  step 1  line 2   failed to write routes[0 10.0.2.0/24]: timeout
`,
		"ctl/log.txt": "   0.002s  step 0  line 1   start\n",
	} {
		assert.Equal(t, want, read(t, dir, "test/agents", name))
		assert.Contains(t, read(t, dir, "test/timeline.html"), `href="agents/`+name+`"`)
	}
	assert.Equal(t, []string{"ctl", "flannel"}, list(t, filepath.Join(dir, "test/agents")))

	write(t, dir, passed(t, "test.yaml"))
	assert.NoDirExists(t, filepath.Join(dir, "test/agents"), "they would pass for the later run's")
}

func TestTheFilesOfARealAgentAreCopied(t *testing.T) {
	source, out := t.TempDir(), t.TempDir()
	put(t, filepath.Join(source, "stories/s.yaml"), "{cluster: {nodes: [a], datapath: false, agents: [../agent.yaml]}, steps: []}")
	put(t, filepath.Join(source, "agent.yaml"), "{name: mine, binary: ./mine, manifests: [deploy/map.yaml]}")
	put(t, filepath.Join(source, "deploy/map.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}")
	require.NoError(t, os.WriteFile(filepath.Join(source, "mine"), nil, 0o755))
	registry := enginetest.Registry(t, systems.All())
	told, err := registry.Load(filepath.Join(source, "stories/s.yaml"))
	require.NoError(t, err)
	write(t, out, &report.Run{Scenario: told[0], Result: result.Result{Outcome: result.Pass}})
	require.NoError(t, os.RemoveAll(source))

	assert.Contains(t, read(t, out, "s/reproduce.sh"), `"$here"/testdata/stories/s.yaml `)
	copied, err := registry.Load(filepath.Join(out, "s/testdata/stories/s.yaml"))
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(out, "s/testdata/mine"), copied[0].Agents[0].Path)
	assert.Len(t, copied[0].Agents[0].Objects, 1)
}

func TestScenariosShareOneCopyOfALargeFile(t *testing.T) {
	source, out := t.TempDir(), t.TempDir()
	put(t, filepath.Join(source, "large"), strings.Repeat("x", 2<<20))
	put(t, filepath.Join(source, "small"), "x")
	put(t, filepath.Join(source, "s.yaml"), "{cluster: {nodes: [a]}, steps: [{exec: node/a, command: [cat, large, small]}]}")
	run := &report.Run{Scenario: load(t, source)[0], Result: result.Result{Outcome: result.Pass}}
	write(t, out, run, run)
	for name, shared := range map[string]bool{"large": true, "small": false} {
		first, err := os.Stat(filepath.Join(out, "s/testdata", name))
		require.NoError(t, err)
		second, err := os.Stat(filepath.Join(out, "s-2/testdata", name))
		require.NoError(t, err)
		assert.Equal(t, shared, os.SameFile(first, second), name)
	}
}
