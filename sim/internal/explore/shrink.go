package explore

import (
	"context"
	"crypto/sha256"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// shrinkBudget bounds the steps that shrinking one failure may run. It is a count
// and not a time, so that the result is the same on every machine.
const shrinkBudget = 40000

// livelockCost is what a run is charged that uses up the engine's own budget.
const livelockCost = shrinkBudget / 12

// overtime is how long shrinking may go on once the time for a search is up.
const overtime = 30 * time.Second

// edit yields stories that are simpler than the one that it is given.
type edit func(story) iter.Seq[story]

type shrinker struct {
	*search
	best      *outcome
	signature string
	tried     map[[sha256.Size]byte]bool
	budget    int
	err       error
}

// shrink returns the simplest run that it can find which fails as o did.
func (s *search) shrink(ctx context.Context, o *outcome) (*outcome, error) {
	k := &shrinker{search: s, best: o, signature: signature(o.failure), tried: map[[sha256.Size]byte]bool{}, budget: shrinkBudget}
	defer func() { s.Shrinking = 0 }()
	// Any step can be made impossible by taking others away, so the story of an
	// error is told in full.
	if o.failure.Symptom == result.SymptomError {
		return o, nil
	}
	for before := (*outcome)(nil); before != k.best; {
		before = k.best
		k.apply(ctx, firstComeFirstServed)
		k.dropSteps(ctx)
		for _, e := range []edit{joinPauses, dropObjects, ungroup, dropOptions, dropSettings, lowerNumbers, plainerVerbs, hoistNodes, foldUpdates} {
			k.apply(ctx, e)
		}
		if before == k.best {
			k.apply(ctx, dropPairs, mergeObjects, reseed)
		}
	}
	k.apply(ctx, tidyNames)
	return k.best, k.err
}

func (k *shrinker) spent(ctx context.Context) bool {
	return k.budget <= 0 || k.err != nil || ctx.Err() != nil || k.For > 0 && time.Since(k.began) > k.For+overtime
}

// try keeps a story if it fails in the same way.
func (k *shrinker) try(ctx context.Context, st story) bool {
	if k.spent(ctx) {
		return false
	}
	// Even a story that never runs takes time to write and to read.
	k.budget -= len(st.steps)/16 + 1
	key := sha256.Sum256([]byte(st.document().String()))
	if k.tried[key] {
		return false
	}
	k.tried[key] = true
	o := k.bench.play(ctx, st, k.bench.options())
	k.budget, k.err = k.budget-o.steps, o.err
	if o.failure != nil && o.failure.Symptom == result.SymptomLivelock {
		k.budget -= livelockCost
	}
	k.Shrinking = max(len(k.best.story.steps), 1)
	k.progress()
	// A story in which two machines come to share an address fails for that reason.
	if o.failure == nil || signature(o.failure) != k.signature || o.clashed && !k.best.clashed {
		return false
	}
	k.best = o
	return true
}

// apply goes through the stories of each edit. After a success it goes on from
// the same place among the new story's, since those before it have just failed.
func (k *shrinker) apply(ctx context.Context, edits ...edit) {
	for _, e := range edits {
		for skip, again := 0, true; again; {
			again = false
			i := 0
			for st := range e(k.best.story) {
				if k.spent(ctx) {
					return
				}
				if i++; i > skip && k.try(ctx, st) {
					skip, again = i-1, true
					break
				}
			}
		}
	}
}

// dropSteps is delta debugging: it takes out ever shorter stretches, from the end,
// since later steps depend on earlier ones.
func (k *shrinker) dropSteps(ctx context.Context) {
	for size := max(len(k.best.story.steps)/2, 1); size > 0; size /= 2 {
		for end := len(k.best.story.steps); end > 0 && !k.spent(ctx); end = min(end-size, len(k.best.story.steps)) {
			k.try(ctx, k.best.story.splice(max(end-size, 0), end))
		}
	}
}

// dropPairs takes out two steps that only go together, such as a delete and the
// create that undoes it.
func dropPairs(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for j, second := range slices.Backward(st.steps) {
			for i, first := range slices.Backward(st.steps[:j]) {
				related := j == i+1 || subjectOf(first) == subjectOf(second)
				if related && !yield(st.with(st.steps[:i], st.steps[i+1:j], st.steps[j+1:])) {
					return
				}
			}
		}
	}
}

// joinPauses has a process run on to its next pause, where it stopped on the way.
func joinPauses(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for j, second := range st.steps {
			next := j + 1
			if verbOf(second) != "pause" || next == len(st.steps) || verbOf(st.steps[next]) != "resume" {
				continue
			}
			for i, first := range slices.Backward(st.steps[:j]) {
				if verbOf(first) != "pause" || subjectOf(first) != subjectOf(second) {
					continue
				}
				joined := first.With("nth", yamldoc.Text(strconv.Itoa(nthOf(first)+nthOf(second))))
				if !yield(st.splice(j, next+1).splice(i, i+1, joined)) {
					return
				}
				break
			}
		}
	}
}

func nthOf(fault *yamldoc.Value) int {
	if nth := fault.Get("nth"); nth != nil {
		n, _ := strconv.Atoi(nth.Text)
		return n
	}
	return 1
}

// ungroup takes the steps of a together in turn, or leaves one of them out.
func ungroup(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for i, step := range st.steps {
			if verbOf(step) != "together" {
				continue
			}
			inner := step.Entries[0].Value.Items
			if !yield(st.splice(i, i+1, inner...)) {
				return
			}
			for j := range inner {
				if !yield(st.splice(i, i+1, step.With("together", yamldoc.NewList(slices.Concat(inner[:j], inner[j+1:])...)))) {
					return
				}
			}
		}
	}
}

func firstComeFirstServed(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		if st.seed != 0 {
			st.seed = 0
			yield(st)
		}
	}
}

// reseed looks for a small seed, under which other steps may be spared.
func reseed(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		const smallSeeds = 10
		for seed := range min(st.seed, smallSeeds) {
			if st.seed = seed; !yield(st) {
				return
			}
		}
	}
}
