// Package cause finds, by replaying a failed run, the write that was wrong or that never came.
//
//  1. It plays the stories next to the failed one: without a step, in another order, or with a
//     restart or a wait added.
//  2. A write is a suspect if a passing story has its row or object otherwise, if the failure
//     names that, or if its writer was interrupted just after it.
//  3. A trial replays the scenario with that write undone, replaced or supplied.
//  4. Of the suspects whose trials end the failure, the cause is the one that leads to the others.
//
// The writes of real programs cannot be changed, so there it only compares the kernel's state
// with that of the nearest passing story. It knows nothing of any system, or of its bug switches.
package cause

import (
	"cmp"
	"context"
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Find looks for the cause of a result's failure. options are those of its run. replays bounds
// the search, or is 0 for the default. It returns nil unless the code under test is at fault.
// In virtual time it gives the result's events their provenance, so that only a failure pays for that.
func Find(ctx context.Context, sc *scenario.Scenario, options runner.Options, res result.Result, replays int) *result.Inquiry {
	f := res.Failure
	if f == nil || f.Symptom == result.SymptomError || f.Symptom == result.SymptomWarning || f.Symptom == result.SymptomPassed {
		return nil
	}
	options.Nth, options.Provenance = f.Nth, true
	options.OnEvent, options.Capture, options.Terse = nil, false, false
	p := &replayer{ctx: ctx, sc: sc, options: options, budget: budget{mostReplays: replays, began: time.Now()}}
	defer p.close()
	for _, e := range res.Events {
		if e.Type == trace.Step {
			p.phase = e
		}
	}

	var inquiry *result.Inquiry
	if sc.RunsPrograms() {
		p.budget.mostReplays = cmp.Or(replays, comparedStories)
		inquiry = compareState(p, res)
	} else {
		inquiry = experimentOn(p, res)
	}
	if p.budget.cut {
		p.ended = cmp.Or(p.ended, result.OutOfReplays)
	}
	inquiry.Replays, inquiry.Ended = p.budget.replays, p.ended
	return inquiry
}

func experimentOn(p *replayer, res result.Result) *result.Inquiry {
	if !p.budget.affords(res) {
		p.ended = result.OutOfReplays
	}
	failed := p.play(experiment{story: upTo(p.sc, res.Failure.Step), dumps: true})
	if failed != nil && trace.Hash(failed.events) != trace.Hash(res.Events) {
		p.ended = result.NotRepeated
	}
	if p.ended != "" || failed == nil || failed.failure() == nil {
		return &result.Inquiry{}
	}
	for i := range res.Events {
		res.Events[i].Provenance = failed.events[i].Provenance
	}
	s, inquiry := newSearch(p, failed), &result.Inquiry{}
	if t := s.run(); t != nil {
		inquiry.Cause = s.describe(t)
	} else {
		inquiry.Cause = s.neverWritten()
	}
	inquiry.Needs = needs(s.passing)
	return inquiry
}

// needs leaves out the stories that pass only because they create less.
func needs(passing []*replay) (variations []result.Variation) {
	for _, r := range passing {
		if !r.omits(creates) {
			variations = append(variations, r.variation)
		}
	}
	return variations
}
