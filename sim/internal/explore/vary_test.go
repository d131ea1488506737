package explore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// replaced passes with any of the mistakes. Its checks only hold while nothing is late.
const replaced = `
cluster: {nodes: [a, b]}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {create: prefix/x, to: 192.0.2.1/32}
  - {check: node/a, table: routes, has: [{table: 101}]}
  - {send: pod/web, to: pod/db}
  - delete: prefix/x
  - {check: node/a, table: routes, lacks: [{table: 101}]}
  - {to: 192.0.2.2/32, create: prefix/x}
`

func overFile(t *testing.T, m mistake, text string) explore.Options {
	t.Helper()
	registry := registryOf(t, mirror(m))
	scenarios, err := registry.Read("story.yaml", []byte(text))
	require.NoError(t, err)
	return explore.Options{Registry: registry, Scenarios: scenarios, Out: t.TempDir()}
}

func TestVaryingAFileFindsALateEvent(t *testing.T) {
	o := overFile(t, ignoresNewUID, replaced)
	enginetest.Passes(t, o.Scenarios[0])
	o.Runs, o.MaxFailures = 2000, 1
	report := search(t, o)
	require.Len(t, report.Findings, 1)
	f := report.Findings[0]
	assert.Equal(t, 5, f.Steps, f.YAML)
	replays(t, o.Registry, f, "mirrored")
}

func TestVaryingAFileIgnoresItsExpectations(t *testing.T) {
	o := overFile(t, none, replaced+"  - {send: pod/web, to: pod/db, expect: dropped}\n  - {crash: operator, nth: each}\n")
	o.Runs = 40
	requireNothing(t, search(t, o))
}

func TestWhatAStoryBreaksOnPurposeIsNotProbed(t *testing.T) {
	o := overFile(t, none, replaced+`
  - {create: pod/twin, node: a}
  - {tamper: node/a, table: routes, delete: {link: twin.1}}
  - advance: 6m
  - delete: pod/twin
`)
	o.Runs = 20
	requireNothing(t, search(t, o))
}

func TestAStoryThatCannotBeToldIsAnError(t *testing.T) {
	o := overFile(t, none, replaced+"  - delete: pod/web\n  - delete: pod/web\n")
	o.Runs = 4
	report := search(t, o)
	require.Len(t, report.Findings, 1)
	assert.Contains(t, report.Findings[0].Message, "pod/web does not exist")
	assert.Equal(t, 4, report.Failing, "the fault is the file's, so no variation is excused")
	assert.Zero(t, report.Derailed)
}

func TestAVariationMayMakeAStepImpossible(t *testing.T) {
	registry := enginetest.Registry(t, systems.All())
	scenarios, err := registry.Read("story.yaml", []byte(`
cluster: {nodes: [a]}
steps:
  - {create: vpc/v, subnets: [10.0.0.0/24]}
  - {create: pod/web, node: a, vpc: v}
  - {update: vrfinstance/a.v, labels: {written: late}}
`))
	require.NoError(t, err)
	report := search(t, explore.Options{Registry: registry, Scenarios: scenarios, Out: t.TempDir(), Runs: 60})
	assert.Empty(t, report.Findings)
	assert.Positive(t, report.Derailed)
	assert.Equal(t, "update vrfinstance/a.v: vrfinstance/a.v does not exist", report.Derailment)
}

func TestCrashesTriesEveryWriteOnce(t *testing.T) {
	o := overFile(t, none, replaced+"  - hold: agent/b\n  - delete: prefix/x\n")
	o.Crashes = true
	report := search(t, o)
	requireNothing(t, report)
	// A pod has a link and two routes. Each of four changes to the prefix is two
	// routes on each of two nodes, of which the last are only written once the hold ends.
	assert.Equal(t, explore.Tally{"cni table/links": 2, "cni table/routes": 4, "agent table/routes": 16}, report.Coverage.Crashes)
	assert.Equal(t, 1+2+4+16, report.Runs)
}

func TestCrashesFindsTheGapBetweenTwoWrites(t *testing.T) {
	for m, symptom := range map[mistake]string{skipsSecondWrite: "mirrored", breaksBeforeMake: "undisturbed"} {
		o := overFile(t, m, replaced)
		enginetest.Passes(t, o.Scenarios[0])
		o.Crashes, o.MaxFailures = true, 1
		report := search(t, o)
		require.Len(t, report.Findings, 1)
		assert.Contains(t, report.Findings[0].YAML, "{crash: agent/")
		replays(t, o.Registry, report.Findings[0], symptom)
	}
}
