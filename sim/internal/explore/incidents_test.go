package explore

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
)

// The steps that part a machine from its node object.
const (
	renames   = `machine: node/`
	keepsPods = `keepMachine: true, keepPods: true`
)

// runsWith counts the generated runs that have a step like each pattern. All must pass.
func runsWith(t *testing.T, all []sim.System, runs int, patterns ...string) map[string]int {
	testenv.Privileged(t)
	registry, err := scenario.NewRegistry(all...)
	require.NoError(t, err)
	s := &search{Options: Options{Registry: registry, Seed: 1}}
	p := &runner.Player{Capacity: generatedCapacity}
	defer func() { require.NoError(t, p.Close()) }()
	counts := map[string]int{}
	for number := 1; number <= runs; number++ {
		g, err := s.playGenerated(t.Context(), p, number, recipe{})
		require.NoError(t, err)
		text := g.draft.document().Block()
		require.NoError(t, g.invalid)
		require.Nil(t, g.run.Result().Failure, text)
		require.Contains(t, text, "version: 2\n")
		for _, pattern := range patterns {
			if regexp.MustCompile(pattern).MatchString(text) {
				counts[pattern]++
			}
		}
	}
	return counts
}

func TestGeneratedRunsMeetEveryIncident(t *testing.T) {
	patterns := []string{
		`stop: api`, `restart: api`, `fail: \S+ read:`, `from: node/`, `from: api`, `flap: `, `mtu: `, `finish: `, `grace: `, `kill: `,
		`force: true`, `delete: node/\w+\n`, `keepPods: false`, `reboot: node/\w+\n`, `del: false`, `podCIDR: `, `send: node/`, `to: node/`,
		`as: relist}`, `deletes: last`, renames, keepsPods,
	}
	counts := runsWith(t, []sim.System{plain.System()}, 300, patterns...)
	t.Log(counts)
	assert.Empty(t, slices.DeleteFunc(patterns, func(p string) bool { return counts[p] > 0 }), "never drawn")
}

func TestMachinesKeepTheirNodesUnlessEverySystemCopes(t *testing.T) {
	wary := sim.System{Name: "wary", Agent: func(seam.Process, sim.World) {}}
	counts := runsWith(t, []sim.System{plain.System(), wary}, 150, renames, keepsPods, `keepMachine`)
	assert.Zero(t, counts[renames]+counts[keepsPods])
	assert.NotZero(t, counts[`keepMachine`])
}

func TestAMoveMayCreateThePodThatItDeletes(t *testing.T) {
	again := sim.System{Name: "again", Moves: []sim.Move{{Name: "again", Weight: 10, Make: func(g sim.Gen) []string {
		pod := livePod(g)
		if pod == nil || g.World.Get(seam.KindNode, pod.Node) == nil {
			return nil
		}
		return step("together: [{delete: pod/%[1]s}, {create: pod/%[1]s, node: %s, labels: {again: here}}]", pod.Name, pod.Node)
	}}}}
	assert.NotZero(t, runsWith(t, append(systems.Tools(), plain.System(), again), 10, `again: here`)[`again: here`])
}

func TestTheBuiltInSystemsMeetLooseNodes(t *testing.T) {
	counts := runsWith(t, systems.All(), 45, renames, keepsPods)
	assert.NotZero(t, counts[renames])
	assert.NotZero(t, counts[keepsPods])
}
