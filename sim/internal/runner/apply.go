package runner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/world"
)

func (r *Run) apply(step scenario.Step) error {
	switch a := step.Action.(type) {
	case *scenario.Create:
		return r.create(a)
	case *scenario.Update:
		return r.update(a)
	case *scenario.Delete:
		return r.delete(a)
	case *scenario.Fault:
		r.arm(step, a)
		return nil
	case *scenario.Signal:
		if a.Process == ref.APIServer {
			return r.signalAPI(a.Type)
		}
	case *scenario.Reboot:
		return r.onMachine(a.Node, func(n *world.Node) error { return r.reboot(n, a.Del) })
	case *scenario.Cut:
		return r.onMachine(a.Node, func(n *world.Node) error { return r.cut(n, a.From) })
	case *scenario.Heal:
		return r.onMachine(a.Node, r.heal)
	case *scenario.Flap:
		return r.onMachine(a.Node, r.flap)
	case *scenario.Finish:
		return r.kubelet.finish(a.Pod)
	case *scenario.Kill:
		return r.kubelet.kill(a.Pod)
	case *scenario.Tamper:
		return r.tamper(a)
	case *scenario.CNI:
		if a.Node != "" {
			return r.callNodeCNI(a)
		}
		return r.callCNI(a)
	case *scenario.Advance:
		return r.advance(a.By)
	case *scenario.Send:
		return r.sender.send(a)
	case *scenario.Inject:
		return r.sender.inject(a)
	case *scenario.Probe:
		return r.oracle.ProbeCluster()
	case *scenario.Check:
		return r.oracle.Check(a)
	case *scenario.Custom:
		return r.custom(a)
	case *scenario.Together:
		for _, inner := range a.Steps {
			if err := r.apply(inner); err != nil {
				return fmt.Errorf("%s: %w", inner.Title(), err)
			}
		}
		return nil
	}
	return r.control.Apply(step.Action)
}

func (r *Run) onMachine(name string, act func(*world.Node) error) error {
	n, err := r.world.ExistingMachine(name)
	if err != nil {
		return err
	}
	return act(n)
}

func (r *Run) advance(d time.Duration) error { return r.control.Advance(r.world.Context(), d, nil) }

func (r *Run) custom(c *scenario.Custom) error {
	if err := r.world.SyncUnderlay(); err != nil {
		return err
	}
	r.world.NoteUnknownChange()
	err := c.Verb.Run(r.world, c.Subject, c.Options)
	if _, mismatch := errors.AsType[*sim.Mismatch](err); mismatch && r.options.InvariantsOnly {
		return nil
	}
	return err
}

func (r *Run) tamper(t *scenario.Tamper) error {
	n, err := r.world.ExistingMachine(t.Node)
	if err != nil {
		return err
	}
	n.TamperedAt, n.OnlyFlapped = r.trace.Latest(), false
	r.oracle.Disturb(sim.AllPaths, n)
	name, handle := t.Table.Name, n.Table(t.Table.Name)
	rows, err := handle.Rows()
	if err != nil {
		return err
	}
	values := scenario.EncodeRows(rows)
	var matches [][]bool
	for _, pattern := range t.Delete {
		matching, err := scenario.Matching(pattern, rows, values)
		if err != nil {
			return err
		}
		if matches = append(matches, matching); !r.options.InvariantsOnly && !slices.Contains(matching, true) {
			return fmt.Errorf("no row of %s matches %s: it holds %s", name, pattern, scenario.DescribeRows(values))
		}
	}
	for i, row := range rows {
		if t.Clear || slices.ContainsFunc(matches, func(matching []bool) bool { return matching[i] }) {
			err = errors.Join(err, n.Write(ref.Scenario, r.trace.Cause, name, table.Write{Key: row.KeyText()}, func() error { return handle.Delete(row) }))
		}
	}
	for _, row := range t.Put {
		err = errors.Join(err, n.Write(ref.Scenario, r.trace.Cause, name, table.Write{Key: row.KeyText(), Value: row.Value}, func() error { return handle.Put(row) }))
	}
	return err
}
