package explore_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems/command"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
)

func TestShrinkingLeavesACommandWhole(t *testing.T) {
	registry, err := scenario.NewRegistry(plain.System(), command.System(), mirror(none))
	require.NoError(t, err)
	// Less its first word or its fifth, the command would do the same damage.
	scenarios, err := registry.Read("story.yaml", []byte(`
cluster: {nodes: [a, b]}
steps:
  - {exec: node/a, command: [echo, idle]}
  - {create: prefix/x, to: 192.0.2.1/32}
  - {exec: node/a, command: [env, ip, route, flush, all, table, 101], timeout: 20s}
`))
	require.NoError(t, err)
	report := search(t, explore.Options{Registry: registry, Scenarios: scenarios, Runs: 1, Out: t.TempDir()})
	require.Len(t, report.Findings, 1)
	shrunk := report.Findings[0].YAML
	assert.NotContains(t, shrunk, "idle")
	assert.Contains(t, shrunk, "[env, ip, route, flush, all, table, 101]")
	assert.Contains(t, shrunk, "timeout: 20s")
}

func TestShrinkingKeepsTheSettingThatHasATamperedTableRepaired(t *testing.T) {
	type settings struct{ Mirror bool }
	registry := func(m mistake) *scenario.Registry {
		system := mirror(m)
		agent := system.Agent
		system.Settings = reflect.TypeFor[settings]()
		system.Agent = func(p seam.Process, w sim.World) {
			if sim.Setting[settings](w.Settings()).Mirror {
				agent(p, w)
			}
		}
		return registryOf(t, system)
	}
	faulty := registry(missesDeletes)
	scenarios, err := faulty.Read("story.yaml", []byte(`
cluster: {nodes: [a], mirror: true}
steps:
  - {tamper: node/a, table: routes, put: {table: 101, to: 192.0.2.1/32, link: uplink}}
`))
	require.NoError(t, err)
	report := search(t, explore.Options{Registry: faulty, Scenarios: scenarios, Runs: 1, Out: t.TempDir()})
	require.Len(t, report.Findings, 1)

	shrunk, err := registry(none).Read("shrunk.yaml", []byte(report.Findings[0].YAML))
	require.NoError(t, err)
	enginetest.Passes(t, shrunk[0])
}
