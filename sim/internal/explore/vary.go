package explore

import (
	"context"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// variation keeps a draft's steps and their order, and adds to the gaps between them.
type variation struct {
	sim.Gen
	draft draft
	// gaps[i] comes before step i, and the last one after all steps.
	gaps [][]*yamldoc.Value
}

// vary plays each scenario once as it is, and from then on with another seed and
// with late events. It stays with one for some runs, since the next may need
// another cluster.
func (s *search) vary(ctx context.Context, p player.Player, number int) (o *outcome) {
	const stay = 8
	i := number - 1
	if i < len(s.given) {
		o = s.play(ctx, p, draftOf(s.Scenarios[i]).withNth(1), s.Bugs, nil)
	} else {
		i = (i - len(s.given)) / stay % len(s.given)
		o = s.playVaried(ctx, p, s.variationOf(s.Scenarios[i], number))
	}
	o.given = s.given[i]
	return o
}

func (s *search) variationOf(sc *scenario.Scenario, number int) draft {
	g := sim.Gen{Rand: s.random(number)}
	d := draftOf(sc).withNth(1 + g.Rand.IntN(1+g.Rand.IntN(16)))
	d.seed = 1 + g.Rand.Uint64N(9999)
	v := variation{Gen: g, draft: d, gaps: make([][]*yamldoc.Value, len(d.steps)+1)}
	for range g.Rand.IntN(4) {
		v.delay(sc)
	}
	for range g.Rand.IntN(4) {
		gap := g.Rand.IntN(len(v.gaps))
		v.add(gap, d.probesBefore(gap)...)
	}
	d.steps = slices.Clone(v.gaps[0])
	for i, step := range v.draft.steps {
		d.steps = append(append(d.steps, step), v.gaps[i+1]...)
	}
	return d
}

// playVaried takes a step that has become impossible, such as an update of an
// object that a late process has yet to write, as the end of that variation.
func (s *search) playVaried(ctx context.Context, p player.Player, d draft) *outcome {
	o := s.play(ctx, p, d, s.Bugs, nil)
	o.derailed = o.failure != nil && o.failure.Symptom == result.SymptomError
	return o
}

// withNth gives `nth: each` a value.
func (d draft) withNth(nth int) draft {
	return d.rewrite(func(key, text string) string {
		if key == "nth" && text == "each" {
			return strconv.Itoa(nth)
		}
		return text
	})
}

// probesBefore returns a probe to put before step i, unless an earlier step changed the
// kernel itself: it may have broken something on purpose, which it mends later.
func (d draft) probesBefore(i int) []*yamldoc.Value {
	for _, step := range flat(d.steps[:i]) {
		if slices.Contains([]string{"tamper", "inject", "exec"}, verbOf(step)) {
			return nil
		}
	}
	return []*yamldoc.Value{newStep("probe", ref.Ref{Kind: "cluster"})}
}

// kindsIn returns the kinds that may have events in the scenario.
func kindsIn(sc *scenario.Scenario) []string {
	kinds := []string{seam.KindNode, seam.KindPod}
	for _, step := range flat(draftOf(sc).steps) {
		if kind := subjectOf(step).Kind; sc.Language.Kinds[kind] != nil {
			include(&kinds, kind)
		}
	}
	// Derived kinds are many, and most drafts make few of them.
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

// delay holds a process's events over a stretch of the draft.
func (v *variation) delay(sc *scenario.Scenario) {
	kinds, processes, isReal := kindsIn(sc), sc.ProcessesOnce(), len(sc.Agents) > 0
	for _, object := range v.draft.objects() {
		if object.Kind == ref.KindNode {
			processes = append(processes, sc.ProcessesOn(object.Name)...)
		}
	}
	if processes == nil {
		return
	}
	process := sim.Pick(v.Gen, processes...)
	hold, release := newStep("hold", process), newStep("release", process)
	if v.Rand.IntN(4) > 0 {
		kind := words(sim.Pick(v.Gen, kinds...))
		hold, release = hold.With("kinds", kind), release.With("kinds", kind)
	}
	if as := sim.Pick(v.Gen, "", "", "coalesced", "relist"); as != "" {
		if release = release.With("as", yamldoc.Text(as)); as == "relist" && !isReal {
			release = release.With("deletes", yamldoc.Text(sim.Pick(v.Gen, "first", "last")))
		}
	}
	last := len(v.gaps) - 1
	from := v.Rand.IntN(max(last, 1))
	to := min(from+1+v.Rand.IntN(1+v.Rand.IntN(last+1)), last)
	v.add(from, hold)
	if v.Rand.IntN(4) == 0 && (!isReal || release.Get("as") == nil) {
		v.add(from+v.Rand.IntN(to-from+1), release.With("count", yamldoc.Text(strconv.Itoa(1+v.Rand.IntN(2)))))
	}
	v.add(to, release)
}
