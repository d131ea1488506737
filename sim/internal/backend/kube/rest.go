package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
)

const (
	// stillFor is how long no thread may have run. It outlasts the hand-over of work
	// between the goroutines of a client.
	stillFor = 20 * time.Millisecond
	// A program whose timers tick faster is at rest once it has written and heard nothing
	// for tickingFor, and used less than one part in tickingShare of a core meanwhile.
	tickingFor, tickingShare = 500 * time.Millisecond, 10
	// restLimit is how long a program that is ready may take to come to rest.
	restLimit = time.Minute
)

// rest is the evidence that an instance has nothing left to do.
type rest struct {
	// reached holds until the instance next hears of something, so that all instances need
	// not be still at one moment, between their own timers.
	reached bool
	// heardAt is the time of its last watch event, and wroteAt that of its last write.
	heardAt, wroteAt time.Time
	// still is the sample since which no thread has run, and ticking the start of the stretch
	// over which its share of a core is taken.
	still, ticking sample
	// deadline is zero while there is a reason to wait for the instance.
	deadline time.Time
}

type sample struct {
	at  time.Time
	cpu time.Duration
}

// stir drops the evidence, since something may have given the instance work.
func (r *rest) stir() { *r = rest{heardAt: r.heardAt, wroteAt: r.wroteAt} }

// atRest reports whether the instance will do nothing more before time passes or a step acts.
func (in *instance) atRest(ctx context.Context) (_ bool, err error) {
	if err := in.askProxy(ctx); err != nil {
		return false, err
	}
	r, now := &in.rest, time.Now()
	if paused, _ := in.faulted(); paused {
		in.readiness.blockedAt = now
		return true, nil
	}
	starting, err := in.isStarting(ctx)
	if starting || in.status.Owed {
		r.stir()
		return false, err
	}
	if r.deadline.IsZero() {
		r.deadline = now.Add(restLimit + in.launch.Periods.Debounce)
	}
	if in.status.Busy || now.Sub(r.heardAt) < in.launch.Periods.Debounce {
		r.reached, r.still = false, sample{}
	} else if !r.reached {
		r.reached = in.isStill()
	}
	if !r.reached && now.After(r.deadline) {
		return false, in.failure(result.SymptomLivelock, fmt.Sprintf("has not come to rest within %s", restLimit))
	}
	return r.reached, nil
}

// isStill takes one more sample of the instance's threads, unless the last is too recent to
// show anything. Two equal samples prove that none has run in between.
func (in *instance) isStill() bool {
	r := &in.rest
	if time.Since(r.still.at) < stillFor {
		return false
	}
	usage := in.daemon.Usage()
	now := sample{time.Now(), usage.CPU}
	if usage.Runnable || r.still.cpu != now.cpu || !r.still.at.After(r.heardAt) {
		r.still = now
	}
	if !r.ticking.at.After(r.heardAt) || !r.ticking.at.After(r.wroteAt) {
		r.ticking = now
	}
	if stretch := now.at.Sub(r.ticking.at); stretch >= tickingFor && !usage.Runnable {
		if (now.cpu - r.ticking.cpu).Abs() < stretch/tickingShare {
			return true
		}
		r.ticking = now
	}
	return now.at.Sub(r.still.at) >= stillFor
}

func (in *instance) askProxy(ctx context.Context) (err error) {
	if in.status, err = in.proxy.Status(ctx); err != nil {
		return fmt.Errorf("follow the watches of %s: %w", in.process.name, err)
	}
	for _, resource := range in.status.Watched {
		in.plane.watched[resource] = true
	}
	return nil
}

// awaitProxy returns once the proxy has every event so far.
func (in *instance) awaitProxy(ctx context.Context) error {
	deadline := time.Now().Add(restLimit)
	return poll(ctx, settlePoll, func() (bool, error) {
		if time.Now().After(deadline) {
			return false, in.failure(result.SymptomLivelock, fmt.Sprintf("has had requests under way for %s", restLimit))
		}
		err := in.askProxy(ctx)
		paused, _ := in.faulted()
		return paused || !in.status.Busy, err
	})
}
