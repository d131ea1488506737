package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// realSearch is a search of real agents. Their runs are slow, mostly idle and not exact. So
// many overlap, outcomes are read as they come, and failures are looked into side by side.
type realSearch struct {
	*search
	pool    *pool
	running sync.WaitGroup
	// end stops the search, with errEnough or a fault of the machine or the program.
	end context.CancelCauseFunc

	// mu guards the report, and all below.
	mu sync.Mutex
	// open has the defects of each failure that is being looked into.
	open []*result.Defects
	// waiting are the failed runs that only those explain.
	waiting []*outcome
	// failed has the defects of every failed run.
	failed []result.Defects
}

// errEnough ends the runs and inquiries that are under way once MaxFailures is reached.
var errEnough = errors.New("enough failures")

// mostInquiries bounds how often one run is looked into, each time for another of its causes.
const mostInquiries = 2

// realWorkersPerCPU is how many clusters of a few nodes keep one core busy.
const realWorkersPerCPU = 3

// searchInRealTime returns once the last run has ended, and every failure has been looked into.
func (s *search) searchInRealTime(ctx context.Context, plan planFunc, limit int) error {
	r := &realSearch{search: s, pool: newPool(s.Workers, s.newPlayer)}
	interrupted := ctx
	ctx, r.end = context.WithCancelCause(ctx)
	r.learnKnown(ctx)
	r.pool.setSearching(true)
	for number := s.Shard + 1; limit == 0 || number <= limit; number += s.Shards {
		on := r.pool.take(false)
		if !r.goesOn(ctx) {
			r.pool.put(on)
			break
		}
		r.mu.Lock()
		play := plan(number)
		r.mu.Unlock()
		r.running.Go(func() {
			o := attempt(ctx, play, on, number)
			r.pool.put(on)
			r.take(ctx, o)
		})
	}
	r.pool.setSearching(false)
	r.running.Wait()
	err := context.Cause(ctx)
	if r.end(nil); errors.Is(err, errEnough) || errors.Is(err, context.Cause(interrupted)) {
		err = nil
	}
	return errors.Join(err, r.pool.close())
}

func (r *realSearch) goesOn(ctx context.Context) bool {
	return ctx.Err() == nil && (r.For == 0 || time.Since(r.began) < r.For)
}

func (r *realSearch) take(ctx context.Context, o *outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.derailed && o.given != nil && !o.abandoned {
		o = r.blameFile(ctx, o)
	}
	switch {
	case o.abandoned:
	case o.err != nil:
		r.end(fmt.Errorf("run %d: %w", o.number, o.err))
	case r.count(o):
		if len(o.defects) == 0 {
			// Any cause would explain a run with no defect, such as one that could not be read.
			o.defects = result.Defects{{Fault: result.Harm, What: o.failure.Symptom}}
		}
		r.failed = append(r.failed, o.defects)
		r.recount()
		r.sort(ctx, o)
	}
	r.progress()
}

// sort has a failed run looked into, unless known causes explain it. It needs the mutex.
func (r *realSearch) sort(ctx context.Context, o *outcome) {
	switch _, explained := r.explain(o.defects); {
	case explained:
	case slices.ContainsFunc(r.open, func(open *result.Defects) bool { return open.Within(o.defects) || o.defects.Within(*open) }):
		r.waiting = append(r.waiting, o)
	case ctx.Err() == nil && o.inquiries < mostInquiries && !r.overdue(inquiryGrace):
		defects := o.defects
		o.inquiries++
		r.open = append(r.open, &defects)
		r.running.Go(func() { r.lookInto(ctx, o, &defects) })
	}
}

// recount counts every failed run anew, since a cause may explain runs that ended before it
// was found. It needs the mutex.
func (r *realSearch) recount() {
	for _, f := range slices.Concat(r.Findings, r.Recognised) {
		f.Hits = 0
	}
	r.Unexplained = 0
	for _, defects := range r.failed {
		causes, explained := r.explain(defects)
		for _, f := range causes {
			f.Hits++
		}
		if !explained {
			r.Unexplained++
		}
	}
}

// explain returns the causes that have only defects among these, and whether together they have all.
// So a run with two known causes is explained, and one with a known and a new cause is not.
func (r *realSearch) explain(defects result.Defects) (causes []*Finding, all bool) {
	var covered result.Defects
	for _, f := range slices.Concat(r.Findings, r.Recognised) {
		for _, form := range f.forms {
			if form.Within(defects) {
				include(&causes, f)
				covered = covered.With(form...)
			}
		}
	}
	return causes, defects.Within(covered)
}

// closeCase follows the end of an inquiry. The runs that have waited for it are sorted anew,
// the shortest first, and so is its own, which may have had a second cause.
func (r *realSearch) closeCase(ctx context.Context, open *result.Defects, own *outcome) {
	r.open = slices.DeleteFunc(r.open, func(other *result.Defects) bool { return other == open })
	waiting := slices.Concat(r.waiting, []*outcome{own})
	r.waiting = nil
	slices.SortStableFunc(waiting, func(a, b *outcome) int { return cmp.Compare(len(a.draft.steps), len(b.draft.steps)) })
	for _, o := range waiting {
		r.sort(ctx, o)
	}
	r.progress()
}

// learnKnown plays the scenarios of causes that are written down, to see what their defects are.
func (r *realSearch) learnKnown(ctx context.Context) {
	outcomes := make([]*outcome, len(r.Known))
	var playing sync.WaitGroup
	for i, sc := range r.Known {
		playing.Go(func() {
			for range retries {
				o := r.pool.play(ctx, r.search, draftOf(sc).withNth(1))
				if outcomes[i] = o; o.err != nil || o.failsAs(sc) {
					return
				}
			}
		})
	}
	playing.Wait()
	for i, o := range outcomes {
		if o.err != nil {
			r.end(fmt.Errorf("%s: %w", r.Known[i].File, o.err))
		} else if !o.abandoned {
			r.recognise(r.Known[i], o)
		}
	}
}
