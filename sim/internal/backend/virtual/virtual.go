// Package virtual is the back end for systems that are written against package seam.
// Their processes are coroutines, the API is a store in memory, and time is virtual,
// so the same scenario and seed always give the same trace.
//
//  1. A process is a name, such as agent/a, with what the scenario has done to it.
//  2. An instance is the operator or an agent, from one start to its death.
//  3. A job is the CNI calls of one sandbox, which use the memory of the agent's instance.
//  4. Each API call and table operation passes the gate, where another coroutine may
//     run, and where faults fire.
package virtual

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// ControlPlane implements backend.ControlPlane.
type ControlPlane struct {
	world    *world.World
	trace    *trace.Recorder
	listener backend.Listener
	bugs     seam.Bugs
	sched    *sched.Scheduler
	store    *store.Store

	processes map[ref.Ref]*process
	// actors has the coroutines of instances and jobs.
	actors map[*sched.Task]*actor
	jobs   []*job
}

// New makes a control plane in which nothing runs yet.
func New(w *world.World, listener backend.Listener, bugs seam.Bugs) *ControlPlane {
	w.Lab.Cluster.SetTime(0)
	return &ControlPlane{
		world: w, trace: w.Trace, listener: listener, bugs: bugs,
		sched: sched.New(w.Scenario.Seed), store: store.New(listener.ObjectChanged),
		processes: map[ref.Ref]*process{}, actors: map[*sched.Task]*actor{},
	}
}

func (c *ControlPlane) Now() time.Duration           { return c.sched.Now() }
func (c *ControlPlane) Objects() world.ObjectReader  { return c.store }
func (c *ControlPlane) Writer() backend.ObjectWriter { return c.store }
func (c *ControlPlane) BeginStep(seed uint64)        { c.sched.BeginStep(seed) }
func (c *ControlPlane) Abort(err error)              { c.sched.Abort(err) }
func (c *ControlPlane) Close()                       { c.sched.Close() }

func (c *ControlPlane) Settle(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Work grows with nodes times pods, and so does the budget of operations. A packet
	// can leave a flow behind, for a sweep to read and delete.
	const base, perPair, perPacket = 20000, 400, 4
	cause, nodes := c.trace.Cause, len(c.world.Machines())+1
	err := c.sched.Settle(base + perPair*nodes*(nodes+c.world.PodCount()) + perPacket*c.trace.Packets)
	c.trace.Writer, c.trace.Cause = ref.Scenario, cause

	if panicked, ok := errors.AsType[*sched.PanicError](err); ok {
		return &result.Failure{Symptom: result.SymptomPanic, Origin: panicked.Site, Problem: fmt.Sprintf("%v\n%s", panicked, panicked.Stack)}
	}
	if errors.Is(err, sched.ErrLivelock) {
		return &result.Failure{Symptom: result.SymptomLivelock, Problem: err.Error()}
	}
	return err
}

func (c *ControlPlane) Advance(ctx context.Context, d time.Duration, done func() bool) error {
	for limit := c.Now() + d; c.Now() < limit && (done == nil || !done()); {
		c.sched.Tick(limit)
		c.world.Lab.Cluster.SetTime(c.Now())
		if err := c.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}
