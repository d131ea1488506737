package cause_test

import (
	"cmp"
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// These systems fail for want of a write, in ways that tempt the search to blame another.

// sweeper has each agent put a blocker's route only when it sweeps.
func sweeper(check func(sim.World) error) []sim.System {
	systems := blockers("")
	systems[0].Invariants = []sim.Invariant{{Name: "routed", When: sim.AfterStep, Check: check}}
	systems[0].Agent = func(p seam.Process, _ sim.World) {
		cache := p.Client().Watch(kindBlocker, func(seam.Event) {})
		p.Sweep("routes", func() (err error) {
			routes := kernel.Routes.On(p)
			for _, o := range cache.List() {
				if _, missing := routes.Get(routeOf(o)); missing != nil {
					err = errors.Join(err, routes.Put(routeOf(o), kernel.Route{Link: kernel.Uplink}))
				}
			}
			return err
		})
	}
	return systems
}

func TestWritesThatOnlySeveralProcessesMendTogether(t *testing.T) {
	namesNoRow := func(w sim.World) error {
		if routed(w) != nil {
			return errors.New("some node lacks a route")
		}
		return nil
	}
	run := enginetest.Explain(t, enginetest.Parse(t, sweeper(namesNoRow), "cluster: {nodes: [a, b]}\nsteps:\n- {create: blocker/x, to: 10.9.0.0/24}\n"))
	require.Equal(t, "3 agent/a never wrote routes[0 10.9.0.0/24]: link=uplink", accused(run), run.Text())
	assert.Equal(t, 1, run.Cause().Others)
	assert.Equal(t, result.ScenarioPasses, run.Cause().Proof)
}

func TestARowThatAPassingStoryDoesWithoutIsNoCause(t *testing.T) {
	type excuse struct{ given bool }
	systems := blockers("never-writes")
	systems[0].Operator = func(p seam.Process, w sim.World) {
		p.Sweep("excuse", func() error {
			sim.State[excuse](w).given = true
			return nil
		})
	}
	systems[0].Invariants = []sim.Invariant{{Name: "routed", When: sim.AfterStep, Check: func(w sim.World) error {
		if sim.State[excuse](w).given {
			return nil
		}
		return routed(w)
	}}}
	run := enginetest.Explain(t, enginetest.Parse(t, systems, created))
	assert.Equal(t, noCause, accused(run), run.Text())
	assert.Contains(t, run.Text(), "works with advance 11m added")
}

// A ticket's state is the agent's to set to "asked", and then the operator's to set to "granted".
type ticketStatus struct{ State string }

const kindTicket = "ticket"

// tickets has an operator that grants the first ticket that it hears of, and others only on the events that it heeds.
func tickets(heeds func(seam.Event) bool) []sim.System {
	advance := func(p seam.Process, o *seam.Object, from, to string) {
		if o == nil || seam.Status[ticketStatus](o).State != from {
			return
		}
		if _, err := p.Client().Update(seam.WithStatus(o, ticketStatus{to})); err != nil {
			p.Log().Error(err)
		}
	}
	return []sim.System{{
		Name:  "tickets",
		Kinds: []sim.Kind{{Name: kindTicket, Status: reflect.TypeFor[ticketStatus]()}},
		Agent: func(p seam.Process, _ sim.World) {
			p.Client().Watch(kindTicket, func(e seam.Event) { advance(p, e.New, "", "asked") })
		},
		Operator: func(p seam.Process, _ sim.World) {
			first := ""
			p.Client().Watch(kindTicket, func(e seam.Event) {
				if first = cmp.Or(first, e.Latest().Name); e.Latest().Name == first || heeds(e) {
					advance(p, e.New, "asked", "granted")
				}
			})
		},
		Invariants: []sim.Invariant{{Name: "granted", When: sim.Converged, Check: func(w sim.World) error {
			for _, o := range w.List(kindTicket) {
				if seam.Status[ticketStatus](o).State != "granted" {
					return &sim.Involving{Err: errors.New("a ticket waits"), Objects: []*seam.Object{o}}
				}
			}
			return nil
		}}},
	}}
}

func TestAWriteIsNotBlamedForTheAnswerThatAnotherProcessOwes(t *testing.T) {
	const story = "cluster: {nodes: [a]}\nsteps:\n- create: ticket/x\n- create: ticket/y\n"
	t.Run("it answers after a restart", func(t *testing.T) {
		run := enginetest.Explain(t, enginetest.Parse(t, tickets(func(e seam.Event) bool { return e.Old == nil }), story))
		assert.Equal(t, "4 operator never wrote ticket/y: state=granted", accused(run), run.Text())
	})
	t.Run("it answers only in a story that creates less", func(t *testing.T) {
		run := enginetest.Explain(t, enginetest.Parse(t, tickets(func(seam.Event) bool { return false }), story))
		require.Equal(t, "granted", run.Failure.Symptom)
		assert.NotContains(t, accused(run), "agent/a", run.Text())
	})
}
