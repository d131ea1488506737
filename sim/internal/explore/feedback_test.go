package explore_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/explore"
)

func totals(r *explore.Report) []int { return []int{r.Runs, r.Steps, r.Packets, r.Behaviours, r.Kept} }

func TestASeedAndTheWorkersDecideASearchWithFeedback(t *testing.T) {
	o := explore.Options{Registry: registryOf(t, mirror(none)), Seed: 3, Runs: 50, Workers: 2}
	first := search(t, o)
	requireNothing(t, first)
	assert.Positive(t, first.Kept)
	assert.Less(t, first.Kept, first.Runs, "a run that shows nothing new is not kept")
	assert.Equal(t, totals(first), totals(search(t, o)))

	o.NoFeedback = true
	blind := search(t, o)
	assert.Zero(t, blind.Kept)
	assert.NotEqual(t, first.Steps, blind.Steps)
}

type lockSpec struct {
	Digit string `yaml:"digit"`
}

// combinationLock breaks once it has heard of its digits in a row, which a search must learn one
// at a time. It logs how far it has come, as any controller does something else in another state.
func combinationLock(code string) sim.System {
	type progress struct{ right int }
	return sim.System{
		Name:  "lock",
		Kinds: []sim.Kind{{Name: "lock", Spec: reflect.TypeFor[lockSpec]()}},
		Objects: func(sim.Settings) []*seam.Object {
			return []*seam.Object{{Kind: "lock", Name: "safe"}}
		},
		Operator: func(p seam.Process, w sim.World) {
			p.Client().Watch("lock", func(e seam.Event) {
				state, digit := sim.State[progress](w), seam.Spec[lockSpec](e.New).Digit
				if digit != "" && strings.HasPrefix(code[state.right:], digit) {
					state.right++
					p.Log().Info("click" + strings.Repeat("k", state.right))
				} else if state.right < len(code) {
					state.right = 0
				}
			})
		},
		Invariants: []sim.Invariant{{Name: "shut", Check: func(w sim.World) error {
			if sim.State[progress](w).right == len(code) {
				return errors.New("it is open")
			}
			return nil
		}}},
		Moves: []sim.Move{{Name: "dial", Steps: func(g sim.Gen) []sim.Step {
			digit := string(rune('a' + g.Rand.IntN(6)))
			return []sim.Step{{Verb: "update", Object: seam.WithSpec(&seam.Object{Kind: "lock", Name: "safe"}, lockSpec{digit})}}
		}}},
	}
}

func TestFeedbackBuildsOnWhatEarlierRunsReached(t *testing.T) {
	o := explore.Options{Registry: registryOf(t, combinationLock("abcdef")), Runs: 3000, Workers: 2, MaxFailures: 1, Out: t.TempDir()}
	report := search(t, o)
	require.Len(t, report.Findings, 1)
	replays(t, o.Registry, report.Findings[0], "shut")
	t.Log(report.Runs, "runs")

	o.NoFeedback, o.Runs = true, report.Runs
	assert.Empty(t, search(t, o).Findings)
}

func entriesIn(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "run-*.yaml"))
	require.NoError(t, err)
	return files
}

func TestACorpusIsSavedAndResumed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "corpus")
	o := explore.Options{Registry: registryOf(t, mirror(none)), Runs: 12, Workers: 1, CorpusDir: dir}
	first := search(t, o)
	saved := entriesIn(t, dir)
	require.NotEmpty(t, saved)
	assert.Len(t, saved, first.Kept)
	assert.NotEmpty(t, load(t, o.Registry, saved[0]).Steps)

	o.Seed, o.Runs = 1, 1
	assert.Equal(t, len(saved), search(t, o).Resumed)
	assert.Subset(t, entriesIn(t, dir), saved, "a search that is too short to play them keeps them")

	broken := mirror(none)
	broken.Boot = func(sim.World, kernel.Machine) error { return errors.New("no boot") }
	o.Registry, o.Runs = registryOf(t, broken), 10
	assert.NotEmpty(t, search(t, o).Findings)
	assert.Subset(t, entriesIn(t, dir), saved, "a broken build costs no entry")

	// The same runs show a mistake that has been made since.
	o.Registry, o.Runs, o.MaxFailures = registryOf(t, mirror(ignoresErrors)), 200, 1
	assert.Len(t, search(t, o).Findings, 1)
}

func TestAResumedSearchKnowsWhatTheFirstSaw(t *testing.T) {
	o := explore.Options{Registry: registryOf(t, combinationLock("abcde")), Runs: 1500, Workers: 2, MaxFailures: 1, CorpusDir: t.TempDir()}
	first := search(t, o)
	require.Len(t, first.Findings, 1)

	// The first search came within one digit of its lock, and so opens a shorter one.
	o.Registry, o.Seed, o.Runs = registryOf(t, combinationLock("abcd")), 1, 3*first.Kept
	resumed := search(t, o)
	require.Len(t, resumed.Findings, 1)
	assert.Contains(t, resumed.Findings[0].YAML, "digit: d")

	o.CorpusDir, o.Runs = "", resumed.Runs
	assert.Empty(t, search(t, o).Findings, "as many runs from nothing")
}

func TestEveryRunOfAClusterKeepsItsSetUp(t *testing.T) {
	system := library(func(sim.World, shelfSpec) bool { return false })
	system.Invariants = []sim.Invariant{{Name: "set-up", When: sim.Converged, Check: func(w sim.World) error {
		if w.Version("room") == 0 {
			return errors.New("there has been no hall")
		}
		return nil
	}}}
	system.Moves = nil
	o := explore.Options{Registry: registryOf(t, system), Runs: 60, CorpusDir: t.TempDir()}
	searchOf := func(text string) *explore.Report {
		file := filepath.Join(t.TempDir(), "cluster.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o666))
		var err error
		o.Cluster, err = o.Registry.LoadCluster(file)
		require.NoError(t, err)
		return search(t, o)
	}
	const cluster = "cluster: {nodes: [a]}\nsteps: [{advance: 1s}, {create: room/hall}]\n"
	first := searchOf(cluster)
	requireNothing(t, first)

	o.Runs = 1
	assert.Len(t, searchOf(cluster+"allow: [quiet]").Unread, first.Kept, "its entries would not allow that")
	assert.Equal(t, first.Kept, searchOf("# As before.\n"+cluster).Resumed)
}

func TestABadFileOfACorpusIsLeftOutAndStays(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{
		"run-0000000000000001.yaml": "steps: [",
		"run-0000000000000002.yaml": "{cluster: {nodes: [a]}, steps: []}",
		"run-0000000000000003.yaml": "{cluster: {nodes: [a]}, steps: [{create: gone/x}], x-explore: {}}",
		"run-0000000000000004.yaml": "",
		"run-0000000000000005.yaml": "{cluster: {nodes: [a]}, steps: [], x-explore: {cuts: [9, -1], changes: [{after: 7, move: gone}]}}",
		"notes.yaml":                "mine",
	}
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	report := search(t, explore.Options{Registry: registryOf(t, mirror(none)), Runs: 20, Workers: 1, CorpusDir: dir})
	requireNothing(t, report)
	assert.Equal(t, 1, report.Resumed)
	require.Len(t, report.Unread, 4)
	assert.Equal(t, filepath.Join(dir, "run-0000000000000002.yaml"), report.Unread[1].File)
	assert.Contains(t, report.Unread[1].Problem, "it lacks x-explore")
	assert.Contains(t, report.Unread[2].Problem, `unknown kind "gone"`)
	for name := range files {
		assert.FileExists(t, filepath.Join(dir, name))
	}
}
