package explore

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// sameAsFresh generates runs on one cluster, and plays each again from its YAML
// text on new namespaces.
func sameAsFresh(t testing.TB, seed uint64, first, last int) {
	testenv.Privileged(t)
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	s := &search{Options: Options{Registry: registry, Seed: seed}}
	p := &runner.Player{Capacity: generatedCapacity, FullTrace: true}
	defer func() { require.NoError(t, p.Close()) }()
	for number := first; number <= last; number++ {
		g, err := s.playGenerated(t.Context(), p, number, recipe{})
		require.NoError(t, err)
		text := g.draft.document().Block()
		scenarios, err := registry.Read("generated.yaml", []byte(text))
		require.NoError(t, err, text)
		reused, fresh := g.run.Result().Events, runner.Execute(t.Context(), scenarios[0], runner.Options{Options: oracle.Options{InvariantsOnly: true}}, nil).Events
		for i := range min(len(reused), len(fresh)) {
			require.Equal(t, fresh[i].Actor.String()+" "+fresh[i].Text(), reused[i].Actor.String()+" "+reused[i].Text(), "run %d, line %d of\n%s", number, fresh[i].Line, text)
		}
		require.Equal(t, trace.Hash(fresh), trace.Hash(reused), text)
	}
}

func TestAReusedClusterGivesTheTraceOfAFreshOne(t *testing.T) { sameAsFresh(t, 1, 6, slowOneIn+2) }

func TestGuestAReusedClusterGivesTheTraceOfAFreshOne(t *testing.T) {
	testenv.Require(t, "esp")
	sameAsFresh(t, 1, 1, 2)
}

// FuzzReuse carries the comparison on for as long as one likes.
func FuzzReuse(f *testing.F) {
	f.Fuzz(func(t *testing.T, seed uint64) { sameAsFresh(t, seed, slowOneIn-3, slowOneIn+3) })
}

// sameVerdicts generates runs whose probes leave packets out, and plays each again with every packet.
func sameVerdicts(t testing.TB, seed uint64, runs int) (failed int) {
	testenv.Privileged(t)
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	bugs := seam.Bugs{"gateway-router-untagged": true, "gateway-nat-untagged": true, "nodeid-from-pod-events": true, "ipsec-key-announced-early": true}
	s := &search{Options: Options{Registry: registry, Seed: seed, Bugs: bugs, NoSlowMoves: true}}
	p := &runner.Player{Capacity: generatedCapacity}
	defer func() { require.NoError(t, p.Close()) }()
	verdict := func(o *outcome) string {
		require.NoError(t, o.err)
		if o.failure == nil {
			return "pass"
		}
		return fmt.Sprint(o.failure.Symptom, " at step ", o.failure.Step)
	}
	for number := 1; number <= runs; number++ {
		p.FullTrace = false
		brief := s.generate(t.Context(), p, number, recipe{})
		p.FullTrace = true
		full := s.play(t.Context(), p, brief.draft, s.Bugs, nil)
		require.Equal(t, verdict(full), verdict(brief), brief.draft.document().Block())
		if brief.failure != nil {
			failed++
		}
	}
	return failed
}

func TestProbesThatLeavePacketsOutGiveTheSameVerdicts(t *testing.T) {
	require.Positive(t, sameVerdicts(t, 1, 50))
}

func FuzzVerdicts(f *testing.F) {
	f.Fuzz(func(t *testing.T, seed uint64) { sameVerdicts(t, seed, 10) })
}
