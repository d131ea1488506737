package virtual

import (
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// actor is the process that a coroutine works for.
type actor struct {
	process *process
	node    string
	// cause points at the event that the coroutine is acting on.
	cause *int
	// share is the part of the budget that it spends.
	share   *share
	sources sources
}

// acting returns the actor of the running coroutine. It has no process for the kubelet,
// outside any coroutine, and while a killed one unwinds.
func (c *ControlPlane) acting() *actor {
	if a := c.actors[c.sched.Current()]; a != nil {
		return a
	}
	return &actor{cause: &c.trace.Cause}
}

func (a *actor) event(t trace.Type, target ref.Ref, key, detail string) trace.Event {
	return trace.Event{Cause: *a.cause, Actor: a.process.name, Node: a.node, Type: t, Target: target, Key: key, Detail: detail}
}

// gate comes before every operation of every process. Other coroutines may run here,
// and the process may pause or die. It returns the fault that fails the operation, if any.
func (c *ControlPlane) gate(read bool, target ref.Ref, key string) (a *actor, failure *backend.Fault) {
	op := opWrite
	if read {
		op = opRead
	}
	a = c.yield(op)
	p := a.process
	c.blockWhilePaused(p)
	crash, pause := false, false
	for _, f := range p.faults {
		if f.Type != scenario.FailCall && f.Trips(read, target) {
			crash, pause = crash || f.Type == scenario.Crash, pause || f.Type == scenario.Pause
		}
	}
	if crash {
		c.trace.Cause = c.trace.Record(a.event(trace.Crash, target, key, ""))
		c.kill(p)
	}
	if pause {
		c.trace.Record(a.event(trace.Pause, target, key, ""))
		p.paused = true
		c.blockWhilePaused(p)
	}
	for _, f := range p.faults {
		if f.Type == scenario.FailCall && f.Trips(read, target) {
			failure = f
		}
	}
	return a, failure
}

func (c *ControlPlane) blockWhilePaused(p *process) {
	for p.paused {
		p.blocked = append(p.blocked, c.sched.Current())
		c.sched.Park()
	}
}

// read passes the gate, and returns what keeps the read from being made. It traces that.
// The key of a row is not given, since a trace does not have it.
func (c *ControlPlane) read(target ref.Ref, key string) (_ *actor, err error) {
	a, failure := c.gate(true, target, key)
	switch {
	case c.outOfReach(a, target):
		err = backend.OperationError(true, target, key, errUnreachable)
	case failure != nil:
		err = failure.Err(target, key)
	default:
		c.trace.NoteRead(a.process.name, target, *a.cause)
		if ledger := c.trace.Ledger; ledger != nil && target.Kind == ref.KindAPI {
			a.noteReading(ledger.Read(trace.Item{Target: target, Key: key}))
		}
		return a, nil
	}
	c.trace.Record(a.event(trace.FailedRead, target, key, err.Error()))
	return a, err
}

// write passes the gate and calls apply, unless a fault or an outage prevents it. It traces a failure.
func (c *ControlPlane) write(target ref.Ref, key string, apply func(*actor) error) (err error) {
	a, failure := c.gate(false, target, key)
	if c.outOfReach(a, target) {
		err = backend.OperationError(false, target, key, errUnreachable)
	} else if failure == nil || failure.LosesReply() {
		if err = c.withSources(a, apply); cluster.AtLimit(err) {
			c.Abort(fmt.Errorf("%s writes %s[%s]: %w", a.process.name, target, key, err))
		}
	}
	if failure != nil {
		err = failure.Err(target, key)
	}
	if err != nil {
		c.trace.Record(a.event(trace.Failed, target, key, err.Error()))
	}
	return err
}

// tableGate implements table.Gate.
type tableGate struct {
	plane *ControlPlane
	node  *world.Node
	name  string
}

func (in *instance) OpenTable(name string, into any) error {
	if in.node == nil {
		return errors.New("the operator has no tables")
	}
	return in.node.OpenGated(name, into, &tableGate{in.plane, in.node, name})
}

func (g *tableGate) Read(key fmt.Stringer) error {
	a, err := g.plane.read(ref.Table(g.name), "")
	if ledger := g.plane.trace.Ledger; ledger != nil && err == nil {
		item := trace.ItemOn(g.node.Name(), ref.Table(g.name), "")
		if key != nil {
			item.Key = key.String()
		}
		a.noteReading(ledger.Read(item))
	}
	return err
}

func (g *tableGate) Listed(rows int) { g.plane.acting().share.grantRows(g.name, rows) }

func (g *tableGate) Write(w table.Write, apply func() error) error {
	return g.plane.write(ref.Table(g.name), w.Key, func(a *actor) error {
		if edited, err := g.editedRow(a, w); edited {
			return err
		}
		a.process.activity.CountTableWrite(g.name)
		return g.node.Write(a.process.name, *a.cause, g.name, w, apply)
	})
}
