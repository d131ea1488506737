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
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// ControlPlane implements backend.ControlPlane.
type ControlPlane struct {
	// Edits change what processes write. They need a trace with a ledger.
	Edits edit.List

	world    *world.World
	trace    *trace.Recorder
	listener backend.Listener
	bugs     seam.Bugs
	sched    *sched.Scheduler
	store    *store.Store

	processes map[ref.Ref]*process
	// active has every process that may be behind or have a share of the budget, so that
	// a step need not look at the CNI process of each pod that there has been.
	active []*process
	// common is what is left of the budget that all processes draw on.
	common int
	// actors has the coroutines of instances and jobs.
	actors map[*sched.Task]*actor
	jobs   []*job
	// watched are the kinds that some process has watched.
	watched []string
}

// New makes a control plane in which nothing runs yet.
func New(w *world.World, listener backend.Listener, bugs seam.Bugs) *ControlPlane {
	w.Lab.Cluster.SetTime(0)
	objects := store.New(listener.ObjectChanged)
	objects.StrictTermination = w.Scenario.Defaults().StrictTermination
	return &ControlPlane{
		world: w, trace: w.Trace, listener: listener, bugs: bugs,
		sched: sched.New(w.Scenario.Seed), store: objects,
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
	c.renewBudget()
	cause := c.trace.Cause
	c.supplyWrites()
	err := c.sched.Settle()
	if c.trace.Cause = cause; err == nil && c.supplyWrites() {
		err = c.sched.Settle()
	}
	c.pruneActive()
	c.trace.Writer, c.trace.Cause = ref.Scenario, cause

	if panicked, ok := errors.AsType[*sched.PanicError](err); ok {
		return &result.Failure{Symptom: result.SymptomPanic, Origin: panicked.Site, Problem: fmt.Sprintf("%v\n%s", panicked, panicked.Stack)}
	}
	return err
}

func (c *ControlPlane) Advance(ctx context.Context, d time.Duration, done func() bool) error {
	checkGrowth := c.growthCheck()
	for limit := c.Now() + d; c.Now() < limit && (done == nil || !done()); {
		c.sched.Tick(limit)
		c.world.Lab.Cluster.SetTime(c.Now())
		if err := c.Settle(ctx); err != nil {
			return err
		}
		if err := checkGrowth(); err != nil {
			return err
		}
	}
	return nil
}
