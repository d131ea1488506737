package explore

import (
	"context"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// variation keeps a story's steps and their order, and adds to the gaps between them.
type variation struct {
	sim.Gen
	story story
	// gaps[i] comes before step i, and the last one after all steps.
	gaps [][]*yamldoc.Value
}

// vary plays each scenario once as it is, and from then on with another seed and
// with late events. It stays with one for some runs, since the next may need
// another cluster.
func (s *search) vary(ctx context.Context, b *bench, number int) *outcome {
	const stay = 8
	if number <= len(s.Scenarios) {
		return b.play(ctx, storyOf(s.Scenarios[number-1]).withNth(1), b.options())
	}
	sc := s.Scenarios[(number-len(s.Scenarios)-1)/stay%len(s.Scenarios)]
	g := sim.Gen{Rand: s.random(number)}
	st := storyOf(sc).withNth(1 + g.Rand.IntN(1+g.Rand.IntN(16)))
	st.seed = 1 + g.Rand.Uint64N(9999)
	v := variation{Gen: g, story: st, gaps: make([][]*yamldoc.Value, len(st.steps)+1)}
	for range g.Rand.IntN(4) {
		v.delay(kindsIn(sc))
	}
	for range g.Rand.IntN(4) {
		gap := g.Rand.IntN(len(v.gaps))
		v.add(gap, st.probesBefore(gap)...)
	}
	st.steps = slices.Clone(v.gaps[0])
	for i, step := range v.story.steps {
		st.steps = append(append(st.steps, step), v.gaps[i+1]...)
	}
	return b.playVaried(ctx, st)
}

// playVaried takes a step that has become impossible, such as an update of an
// object that a late process has yet to write, as the end of that variation.
func (b *bench) playVaried(ctx context.Context, st story) *outcome {
	o := b.play(ctx, st, b.options())
	o.derailed = o.failure != nil && o.failure.Symptom == result.SymptomError
	return o
}

// withNth gives `nth: each` a value.
func (st story) withNth(nth int) story {
	return st.rewrite(func(key, text string) string {
		if key == "nth" && text == "each" {
			return strconv.Itoa(nth)
		}
		return text
	})
}

// probesBefore returns a probe to put before step i, unless the story has meddled
// by then: it may have broken something on purpose, which it mends later.
func (st story) probesBefore(i int) []*yamldoc.Value {
	for _, step := range flat(st.steps[:i]) {
		if slices.Contains([]string{"tamper", "inject", "exec"}, verbOf(step)) {
			return nil
		}
	}
	return []*yamldoc.Value{newStep("probe", "cluster")}
}

// kindsIn returns the kinds that may have events in the scenario.
func kindsIn(sc *scenario.Scenario) []string {
	kinds := []string{seam.KindNode, seam.KindPod}
	for _, step := range flat(storyOf(sc).steps) {
		if kind := classOf(subjectOf(step)); sc.Language.Kinds[kind] != nil {
			include(&kinds, kind)
		}
	}
	// Derived kinds are many, and most stories make few of them.
	kinds = slices.Repeat(kinds, 3)
	for _, name := range sc.Language.KindNames() {
		if sc.Language.Kinds[name].Derived {
			kinds = append(kinds, name)
		}
	}
	return kinds
}

func (v *variation) add(gap int, steps ...*yamldoc.Value) {
	v.gaps[gap] = append(v.gaps[gap], steps...)
}

// delay holds a process's events over a stretch of the story.
func (v *variation) delay(kinds []string) {
	processes := []string{ref.Operator.Kind}
	for _, ref := range v.story.objects() {
		if classOf(ref) == seam.KindNode {
			processes = append(processes, "agent/"+nameOf(ref))
		}
	}
	process := sim.Pick(v.Gen, processes...)
	hold, release := newStep("hold", process), newStep("release", process)
	if v.Rand.IntN(4) > 0 {
		kind := words(sim.Pick(v.Gen, kinds...))
		hold, release = hold.With("kinds", kind), release.With("kinds", kind)
	}
	if as := sim.Pick(v.Gen, "", "", "coalesced", "relist"); as != "" {
		release = release.With("as", yamldoc.Text(as))
	}
	last := len(v.gaps) - 1
	from := v.Rand.IntN(max(last, 1))
	to := min(from+1+v.Rand.IntN(1+v.Rand.IntN(last+1)), last)
	v.add(from, hold)
	if v.Rand.IntN(4) == 0 {
		v.add(from+v.Rand.IntN(to-from+1), release.With("count", yamldoc.Text(strconv.Itoa(1+v.Rand.IntN(2)))))
	}
	v.add(to, release)
}
