package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const (
	// retries is how often a draft is played before it counts as passing, once its failure is known not to come every time.
	retries = 3
	// replays is how many fresh clusters confirm a failure. They double if none fails.
	replays = 3
	// realShrinkPlays bounds the runs that shrinking one failure may take.
	realShrinkPlays = 45
	// realShrinkGrace is shrinkGrace for real agents.
	realShrinkGrace = 3 * time.Minute
	// DefaultPatience is how long a failure is given to heal.
	DefaultPatience = 30 * time.Second
)

// lookInto shrinks a failed run of real agents. If that leaves a cause of its own, it is
// confirmed and written. open follows the defects of the simplest draft so far.
func (r *realSearch) lookInto(ctx context.Context, o *outcome, open *result.Defects) {
	f, err := r.inquire(ctx, o, open)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.end(fmt.Errorf("shrink run %d: %w", o.number, err))
	}
	if f != nil {
		r.Findings = append(r.Findings, f)
		if r.Found != nil {
			r.Found(f)
		}
	}
	// A run that shrank to a part of its defects may have a second cause in the rest.
	own := *o
	own.lookedInto = len(*open) == len(o.defects) || o.inquiries > 0
	own.inquiries++
	r.closeCase(ctx, open, &own)
	if f != nil {
		f.Hits = max(f.Hits, 1)
	}
}

// inquire returns nil if the failure has turned out to be of a cause that is known by now.
func (r *realSearch) inquire(ctx context.Context, o *outcome, open *result.Defects) (*Finding, error) {
	f := &Finding{Run: o.number, After: o.ended.Sub(r.began), Unshrunk: len(o.draft.steps)}
	best := o
	for _, tries := range []int{1, retries} {
		var err error
		if best, err = r.shrinkInRealTime(ctx, best, tries, open); err != nil || r.joinsKnownCause(best) {
			return nil, err
		}
		f.describe(best, o.move)
		if err := r.confirmInRealTime(ctx, f, best); err != nil {
			return nil, err
		}
		// A failure that does not always come has made the shrinker keep steps that it could spare.
		if f.Repeats == f.Replays || f.Repeats == 0 || ctx.Err() != nil {
			break
		}
	}
	if r.joinsKnownCause(best) {
		return nil, nil
	}
	return f, r.write(f, best.draft)
}

func (r *realSearch) shrinkInRealTime(ctx context.Context, o *outcome, tries int, open *result.Defects) (*outcome, error) {
	if o.failure.Symptom == result.SymptomError {
		return o, nil
	}
	k := r.newShrinker(o, realShrinkPlays, realShrinkGrace)
	k.cost = func(o *outcome) int { return min(o.steps, 1) }
	k.play = func(ctx context.Context, d draft) (o *outcome) {
		for try := 0; try < tries && (try == 0 || o.failure == nil && o.err == nil); try++ {
			o = r.pool.play(ctx, r.search, d)
		}
		return o
	}
	// A simpler draft may lose defects, as long as no known cause explains those that are left.
	k.alike = func(simpler *outcome) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		defer r.progress()
		if _, explained := r.explain(simpler.defects); explained || simpler.abandoned || !simpler.defects.Within(k.best.defects) {
			return false
		}
		*open = simpler.defects
		return true
	}
	k.dropSteps(ctx)
	k.apply(ctx, dropObjects, ungroup, dropPairs)
	k.dropStretches(ctx, 1)
	k.apply(ctx, dropOptions, plainerVerbs, hoistNodes, foldUpdates, dropAllowances)
	return k.best, k.err
}

// dropAllowances takes out what the generator allowed in case a fault needed it.
func dropAllowances(d draft, propose proposer) {
	if allow := d.header.Get("allow"); allow != nil && len(allow.Items) == 1 && allow.Items[0].Text == scenario.ExitOnError {
		d.header = d.header.Without("allow")
		propose(d)
	}
}

// joinsKnownCause reports whether a shrunk failure is of a cause that has been found or
// written down. Its defects then become another form of that cause.
func (r *realSearch) joinsKnownCause(o *outcome) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, explained := r.explain(o.defects); explained {
		return true
	}
	for _, f := range slices.Concat(r.Findings, r.Recognised) {
		if f.hasAsForm(o) {
			if f.forms = append(f.forms, o.defects); o.failure.Symptom != f.Symptom {
				include(&f.Also, o.failure.Symptom)
			}
			return true
		}
	}
	return false
}

// hasAsForm reports whether a shrunk failure leaves the same wrong state as the finding, and only
// harms in another way; or takes the same types of step, to more or less of that state.
func (f *Finding) hasAsForm(o *outcome) bool {
	state, types := o.defects.InState(), keyTypes(o.draft)
	sameSteps := len(types) == len(f.keyTypes) && covers(types, f.keyTypes)
	return len(state) > 0 && slices.ContainsFunc(f.forms, func(form result.Defects) bool {
		known := form.InState()
		return slices.Equal(known, state) || sameSteps && len(known) > 0 && (known.Within(state) || state.Within(known))
	})
}

// confirmInRealTime plays the finding's file on fresh clusters, and on one more to see if it heals.
func (r *realSearch) confirmInRealTime(ctx context.Context, f *Finding, o *outcome) error {
	f.Repeats, f.Replays, f.Replay, f.HealsAfter, f.Lasts = 0, 0, nil, 0, 0
	sc, invalid := r.Registry.Parse(o.draft.document())
	if invalid != nil {
		return nil
	}
	var mu sync.Mutex
	var playing sync.WaitGroup
	var err error
	replay := func() {
		on := r.pool.take(true)
		run := &report.Run{Scenario: sc, Result: on.Replay(ctx, sc, nil)}
		r.pool.put(on)
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		if f.Replays++; run.Failure != nil && run.Failure.Symptom == f.Symptom {
			f.Repeats, f.Replay = f.Repeats+1, run
		}
		f.Replay = cmp.Or(f.Replay, run)
	}
	playing.Go(func() { err = r.timeHealing(ctx, f, sc) })
	for round := 0; round < 2 && f.Repeats == 0; round++ {
		var round sync.WaitGroup
		for range replays {
			round.Go(replay)
		}
		round.Wait()
	}
	playing.Wait()
	f.Confirmed = f.Repeats > 0
	return err
}

// timeHealing leaves out the failures for which no wait makes up, such as an exit.
func (r *realSearch) timeHealing(ctx context.Context, f *Finding, sc *scenario.Scenario) error {
	if !slices.Contains([]string{scenario.Reachable, scenario.Undisturbed, scenario.ServiceBackend, scenario.NoLeaks}, f.Symptom) {
		return nil
	}
	on := r.pool.take(true)
	defer r.pool.put(on)
	for range retries {
		run, err := on.Start(ctx, sc, nil, nil)
		if err != nil {
			return err
		}
		for _, step := range sc.Steps {
			run.Step(step)
		}
		// A path that a step's fault broke comes back when converging ends the fault, which shows no slowness.
		brokenByFault := run.Result().Failure != nil && f.Symptom == scenario.Undisturbed
		failed := !run.Converge()
		if failed {
			switch waited, healed := run.AwaitHealing(cmp.Or(r.Patience, DefaultPatience)); {
			case !healed:
				f.Lasts = waited
			case !brokenByFault:
				f.HealsAfter = waited
			}
		}
		if run.Close(); failed || ctx.Err() != nil {
			break
		}
	}
	return nil
}
