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

// lookAhead is how many runs each worker may finish beyond the oldest that is
// still going. A run with slow moves can take as long as dozens of others.
const lookAhead = 64

// ErrPanic is returned, wrapped, if a move or an invariant panicked.
var ErrPanic = errors.New("panic")

// playFunc carries out the run of a number, from 1.
type playFunc func(ctx context.Context, p player.Player, number int) *outcome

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
	// move made the step that could not be carried out, if one did.
	move string
	// lacking are the kernel features for want of which a move was left out.
	lacking []string
	// unservable means that the cluster was at some point one that no control plane could serve.
	unservable bool
	// inquiries counts the times that its failure has been looked into.
	inquiries int
	// derailed means that a variation made a step of its draft impossible.
	derailed bool
	// abandoned means that the search ended before the run did.
	abandoned bool
	// err is a fault of the machine or the program, and ends the search.
	err error
}

// workers play runs side by side, and hand them over in the order of their
// numbers, so that what a search reports does not depend on which was faster.
type workers struct {
	outcomes chan chan *outcome
	cancel   func()
	running  sync.WaitGroup
	errs     []error
}

type job struct {
	number int
	done   chan *outcome
}

func (s *search) startWorkers(ctx context.Context, play playFunc, limit int) *workers {
	w := &workers{outcomes: make(chan chan *outcome, lookAhead*s.Workers), errs: make([]error, s.Workers)}
	ctx, w.cancel = context.WithCancel(ctx)
	jobs := make(chan job)
	w.running.Go(func() {
		defer close(jobs)
		defer close(w.outcomes)
		for number := s.Shard + 1; limit == 0 || number <= limit; number += s.Shards {
			if s.For > 0 && time.Since(s.began) >= s.For {
				return
			}
			next := job{number, make(chan *outcome, 1)}
			select {
			case w.outcomes <- next.done:
				jobs <- next
			case <-ctx.Done():
				return
			}
		}
	})
	for i := range s.Workers {
		w.running.Go(func() {
			p := s.newPlayer()
			for next := range jobs {
				next.done <- attempt(ctx, play, p, next.number)
			}
			w.errs[i] = p.Close()
		})
	}
	return w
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
	return play(ctx, p, number)
}

func (w *workers) stop() error {
	w.cancel()
	w.running.Wait()
	return errors.Join(w.errs...)
}

// random is the source of all choices of one run.
func (s *search) random(number int) *rand.Rand {
	seed := stablehash.Mix(s.Seed)
	return rand.New(rand.NewPCG(seed, stablehash.Mix(seed+uint64(number))))
}
