// Package kittest holds an invariant that looks only at what has changed to one that looks at everything.
package kittest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

const seeds, stepsPerRun = 4, 300

// Comparison describes random runs on the nodes a and b, in which a system's state is often wrong.
type Comparison struct {
	Incremental, Whole func(sim.World) error
	// Steps are drawn from at random. In each, <one|another> stands for one of its choices.
	Steps []string
	// Mistake makes a random wrong write, as a part of agent/a.
	Mistake func(p seam.Process, g sim.Gen)
}

// Run fails the test unless both checks give the same answer after every step.
func (c Comparison) Run(t *testing.T) {
	passed, failed := 0, 0
	for seed := range uint64(seeds) {
		var played []string
		r := rand.New(rand.NewPCG(seed, 0))
		compare := func(w sim.World) error {
			got, want := c.Incremental(w), c.Whole(w)
			if want == nil {
				passed++
			} else {
				failed++
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				return fmt.Errorf("got %q, want %q, after:\n%s", fmt.Sprint(got), fmt.Sprint(want), strings.Join(played, "\n"))
			}
			return nil
		}
		text := fmt.Sprintf("seed: %d\nallow: [unique-address]\ncluster: {nodes: [a, b]}\nsteps: [create: mistake/next]", seed)
		l := enginetest.Start(t, enginetest.Parse(t, c.systems(r, compare), text))
		for n := range stepsPerRun {
			step, possible := Draw(sim.Gen{World: l, Rand: r}, c.Steps)
			if r.IntN(8) == 0 {
				step, possible = fmt.Sprintf("update: mistake/next, labels: {step: s%d}", n), true
			}
			if possible {
				played = append(played, step)
				l.Do(step)
			}
		}
	}
	require.Greater(t, failed, stepsPerRun/10, "too few steps break the invariant")
	assert.Greater(t, passed, stepsPerRun/10, "too few steps keep the invariant")
}

// systems are the built-in ones with no invariant but compare, so that a run goes on after a mistake.
func (c Comparison) systems(r *rand.Rand, compare func(sim.World) error) []sim.System {
	all := enginetest.Systems()
	for i := range all {
		all[i].Invariants = nil
	}
	return append(all, sim.System{
		Name: "comparison", Kinds: []sim.Kind{{Name: "mistake"}},
		Invariants: []sim.Invariant{{Name: "same-answer", When: sim.AfterStep, Check: compare}},
		Agent: func(p seam.Process, w sim.World) {
			p.Client().Watch("mistake", func(e seam.Event) {
				if p.Node() == "a" && e.Old != nil {
					c.Mistake(p, sim.Gen{World: w, Rand: r})
				}
			})
		},
	})
}

var (
	choices   = regexp.MustCompile(`<.*?>`)
	onObject  = regexp.MustCompile(`^(create|update|delete): ([\w/]+)`)
	onMachine = regexp.MustCompile(`(?:node: |agent/|(?:reboot|tamper): node/)(\w+)`)
)

// Draw makes a step from one of the templates. It is possible if what it needs exists, and what it creates does not.
func Draw(g sim.Gen, templates []string) (step string, possible bool) {
	step = choices.ReplaceAllStringFunc(sim.Pick(g, templates...), func(list string) string {
		return sim.Pick(g, strings.Split(strings.Trim(list, "<>"), "|")...)
	})
	if m := onMachine.FindStringSubmatch(step); m != nil && g.World.Get(seam.KindNode, m[1]) == nil {
		return step, false
	}
	m := onObject.FindStringSubmatch(step)
	return step, m == nil || (g.World.Get(ref.Parse(m[2]).Kind, ref.Parse(m[2]).Name) == nil) == (m[1] == "create")
}
