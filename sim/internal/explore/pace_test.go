package explore

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

type twoPods struct{ emptyWorld }

func (twoPods) Pods() []*sim.Pod                { return []*sim.Pod{{Name: "p"}, {Name: "q"}} }
func (twoPods) Pod(name string) *sim.Pod        { return &sim.Pod{Name: name} }
func (twoPods) Get(string, string) *seam.Object { return &seam.Object{} }

func TestHalfOfTheRunsEndWithNoPodsIfAnAgentWatchesThem(t *testing.T) {
	const runs, deletions = 200, "{delete: pod/p}{delete: pod/q}"
	sc := stories(t, "", "p q")[0]
	for watched, want := range map[string]int{ref.KindPod: runs / 2, ref.KindNode: 0} {
		seen := newHistory(sc)
		seen.observe(&trace.Event{Type: trace.Watch, Actor: ref.Parse("toy/a"), Target: ref.API(watched)})
		random := rand.New(rand.NewPCG(1, 1))
		var steps strings.Builder
		for range runs {
			g := &generator{scenario: sc, history: seen, run: &fakeRun{player: &fakePlayer{fakeAgents: flawed()}}}
			g.Gen = sim.Gen{Rand: random, World: twoPods{}}
			g.mayDeleteAllPods()
			require.NoError(t, g.invalid)
			for _, step := range g.draft.steps {
				steps.WriteString(step.String())
			}
		}
		assert.InDelta(t, want, strings.Count(steps.String(), deletions), float64(want)/4, "with a watch of %s", watched)
	}
}
