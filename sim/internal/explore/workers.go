package explore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
)

// lookAhead is the most runs for each worker that are planned beyond the oldest which is still going.
// A run with slow moves can take as long as dozens of others.
const lookAhead = 64

// ErrPanic is returned, wrapped, if a move or an invariant panicked.
var ErrPanic = errors.New("panic")

// planFunc plans the run of a number, from 1. No two calls overlap.
type planFunc func(number int) playFunc

// playFunc carries out a run.
type playFunc func(ctx context.Context, p player.Player) *outcome

// outcome is what is kept of a run.
type outcome struct {
	number int
	draft  draft
	// given is the scenario that the run came from, unless it was generated.
	given   *given
	failure *result.Failure
	// defects are those of a failed run of real agents.
	defects        result.Defects
	steps, packets int
	verdicts       result.Tally
	reached        reached
	// unpinned has the warnings of a run that converged, about maps that it never saw.
	unpinned []result.Warning
	ended    time.Time
	// entry, sightings and effects are what a corpus learns from a generated run.
	entry     *entry
	sightings []sighting
	effects   effects
	// move made the step that could not be carried out, if one did.
	move string
	// lacking are the kernel features for want of which a move was left out.
	lacking []string
	// unservable means that the cluster was at some point one that no control plane could serve.
	unservable bool
	// inquiries counts the times that its failure has been looked into.
	inquiries int
	// derailed means that a step that the run took from a file or from another run was impossible.
	derailed bool
	// abandoned means that the search ended before the run did.
	abandoned bool
	// err is a fault of the machine or the program, and ends the search.
	err error
}

// workers play runs side by side, and hand them over in the order of their
// numbers, so that what a search reports does not depend on which was faster.
type workers struct {
	*search
	plan planFunc
	// next is the number of the run that is to be planned, of those up to limit unless that is 0.
	next, limit int
	jobs        chan job
	// pending has the outcome of each run that is planned and not yet read, oldest first.
	pending []chan *outcome
	cancel  func()
	running sync.WaitGroup
	errs    []error
}

type job struct {
	number int
	play   playFunc
	done   chan *outcome
}

func (s *search) startWorkers(ctx context.Context, plan planFunc, limit int) *workers {
	w := &workers{search: s, plan: plan, next: s.Shard + 1, limit: limit, jobs: make(chan job, lookAhead*s.plannedWorkers), errs: make([]error, s.Workers)}
	ctx, w.cancel = context.WithCancel(ctx)
	for i := range s.Workers {
		w.running.Go(func() {
			p := s.newPlayer()
			for next := range w.jobs {
				if s.overdue(0) {
					next.done <- &outcome{abandoned: true}
				} else {
					next.done <- attempt(ctx, next.play, p, next.number)
				}
			}
			w.errs[i] = p.Close()
		})
	}
	return w
}

// outcome returns that of the oldest run, or nil if there are no more. A run is planned once a set
// number of outcomes have been read, so what it learns from does not depend on timing. That number
// is close behind at first, when there is most to learn.
func (w *workers) outcome() *outcome {
	ahead := min(max(w.Report.Runs/2, 8*w.plannedWorkers), cap(w.jobs))
	for ; len(w.pending) < ahead && (w.limit == 0 || w.next <= w.limit); w.next += w.Shards {
		done := make(chan *outcome, 1)
		w.pending = append(w.pending, done)
		w.jobs <- job{w.next, w.plan(w.next), done}
	}
	if len(w.pending) == 0 {
		return nil
	}
	oldest := w.pending[0]
	w.pending = w.pending[1:]
	return <-oldest
}

func attempt(ctx context.Context, play playFunc, p player.Player, number int) (o *outcome) {
	defer func() {
		// The engine catches the panics of processes. This is one of a move or an invariant.
		if value := recover(); value != nil {
			o = &outcome{err: fmt.Errorf("%w: %v\n%s", ErrPanic, value, debug.Stack())}
		}
		o.number, o.ended, o.abandoned = number, time.Now(), ctx.Err() != nil
	}()
	if ctx.Err() != nil {
		return &outcome{}
	}
	return play(ctx, p)
}

func (w *workers) stop() error {
	w.cancel()
	close(w.jobs)
	w.running.Wait()
	return errors.Join(w.errs...)
}

// random is the source of all choices of one run. With the negative number, it is that of the choices about the run.
func (s *search) random(number int) *rand.Rand {
	seed := stablehash.Mix(s.Seed)
	return rand.New(rand.NewPCG(seed, stablehash.Mix(seed+uint64(number))))
}
