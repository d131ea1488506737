package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// retryPatience covers the whole back-off and a few more tries.
const retryPatience = 2 * time.Minute

// Converge ends every disturbance, gives the control plane time, and holds the
// cluster to the invariants of a finished run.
func (r *Run) Converge() bool {
	if r.failure == nil {
		r.traffic.converged = true
	}
	return r.do(r.line, "converge after the last step", "converge", sched.Hash(0, "converge"), func() error {
		for _, phase := range []func() error{
			r.relent, r.runRetries, func() error { return r.probeCluster(r.Calm()) },
			r.outwait, r.runRetries, func() error { return r.checkInvariants(sim.AfterStep) },
			func() error { return r.probeCluster(true) },
			func() error { return r.checkInvariants(sim.Converged) },
			r.checkQuiet, r.checkFired,
		} {
			if err := phase(); err != nil {
				return err
			}
		}
		return nil
	})
}

// relent releases, resumes, starts and heals everything.
func (r *Run) relent() error {
	for _, f := range r.faults {
		f.armed = false
	}
	for _, n := range r.nodes.values() {
		if n.cut {
			if err := r.setCut(n, false); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.processes)) {
		p := r.processes[name]
		p.release(&scenario.Release{Kinds: slices.Sorted(maps.Keys(p.holds))})
		r.revive(p)
	}
	if err := r.settle(); err != nil {
		return err
	}
	return r.checkInvariants(sim.AfterStep)
}

func (r *Run) runRetries() error {
	for limit := r.Now() + retryPatience; r.Now() < limit && !r.allCaughtUp(); {
		if err := r.tick(limit); err != nil {
			return err
		}
	}
	return nil
}

// outwait passes two sweeps, since one may only mark what the next collects, and
// every system's longest timer with a sweep after it.
func (r *Run) outwait() error {
	grace := seam.SweepInterval
	for _, s := range r.systems {
		grace = max(grace, s.Grace)
	}
	r.announce("converge: pass every sweep and grace period")
	return r.advance(grace + seam.SweepInterval + time.Minute)
}

func (r *Run) advance(d time.Duration) error {
	for limit := r.Now() + d; r.Now() < limit; {
		if err := r.tick(limit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) tick(limit time.Duration) error {
	r.sched.Tick(limit)
	r.Lab.Cluster.SetTime(r.Now())
	return r.settle()
}

func (r *Run) checkQuiet() error {
	if r.allowed(scenario.Quiet) {
		return nil
	}
	r.announce("converge: one more sweep")
	first := len(r.events)
	if err := r.advance(seam.SweepInterval); err != nil {
		return err
	}
	for i := first; i < len(r.events); i++ {
		e := &r.events[i]
		name, isTable := strings.CutPrefix(e.Target, "table/")
		if !e.IsWrite() || isTable && e.Type == trace.Remove && r.Scenario.Language.Tables[name].Expiring {
			continue
		}
		f := &Failure{Symptom: scenario.Quiet, Problem: fmt.Sprintf("in a converged cluster, %s %s", e.Actor, e.Text())}
		if isTable {
			f.Rows = []Row{{e.Node, name, e.Key}}
		}
		return f
	}
	return nil
}
