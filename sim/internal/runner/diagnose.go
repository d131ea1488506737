package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Diagnose returns what is wrong in a cluster of real agents whose run has failed. It goes
// on with the cluster to find that out, so the result must have been taken before.
func (r *Run) Diagnose() (defects result.Defects) {
	first := r.failure
	if !isAboutTraffic(first) && first.Symptom != scenario.NoLeaks {
		return defects.With(defectOf(first))
	}
	if !r.converged {
		// A loss that outlasts converging has the same defects as one that showed only then.
		if r.convergeAgain(); r.failure == nil || !isAboutTraffic(r.failure) {
			defects = defects.With(result.Defect{Fault: result.Harm, What: defectOf(first).What + ", for a while"})
		}
	}
	if r.failure == nil {
		return defects
	}
	defects = defects.With(r.oracle.Leaks()...)
	if r.failure.Symptom != scenario.NoLeaks || len(defects.InState()) == 0 {
		defects = defects.With(defectOf(r.failure))
	}
	if isAboutTraffic(r.failure) && defectOf(r.failure).Fault == result.Harm {
		defects = defects.With(r.changedByRestart()...)
	}
	return defects
}

func isAboutTraffic(f *result.Failure) bool {
	return slices.Contains([]string{scenario.Reachable, scenario.Undisturbed, scenario.ServiceBackend}, f.Symptom)
}

// defectOf does not tell undisturbed from reachable, which differ only in what was probed before.
func defectOf(f *result.Failure) result.Defect {
	return cmp.Or(f.Defect, result.Defect{Fault: result.Harm, What: strings.TrimSuffix(f.Symptom+" of "+f.Origin, " of ")})
}

func (r *Run) convergeAgain() bool {
	r.failure = nil
	return r.Converge()
}

// changedByRestart takes what the agents write when they start afresh for what the kernel
// should have had.
func (r *Run) changedByRestart() (defects result.Defects) {
	before := r.rowsByKey()
	for _, n := range r.world.Machines() {
		for _, process := range r.world.Scenario.ProcessesOn(n.Name()) {
			if r.control.Apply(&scenario.Signal{Process: process, Type: scenario.Restart}) != nil {
				return nil
			}
		}
	}
	// An agent that cannot start afresh shows nothing.
	if r.control.Settle(r.world.Context()) != nil {
		return nil
	}
	after := r.rowsByKey()
	for row, now := range after {
		if was, had := before[row]; !had {
			defects = defects.With(result.Defect{Fault: result.Lacks, What: row.Table})
		} else if was != now {
			defects = defects.With(result.Defect{Fault: result.Wrong, What: row.Table})
		}
	}
	for row := range before {
		if _, kept := after[row]; !kept {
			defects = defects.With(result.Defect{Fault: result.Extra, What: row.Table})
		}
	}
	return defects
}

// rowsByKey leaves out tracked connections, which come and go with packets.
func (r *Run) rowsByKey() map[result.Row]string {
	rows := map[result.Row]string{}
	for _, dump := range r.world.Dump() {
		for i, key := range dump.Keys {
			if dump.Table != "conntrack" {
				rows[result.Row{Node: dump.Node, Table: dump.Table, Key: key}] = dump.Rows[i].String()
			}
		}
	}
	return rows
}

// AwaitHealing converges a failed run of real agents again and again, for up to patience. It
// returns how long converging has waited in all, and whether every invariant then holds.
func (r *Run) AwaitHealing(patience time.Duration) (waited time.Duration, healed bool) {
	for end := time.Now().Add(patience); !healed && time.Now().Before(end) && r.world.Context().Err() == nil; {
		healed = r.convergeAgain()
	}
	return r.waited, healed
}
