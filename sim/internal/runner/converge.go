package runner

import (
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// retryPatience covers the whole back-off and a few more tries.
const retryPatience = 2 * time.Minute

// Converge ends every disturbance, gives the control plane time, and holds the
// cluster to the invariants of a finished run.
func (r *Run) Converge() bool {
	r.converged = r.converged || r.failure == nil
	s := stage{line: r.trace.Line, title: result.ConvergeTitle, text: "converge", hash: stablehash.Text(0, "converge")}
	return r.do(s, func() error {
		giveTime := r.giveVirtualTime
		if r.real != nil {
			giveTime = r.giveRealTime
		}
		return inTurn(
			r.endFaults, r.settle, giveTime,
			func() error { return r.oracle.CheckInvariants(sim.AfterStep) },
			r.oracle.ProbeConverged,
			func() error { return r.oracle.ProbeServices(r.sender.openFlows()) },
			func() error {
				r.world.InvalidateTables()
				return r.oracle.CheckInvariants(sim.Converged)
			},
			r.checkQuiet, r.checkFired,
			func() error { r.warnings = r.oracle.Warnings(); return nil },
		)
	})
}

// endFaults disarms, heals, releases, resumes and starts everything.
func (r *Run) endFaults() error {
	for _, f := range r.faults {
		f.Disarmed = true
	}
	for _, n := range r.world.Machines() {
		if n.HasCuts() {
			if err := n.Heal(); err != nil {
				return err
			}
		}
	}
	err := inTurn(func() error { return r.signalAPI(scenario.Start) }, r.followReach)
	r.control.Restore()
	return err
}

func (r *Run) giveVirtualTime() error {
	return inTurn(r.awaitRetries, r.oracle.ProbeCluster, r.deleteNodesWithoutMachine, r.passGracePeriods, r.awaitRetries)
}

func (r *Run) awaitRetries() error {
	return r.control.Advance(r.world.Context(), retryPatience, r.control.AllCaughtUp)
}

// deleteNodesWithoutMachine does what a cloud's controller or an administrator would. Until
// then, a control plane cannot tell such a node from one that is down.
func (r *Run) deleteNodesWithoutMachine() error {
	for _, o := range r.world.NodesWithoutMachine() {
		r.announce("converge: delete " + o.Ref() + ", which has no machine")
		if err := r.delete(&scenario.Delete{Object: ref.Node(o.Name), NodeDeletion: r.registered[o.Name]}); err != nil {
			return err
		}
		if err := r.settle(); err != nil {
			return err
		}
	}
	return nil
}

// passGracePeriods passes two sweeps, since one may only mark what the next collects,
// and every system's longest timer with a sweep after it.
func (r *Run) passGracePeriods() error {
	grace := seam.SweepInterval
	for _, s := range r.world.Systems() {
		grace = max(grace, s.Grace)
	}
	// No timer that waits for a tampered node starts before the sweep that mends it.
	if slices.ContainsFunc(r.world.Machines(), (*world.Node).Tampered) {
		grace += seam.SweepInterval
	}
	// Nor does one that waits for a pod start before that pod has gone.
	grace += r.kubelet.longestGrace()
	if len(r.collections) > 0 {
		grace += collectionDelay
	}
	r.announce("converge: pass every sweep and grace period")
	return r.advance(grace + seam.SweepInterval + time.Minute)
}

// checkQuiet leaves real agents alone, since many rewrite their state at each sync by design.
func (r *Run) checkQuiet() error {
	if r.real != nil || r.oracle.Allowed(scenario.Quiet) {
		return nil
	}
	r.announce("converge: one more sweep")
	first := r.trace.Latest()
	if err := r.advance(seam.SweepInterval); err != nil {
		return err
	}
	return r.oracle.CheckQuiet(r.trace.Events[first:])
}
