package explore

import (
	"context"
	"crypto/sha256"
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

// shrinkGrace is how long shrinking may go on once the time for a search is up.
const shrinkGrace = 30 * time.Second

// edit proposes drafts that are simpler than the one that it is given.
type edit func(draft, proposer)

// proposer takes a draft. Once it has returned false it ignores the rest, so an edit
// that has many to make should stop there.
type proposer func(draft) bool

type shrinker struct {
	*search
	best *outcome
	// play runs a draft, cost says what that takes of the budget, and alike whether a failed
	// run may take the place of the best.
	play   func(context.Context, draft) *outcome
	cost   func(*outcome) int
	alike  func(*outcome) bool
	tried  map[[sha256.Size]byte]bool
	budget int
	// hurried ends it shrinkGrace after the time for the search is up, whatever is left of the budget.
	hurried bool
	err     error
}

func (s *search) newShrinker(o *outcome, budget int) *shrinker {
	return &shrinker{search: s, best: o, tried: map[[sha256.Size]byte]bool{}, budget: budget}
}

// shrink returns the simplest run that it can find which fails as o did.
func (s *search) shrink(ctx context.Context, o *outcome) (*outcome, error) {
	k, signature := s.newShrinker(o, shrinkBudget), signatureOf(o.failure)
	k.hurried = true
	k.alike = func(simpler *outcome) bool { return signatureOf(simpler.failure) == signature }
	k.play = func(ctx context.Context, d draft) *outcome {
		defer s.progress()
		s.Shrinking = max(len(k.best.draft.steps), 1)
		return s.play(ctx, s.player, d, s.Bugs, nil)
	}
	k.cost = func(o *outcome) int {
		// Even a draft that never runs takes time to write and to read.
		cost := len(o.draft.steps)/16 + 1 + o.steps
		if o.failure != nil && o.failure.Symptom == result.SymptomLivelock {
			cost += livelockCost
		}
		return cost
	}
	defer func() { s.Shrinking = 0 }()
	// Any step can be made impossible by taking others away, so the steps that led
	// to an error are all kept.
	if o.failure.Symptom == result.SymptomError {
		return o, nil
	}
	for before := (*outcome)(nil); before != k.best; {
		before = k.best
		k.apply(ctx, seedsBelow(1))
		k.dropSteps(ctx)
		for _, e := range []edit{joinPauses, dropObjects, ungroup, dropOptions, dropSettings, lowerNumbers, plainerVerbs, hoistNodes, foldUpdates} {
			k.apply(ctx, e)
		}
		if before == k.best {
			k.apply(ctx, dropPairs, mergeObjects, seedsBelow(10))
		}
	}
	k.apply(ctx, tidyNames)
	return k.best, k.err
}

func (k *shrinker) spent(ctx context.Context) bool {
	return k.budget <= 0 || k.err != nil || ctx.Err() != nil || k.hurried && k.overdue(shrinkGrace)
}

// overdue reports whether the time for the search has been up for longer than grace.
func (s *search) overdue(grace time.Duration) bool {
	return s.For > 0 && time.Since(s.began) > s.For+grace
}

// try keeps a draft if it fails in the same way.
func (k *shrinker) try(ctx context.Context, d draft) bool {
	if k.spent(ctx) || !k.keepsStepsWhole(d) {
		return false
	}
	key := sha256.Sum256([]byte(d.document().String()))
	if k.tried[key] {
		k.budget -= k.cost(&outcome{draft: d})
		return false
	}
	k.tried[key] = true
	o := k.play(ctx, d)
	k.budget, k.err = k.budget-k.cost(o), o.err
	// A draft in which two machines come to share an address fails for that reason.
	if o.failure == nil || o.unservable && !k.best.unservable || !k.alike(o) {
		return false
	}
	k.best = o
	return true
}

// keepsStepsWhole reports whether each step with a system's verb is one that the best draft
// has too. Only the system knows what a part of such a step would do: a command less its
// first word runs an argument, as root. So the step goes or stays, or moves to another object.
func (k *shrinker) keepsStepsWhole(d draft) bool {
	known := map[string]bool{}
	for _, text := range k.systemSteps(k.best.draft) {
		known[text] = true
	}
	return !slices.ContainsFunc(k.systemSteps(d), func(text string) bool { return !known[text] })
}

// systemSteps returns the steps with a system's verb, less each subject that is an object.
func (k *shrinker) systemSteps(d draft) (texts []string) {
	for _, step := range flat(d.steps) {
		verb, ok := k.Registry.All.Verbs[verbOf(step)]
		if !ok {
			continue
		}
		if len(verb.Subjects) > 0 {
			step = step.With(verb.Name, nil)
		}
		texts = append(texts, step.String())
	}
	return texts
}

// apply tries what each edit proposes. After a success it runs the edit on the new
// draft, and skips as many proposals as had failed before that success.
func (k *shrinker) apply(ctx context.Context, edits ...edit) {
	for _, e := range edits {
		for failed, kept := 0, true; kept && !k.spent(ctx); {
			kept = false
			seen := 0
			e(k.best.draft, func(d draft) bool {
				if seen++; !kept && seen > failed {
					if kept = k.try(ctx, d); !kept {
						failed++
					}
				}
				return !kept && !k.spent(ctx)
			})
		}
	}
}

// dropSteps is delta debugging: it takes out ever shorter stretches, from the end,
// since later steps depend on earlier ones.
func (k *shrinker) dropSteps(ctx context.Context) {
	for size := max(len(k.best.draft.steps)/2, 1); size > 0; size /= 2 {
		k.dropStretches(ctx, size)
	}
}

func (k *shrinker) dropStretches(ctx context.Context, size int) {
	for end := len(k.best.draft.steps); end > 0 && !k.spent(ctx); end = min(end-size, len(k.best.draft.steps)) {
		k.try(ctx, k.best.draft.splice(max(end-size, 0), end))
	}
}

// dropPairs takes out two steps that only go together, such as a delete and the
// create that undoes it.
func dropPairs(d draft, propose proposer) {
	for j, second := range slices.Backward(d.steps) {
		for i, first := range slices.Backward(d.steps[:j]) {
			related := j == i+1 || subjectOf(first) == subjectOf(second)
			if related && !propose(d.with(d.steps[:i], d.steps[i+1:j], d.steps[j+1:])) {
				return
			}
		}
	}
}

// joinPauses turns two pauses of a process into one, which fires where the second did.
func joinPauses(d draft, propose proposer) {
	for j, second := range d.steps {
		if verbOf(second) != "pause" || j+1 == len(d.steps) || verbOf(d.steps[j+1]) != "resume" {
			continue
		}
		if i := d.lastBefore(j, func(s *yamldoc.Value) bool { return verbOf(s) == "pause" && subjectOf(s) == subjectOf(second) }); i >= 0 {
			joined := d.steps[i].With("nth", yamldoc.Text(strconv.Itoa(nthOf(d.steps[i])+nthOf(second))))
			propose(d.splice(j, j+2).splice(i, i+1, joined))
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
func ungroup(d draft, propose proposer) {
	for i, step := range d.steps {
		if verbOf(step) != "together" {
			continue
		}
		inner := step.Entries[0].Value.Items
		propose(d.splice(i, i+1, inner...))
		for j := range inner {
			propose(d.splice(i, i+1, step.With("together", yamldoc.NewList(slices.Concat(inner[:j], inner[j+1:])...))))
		}
	}
}

// seedsBelow proposes each smaller seed that is below limit. With seed 0 processes run
// in the order in which they became ready, and under another, steps may be spared.
func seedsBelow(limit uint64) edit {
	return func(d draft, propose proposer) {
		for seed := range min(d.seed, limit) {
			d.seed = seed
			propose(d)
		}
	}
}
