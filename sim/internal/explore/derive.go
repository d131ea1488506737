package explore

import (
	"slices"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// The chance in percent that a run is made from an earlier one. With real agents there are too
// few runs to spend many on steps that have been seen.
const derivedChance, realDerivedChance = 40, 20

// leastNewSteps is how many a derived run adds to those of its parent.
const leastNewSteps = 10

// takeDerivedSteps takes a stem of the parent's steps, and generates the rest.
func (g *generator) takeDerivedSteps(r recipe) {
	switch r.how {
	case resume:
		g.takeStem(r.parent, len(r.parent.steps), false)
		return
	case mutate:
		cut := r.parent.cutBefore(r.at)
		g.takeStem(r.parent, cut, true)
		g.borrowed = r.parent.changesFrom(cut)
		g.turn(100)
	default:
		g.takeStem(r.parent, r.parent.cutAfter(r.at), true)
		g.borrowed = r.borrowed
	}
	if g.isReal() {
		g.takeRealTurns()
	} else {
		g.takeTurns(max(g.between(minSteps, maxSteps), len(g.draft.steps)+leastNewSteps))
	}
}

// takeStem takes the parent's first steps. If it is brief, it leaves out all probes but the last,
// which the parent has passed. A step that has become impossible derails the run.
func (g *generator) takeStem(parent *entry, length int, brief bool) {
	const probe = "probe: cluster"
	lastProbe := 0
	for i, text := range parent.steps[:length] {
		if text == probe && brief {
			lastProbe = i
		}
	}
	changes := parent.Changes
	for i, text := range parent.steps[:length] {
		if slices.Contains(parent.Cuts, i) {
			g.markCut()
		}
		for ; len(changes) > 0 && changes[0].After <= i; changes = changes[1:] {
			g.story.Changes = append(g.story.Changes, change{len(g.draft.steps), changes[0].Move, changes[0].Seed})
		}
		if text != probe || i >= lastProbe {
			g.take(g.parse(text)...)
		}
	}
	g.markCut()
	failure := g.run.Result().Failure
	g.derailed = g.invalid == nil && failure != nil && failure.Symptom == result.SymptomError
}

// markCut notes that no move is half made, so that another run may take the steps so far and go on in its own way.
func (g *generator) markCut() {
	if g.lingering == 0 {
		include(&g.story.Cuts, len(g.draft.steps))
	}
}

// asEntry returns the run in the form in which a corpus keeps it.
func (g *generator) asEntry() *entry {
	return &entry{start: g.draft.with(), steps: g.texts, story: g.story}
}
