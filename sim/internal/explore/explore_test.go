package explore_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func load(t *testing.T, registry *scenario.Registry, file string) *scenario.Scenario {
	t.Helper()
	scenarios, err := registry.Load(file)
	require.NoError(t, err)
	require.Len(t, scenarios, 1)
	return scenarios[0]
}

// replays runs a finding's file, which must fail just as the finding says.
func replays(t *testing.T, registry *scenario.Registry, f *explore.Finding, symptom string, bugs ...string) {
	t.Helper()
	assert.EqualError(t, enginetest.Fails(t, load(t, registry, f.File), symptom, bugs...), f.Message)
}

func TestFindsAndShrinksFaultsWithNoSwitch(t *testing.T) {
	for m, want := range map[mistake]struct {
		symptom, story string
		steps          int
	}{
		missesDeletes:    {"mirrored", `(?s)create: prefix.*(stop|hold): agent/a.*delete: prefix`, 4},
		ignoresErrors:    {"mirrored", `fail: agent/a`, 3},
		ignoresNewUID:    {"mirrored", `(?s)hold: agent/a.*as: (coalesced|relist)|(from|stop): api`, 5},
		skipsSecondWrite: {"mirrored", `(crash|fail|pause): agent/a`, 6},
		prunesEarly:      {"undisturbed", `(?s)hold: agent/.*start: agent/.*advance`, 8},
		breaksBeforeMake: {"undisturbed", `(?s)(crash|fail|pause): agent/.*prefix`, 7},
	} {
		t.Run(string(m), func(t *testing.T) {
			registry := registryOf(t, mirror(m))
			report := search(t, explore.Options{Registry: registry, Runs: 2000, MaxFailures: 1, Out: t.TempDir()})
			require.Len(t, report.Findings, 1)
			f := report.Findings[0]
			t.Log(f.Text())
			assert.True(t, f.Confirmed)
			assert.Equal(t, f.Run, report.Runs)
			assert.LessOrEqual(t, f.Steps, want.steps)
			assert.Regexp(t, want.story, f.YAML)
			assert.NotContains(t, f.YAML, "reproduces")
			replays(t, registry, f, want.symptom)
		})
	}
}

func TestOneCauseIsReportedOnce(t *testing.T) {
	out := t.TempDir()
	found := 0
	report := search(t, explore.Options{Registry: registryOf(t, mirror(ignoresErrors)), Runs: 80, Out: out, Found: func(*explore.Finding) { found++ }})
	require.Len(t, report.Findings, 1)
	assert.Equal(t, 1, found)
	assert.Greater(t, report.Failing, 1)
	assert.Equal(t, report.Failing, report.Findings[0].Hits)
	files, err := os.ReadDir(out)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestWithoutFeedbackShardsAndWorkersOnlyDivideTheRuns(t *testing.T) {
	o := explore.Options{Registry: registryOf(t, mirror(none)), Seed: 3, Runs: 41, Workers: 1, NoFeedback: true}
	whole := search(t, o)
	requireNothing(t, whole)
	assert.Equal(t, 41, whole.Runs)
	reached, _ := whole.Coverage.Crashes.Split()
	assert.Contains(t, reached, "agent table/routes")
	assert.NotContains(t, whole.Coverage.Drops, "XfrmInNoStates")

	var sum explore.Report
	o.Workers, o.Shards = 3, 2
	for o.Shard = range o.Shards {
		part := search(t, o)
		assert.Equal(t, part.Planned, part.Runs)
		sum.Runs, sum.Steps, sum.Packets = sum.Runs+part.Runs, sum.Steps+part.Steps, sum.Packets+part.Packets
	}
	assert.Equal(t, []int{whole.Runs, whole.Steps, whole.Packets}, []int{sum.Runs, sum.Steps, sum.Packets})

	o.Seed, o.Shard, o.Shards = 4, 0, 1
	assert.NotEqual(t, whole.Steps, search(t, o).Steps, "another seed gives other runs")
}

func TestTimeBoundsTheSearch(t *testing.T) {
	report := search(t, explore.Options{Registry: registryOf(t, mirror(none)), For: 50 * time.Millisecond})
	assert.GreaterOrEqual(t, report.Took, 50*time.Millisecond)
}

func TestFindsEachIPsecBug(t *testing.T) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	names := []string{"nodeid-from-pod-events", "nodeid-leak-on-address-change", "nodeid-missed-delete", "ipsec-key-announced-early"}
	for _, bug := range names {
		t.Run(bug, func(t *testing.T) {
			report := search(t, explore.Options{Registry: registry, Bugs: seam.Bugs{bug: true}, Seed: 1, Runs: 3000, NoSlowMoves: true, Out: t.TempDir()})
			require.NotEmpty(t, report.Findings)
			f := report.Findings[len(report.Findings)-1]
			t.Log(f.Text())
			assert.Equal(t, f.Run, report.Runs, "the search ends once the bug is reproduced")
			assert.LessOrEqual(t, f.Steps, 12)
			sc := load(t, registry, f.File)
			assert.Equal(t, map[string]string{bug: f.Symptom}, sc.Reproduces)
			replays(t, registry, f, f.Symptom, bug)
			enginetest.Passes(t, sc)
		})
	}
}

func TestAFailureIsNotBlamedOnAnInnocentSwitch(t *testing.T) {
	system := mirror(ignoresErrors)
	system.Bugs = []sim.Bug{{Name: "innocent"}}
	report := search(t, explore.Options{Registry: registryOf(t, system), Bugs: seam.Bugs{"innocent": true}, Runs: 80})
	require.Len(t, report.Findings, 1)
	assert.Empty(t, report.Findings[0].Bugs)
	assert.NotContains(t, report.Findings[0].YAML, "reproduces")
	assert.Equal(t, 80, report.Runs)
}

func withMove(step string) sim.System {
	return sim.System{Name: "careless", Moves: []sim.Move{{Name: "the move", Weight: 10, Make: func(sim.Gen) []string {
		if step == "" {
			panic("no step")
		}
		return []string{step}
	}}}}
}

func TestABadMoveIsReported(t *testing.T) {
	for step, want := range map[string]string{
		"delete: node/nowhere": "node/nowhere does not exist",
		"frobnicate: node/a":   `unknown verb "frobnicate"`,
	} {
		report := search(t, explore.Options{Registry: registryOf(t, withMove(step)), Bugs: seam.Bugs{"innocent": true}, Runs: 5})
		assert.Equal(t, 5, report.Runs, "an error reproduces no bug")
		require.Len(t, report.Findings, 1, step)
		assert.Equal(t, "error", report.Findings[0].Symptom)
		assert.Contains(t, report.Findings[0].Text(), want)
		assert.Contains(t, report.Findings[0].Message, `"the move"`)
	}
	_, err := explore.Explore(t.Context(), runner.NewPlayer, explore.Options{Registry: registryOf(t, withMove("")), Runs: 5})
	assert.ErrorContains(t, err, "run 1: panic: no step")
	_, err = explore.Explore(t.Context(), runner.NewPlayer, explore.Options{Registry: registryOf(t, sim.System{Name: "idle", Moves: []sim.Move{{Name: "empty"}}}), Runs: 5})
	assert.EqualError(t, err, `the move "empty" of system idle needs one of Make and Steps`)
}

func TestAnInterruptKeepsWhatWasFound(t *testing.T) {
	testenv.Privileged(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	registry := registryOf(t, mirror(ignoresErrors))
	report, err := explore.Explore(ctx, runner.NewPlayer, explore.Options{Registry: registry, Out: t.TempDir(), Progress: func(r *explore.Report) {
		if r.Shrinking > 0 {
			cancel()
		}
	}})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Greater(t, report.Findings[0].Steps, 3, "shrinking was cut short")
	replays(t, registry, report.Findings[0], "mirrored")
}

func TestAFindingThatCannotBeWrittenIsStillTold(t *testing.T) {
	testenv.Privileged(t)
	var text string
	report, err := explore.Explore(t.Context(), runner.NewPlayer, explore.Options{
		Registry: registryOf(t, mirror(ignoresErrors)), Out: filepath.Join(os.DevNull, "out"),
		Found: func(f *explore.Finding) { text = f.Text() },
	})
	assert.ErrorContains(t, err, "keep a failing scenario")
	assert.Len(t, report.Findings, 1)
	assert.Contains(t, text, "fail: agent/a")
}
