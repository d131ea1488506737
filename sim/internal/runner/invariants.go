package runner

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func (r *Run) allowed(invariant string) bool { return slices.Contains(r.Scenario.Allow, invariant) }

func (r *Run) checkInvariants(when sim.When) error {
	var err error
	switch when {
	case sim.AfterStep:
		err = r.holds(scenario.UniqueAddress, r.uniqueAddresses)
	case sim.Converged:
		err = r.holds(scenario.NoLeaks, r.noSandboxLeaks)
	}
	for i := 0; err == nil && i < len(r.systems); i++ {
		for _, invariant := range r.systems[i].Invariants {
			if err == nil && invariant.When == when {
				err = r.holds(invariant.Name, func() error { return invariant.Check(r) })
			}
		}
	}
	return err
}

func (r *Run) holds(name string, check func() error) error {
	if r.allowed(name) {
		return nil
	}
	err := check()
	if err == nil {
		return nil
	}
	f := &Failure{Symptom: name, Problem: err.Error()}
	if row := (*sim.AtRow)(nil); errors.As(err, &row) {
		f.Rows = []Row{{row.Node, row.Table, row.Key}}
	}
	return f
}

func (r *Run) uniqueAddresses() error {
	r.refreshPods()
	for _, p := range r.pods.values() {
		for _, addr := range []netip.Addr{p.IP, p.IPv6} {
			for _, sb := range r.byAddress[addr] {
				if o := sb.owner; o != nil && o != p && o.Running && o.Network == p.Network {
					return fmt.Errorf("pod/%s on node/%s and pod/%s on node/%s both have %s", p.Name, p.Node, o.Name, o.Node, addr)
				}
			}
		}
	}
	return nil
}

func (r *Run) noSandboxLeaks() error {
	for _, n := range r.nodes.values() {
		for _, sb := range n.sandboxes {
			if sb.owner == nil {
				return &sim.AtRow{Node: n.name, Table: "links", Key: sb.id, Problem: "outlives its pod, since DEL does not succeed: " + sb.lastError}
			}
		}
	}
	return nil
}
