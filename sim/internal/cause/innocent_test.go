package cause_test

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// In these systems a correct write, once it is changed or added, gets round another's mistake.

func TestAWriteThatAPanicCutOffIsNoCause(t *testing.T) {
	// The operator counts a blocker once it has heard of it, and the agent panics if it has not yet.
	systems := blockers("")
	systems[0].Invariants = nil
	systems[0].Operator = func(p seam.Process, _ sim.World) {
		p.Client().Watch(kindBlocker, func(e seam.Event) {
			if e.Old == nil {
				_, _ = p.Client().Update(seam.WithStatus(e.New, blockerStatus{1}))
			}
		})
	}
	systems[0].Agent = func(p seam.Process, _ sim.World) {
		p.Client().Watch(kindBlocker, func(e seam.Event) {
			if o, err := p.Client().Get(kindBlocker, e.New.Name); err == nil && seam.Status[blockerStatus](o).Passes == 0 {
				panic("not counted")
			}
		})
	}
	run := enginetest.Explain(t, enginetest.Parse(t, systems, "seed: 2\n"+created))
	require.Equal(t, result.SymptomPanic, run.Failure.Symptom, run.Text())
	assert.Contains(t, run.Text(), "works with seed")
	assert.Equal(t, noCause, accused(run), run.Text())
}

// A rule's status has the prefix of the blocker of its name, or else a default.
const kindRule = "rule"

// rules has an operator that keeps that status, and agents that keep a route for it, but drop an old one only when they start.
func rules() []sim.System {
	wanted := func(rule *seam.Object) kernel.RouteKey { return kernel.RouteKey{To: seam.Status[blockerSpec](rule).To} }
	stale := func(rows []seam.Row[kernel.RouteKey, kernel.Route], rules []*seam.Object) []seam.Row[kernel.RouteKey, kernel.Route] {
		return slices.DeleteFunc(rows, func(row seam.Row[kernel.RouteKey, kernel.Route]) bool {
			return row.Value.Link != kernel.Uplink || slices.ContainsFunc(rules, func(rule *seam.Object) bool { return wanted(rule) == row.Key })
		})
	}
	return []sim.System{{
		Name:  "rules",
		Kinds: []sim.Kind{{Name: kindBlocker, Spec: reflect.TypeFor[blockerSpec]()}, {Name: kindRule, Status: reflect.TypeFor[blockerSpec]()}},
		Operator: func(p seam.Process, _ sim.World) {
			queue := p.Queue("rules", func(name string) error {
				status := blockerSpec{netip.MustParsePrefix("10.1.0.0/24")}
				if blocker, err := p.Client().Get(kindBlocker, name); err == nil {
					status = seam.Spec[blockerSpec](blocker)
				}
				rule, err := p.Client().Get(kindRule, name)
				if err != nil || seam.Status[blockerSpec](rule) == status {
					return nil
				}
				_, err = p.Client().Update(seam.WithStatus(rule, status))
				return err
			})
			for _, kind := range []string{kindBlocker, kindRule} {
				p.Client().Watch(kind, func(e seam.Event) { queue.Add(e.Latest().Name) })
			}
		},
		Agent: func(p seam.Process, _ sim.World) {
			routes := kernel.Routes.On(p)
			cache := p.Client().Watch(kindRule, func(e seam.Event) {
				if key := wanted(e.Latest()); key.To.IsValid() {
					_ = routes.Put(key, kernel.Route{Link: kernel.Uplink})
				}
			})
			cache.OnSynced(func() {
				rows, _ := routes.List()
				for _, row := range stale(rows, cache.List()) {
					_ = routes.Delete(row.Key)
				}
			})
		},
		Invariants: []sim.Invariant{{Name: "routed", When: sim.Converged, Check: func(w sim.World) error {
			rows, err := kernel.Routes.On(w.Node("a")).List()
			if rows = stale(rows, w.List(kindRule)); len(rows) > 0 {
				return &sim.AtRow{Node: "a", Table: "routes", Key: rows[0].Key.String(), Problem: "is for no rule"}
			}
			return err
		}}},
	}}
}

func TestAWriteThatWasRightUntilALaterStepIsNoCause(t *testing.T) {
	run := enginetest.Explain(t, enginetest.Parse(t, rules(), created+"- create: rule/x\n- {update: blocker/x, to: 10.1.0.0/24}\n"))
	assert.Equal(t, "5 agent/a never deleted routes[0 10.9.0.0/24]", accused(run), run.Text())
}
