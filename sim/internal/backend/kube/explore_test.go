package kube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// searchSound makes a search that must find nothing.
func searchSound(t *testing.T, o explore.Options) *explore.Report {
	t.Helper()
	o.Registry, o.Workers, o.Patience = enginetest.Registry(t, enginetest.Systems()), 1, time.Millisecond
	report, err := explore.Explore(t.Context(), runner.NewPlayer, o)
	require.NoError(t, err)
	for _, f := range report.Findings {
		t.Error(f.Text())
	}
	assert.Empty(t, report.Gaps())
	assert.Zero(t, report.Derailed, report.Derailment)
	return report
}

func TestAStoryOfARealAgentIsVaried(t *testing.T) {
	sc := story{cluster: routed("", ""), steps: []string{"create: pod/web, node: a", "create: pod/db, node: b", "delete: node/b"}}.prepare(t)
	assert.Equal(t, 3, searchSound(t, explore.Options{Scenarios: []*scenario.Scenario{sc}, Runs: 3}).Runs)
}

func TestARealAgentCrashesBeforeEachWrite(t *testing.T) {
	sc := story{cluster: routed("", ""), steps: []string{"create: pod/web, node: a"}}.prepare(t)
	report := searchSound(t, explore.Options{Scenarios: []*scenario.Scenario{sc}, Crashes: true})
	assert.Positive(t, report.Coverage.Crashes["router table/routes"], report.Coverage.Crashes)
}

func TestASearchTakesDescribedMovesAndTellsOfAMapThatIsNeverPinned(t *testing.T) {
	const moves = `moves: [{steps: [{create: "widget/${name}", spec: {size: "${size}"}}], choose: {name: [w], size: [20]}, weight: 100}]`
	sizer := described("sizer", "", "runs: once, manifests: [testdata/widget.yaml], "+moves)
	idler := `{name: idler, binary: sh, args: [-c, "` + idle + `"], maps: [misspelt], ` + readyWhenUp + "}"
	sc := story{cluster: "nodes: [a], datapath: false, agents: [" + sizer + ", " + idler + "]", header: "allow: [agent-exit]", steps: []string{"create: pod/web, node: a"}}.prepare(t)
	report := searchSound(t, explore.Options{Cluster: sc, Seed: 1, Runs: 2})
	assert.Contains(t, report.Coverage.Crashes, "sizer api/widget")
	require.NotEmpty(t, report.Warnings)
	assert.Contains(t, report.Warnings[len(report.Warnings)-1].Message, "no node had a map misspelt")
}
