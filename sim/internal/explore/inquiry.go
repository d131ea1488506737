package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

const (
	// retries is how often a draft is played before it counts as passing, once its failure is known not to come every time.
	retries = 3
	// replays is how many fresh clusters confirm a failure. They double if none fails.
	replays = 3
	// realShrinkPlays bounds the runs that shrinking one failure may take.
	realShrinkPlays = 36
	// inquiryGrace is how long failed runs are still taken up once the time for a search is up.
	inquiryGrace = 3 * time.Minute
	// DefaultPatience is how long a failure is given to heal.
	DefaultPatience = 30 * time.Second
)

// lookInto shrinks a failed run of real agents. If that leaves a cause of its own, it is
// confirmed and written. open follows the defects of the simplest draft so far.
func (r *realSearch) lookInto(ctx context.Context, o *outcome, open *result.Defects) {
	f, shrunk, err := r.inquire(ctx, o, open)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.end(fmt.Errorf("shrink run %d: %w", o.number, err))
	}
	// Another inquiry may have ended meanwhile, with the same cause or with the last that is wanted.
	if !r.joinsKnownCause(shrunk) && !r.enough() {
		r.keep(f, shrunk)
	}
	r.recount()
	r.closeCase(ctx, open, o)
}

// keep adds a finding to the report. It needs the mutex.
func (r *realSearch) keep(f *Finding, shrunk *outcome) {
	if err := r.write(f, shrunk.draft); err != nil {
		r.end(err)
	}
	if f.Replay != nil {
		f.Replay.Scenario.File = cmp.Or(f.File, f.Replay.Scenario.File)
	}
	r.Findings = append(r.Findings, f)
	if r.recount(); r.Found != nil {
		r.Found(f)
	}
	if r.enough() {
		r.end(errEnough)
	}
}

// inquire returns the simplest run that it has come to, even with an error or after an
// interrupt. The finding is that run's, unless its cause is known by now.
func (r *realSearch) inquire(ctx context.Context, o *outcome, open *result.Defects) (f *Finding, best *outcome, _ error) {
	best = o
	for _, tries := range []int{1, retries} {
		shrunk, err := r.shrinkInRealTime(ctx, best, tries, open)
		r.mu.Lock()
		known := r.joinsKnownCause(shrunk)
		r.mu.Unlock()
		if known {
			return nil, shrunk, err
		}
		next := &Finding{Run: o.number, After: o.ended.Sub(r.began), Unshrunk: len(o.draft.steps)}
		if next.describe(shrunk, o.move); err == nil {
			err = r.confirmInRealTime(ctx, next, shrunk)
		}
		// A longer story that repeats is worth more than a shorter one that does not.
		if f == nil || next.Confirmed {
			f, best = next, shrunk
		}
		// A failure that does not always come has made the shrinker keep steps that it could spare.
		if err != nil || f.Repeats == f.Replays || f.Repeats == 0 || ctx.Err() != nil {
			return f, best, err
		}
	}
	return f, best, nil
}

func (r *realSearch) shrinkInRealTime(ctx context.Context, o *outcome, tries int, open *result.Defects) (*outcome, error) {
	if o.failure.Symptom == result.SymptomError {
		return o, nil
	}
	k := r.newShrinker(o, realShrinkPlays)
	k.cost = func(o *outcome) int { return min(o.steps, 1) }
	k.play = func(ctx context.Context, d draft) (o *outcome) {
		for try := 0; try < tries && (try == 0 || o.failure == nil && o.err == nil); try++ {
			o = r.pool.play(ctx, r.search, d)
		}
		if o.abandoned {
			return &outcome{}
		}
		return o
	}
	// A simpler draft may lose defects, as long as no known cause explains those that are left.
	k.alike = func(simpler *outcome) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		defer r.progress()
		if _, explained := r.explain(simpler.defects); explained || !simpler.defects.Within(k.best.defects) {
			return false
		}
		*open = simpler.defects
		return true
	}
	// With fewer agents and nodes, every later run is cheaper.
	k.apply(ctx, dropAgents)
	k.dropSteps(ctx)
	k.apply(ctx, dropObjects, ungroup, dropUndone, dropOptions, plainerVerbs, hoistNodes, foldUpdates)
	k.dropStretches(ctx, 1)
	best := *k.best
	best.draft = withoutNeedlessAllowance(best.draft)
	return &best, k.err
}

// dropAgents takes out an agent, with the steps about its processes and about Services.
func dropAgents(d draft, propose proposer) {
	entries := d.settings.Get("agents").Items
	for i := len(entries) - 1; len(entries) > 1 && i >= 0; i-- {
		less, name := d, d.agents[i].Name
		less.agents = slices.Concat(d.agents[:i], d.agents[i+1:])
		less.settings = d.settings.With("agents", yamldoc.NewList(slices.Concat(entries[:i], entries[i+1:])...))
		// It may be the one that serves Services, and without it they would fail for that reason.
		services := map[ref.Ref]bool{}
		for _, object := range d.objects() {
			services[object] = object.Kind == ref.KindService
		}
		less.steps = slices.DeleteFunc(d.without(d.steps, services), func(step *yamldoc.Value) bool { return subjectOf(step).Kind == name })
		propose(less)
	}
}

// dropUndone is dropPairs for only those pairs that are about one object or process.
func dropUndone(d draft, propose proposer) {
	for j, second := range slices.Backward(d.steps) {
		if i := d.lastBefore(j, func(first *yamldoc.Value) bool { return subjectOf(first) == subjectOf(second) }); i >= 0 {
			propose(d.with(d.steps[:i], d.steps[i+1:j], d.steps[j+1:]))
		}
	}
}

// withoutNeedlessAllowance takes out exit-on-error if no step of the draft can fail a call.
func withoutNeedlessAllowance(d draft) draft {
	failsCalls := func(step *yamldoc.Value) bool {
		return verbOf(step) == "fail" || verbOf(step) == "cut" || subjectOf(step) == ref.APIServer
	}
	if allow := d.header.Get("allow"); allow != nil && len(allow.Items) == 1 && allow.Items[0].Text == scenario.ExitOnError && !slices.ContainsFunc(flat(d.steps), failsCalls) {
		d.header = d.header.Without("allow")
	}
	return d
}

// joinsKnownCause reports whether a shrunk failure is of a cause that has been found or
// written down. Its defects then become another form of that cause. It needs the mutex.
func (r *realSearch) joinsKnownCause(o *outcome) bool {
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
