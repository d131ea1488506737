package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func (r *Run) apply(step scenario.Step) error {
	switch a := step.Action.(type) {
	case *scenario.Create:
		return r.create(a.Object)
	case *scenario.Update:
		return r.update(a)
	case *scenario.Delete:
		return r.delete(a)
	case *scenario.Signal:
		return r.signal(step.Verb, r.process(a.Process))
	case *scenario.Hold:
		r.process(a.Process).hold(a.Kinds)
	case *scenario.Release:
		r.process(a.Process).release(a)
	case *scenario.Fault:
		r.arm(step, a)
	case *scenario.Machine:
		return r.machine(step.Verb, a.Node)
	case *scenario.Tamper:
		return r.tamper(a)
	case *scenario.CNI:
		return r.extraCall(a)
	case *scenario.Advance:
		return r.advance(a.By)
	case *scenario.Send:
		return r.send(a)
	case *scenario.Inject:
		return r.inject(a)
	case *scenario.Probe:
		return r.probeCluster(r.Calm())
	case *scenario.Check:
		return r.check(a)
	case *scenario.Custom:
		return r.custom(step.Subject, a)
	case *scenario.Together:
		return r.together(a.Steps)
	default:
		return fmt.Errorf("the engine has no verb %s", step.Verb)
	}
	return nil
}

func (r *Run) together(steps []scenario.Step) error {
	for _, step := range steps {
		if err := r.apply(step); err != nil {
			return fmt.Errorf("%s: %w", title(step), err)
		}
	}
	return nil
}

func (r *Run) machine(verb, name string) error {
	n, err := r.node(name)
	if err != nil {
		return err
	}
	if verb == "reboot" {
		return r.reboot(n)
	}
	return r.setCut(n, verb == "cut")
}

func (r *Run) custom(subject string, c *scenario.Custom) error {
	if err := r.SyncUnderlay(); err != nil {
		return err
	}
	err := c.Verb.Run(r, subject, c.Options)
	if mismatch := (*sim.Mismatch)(nil); r.options.InvariantsOnly && errors.As(err, &mismatch) {
		return nil
	}
	return err
}

func (r *Run) tamper(t *scenario.Tamper) error {
	n, err := r.node(t.Node)
	if err != nil {
		return err
	}
	n.tampered = len(r.events)
	r.disturbNode(n)
	handle := n.tables[t.Table.Name]
	rows, err := handle.Rows()
	if err != nil {
		return err
	}
	values := encodeRows(rows)
	for _, pattern := range t.Delete {
		if !r.options.InvariantsOnly && !slices.ContainsFunc(values, matcher(pattern)) {
			return fmt.Errorf("no row of %s matches %s: it holds %s", t.Table.Name, pattern, describeRows(values))
		}
	}
	for i, row := range rows {
		if t.Clear || slices.ContainsFunc(t.Delete, func(pattern *yamldoc.Value) bool { return matcher(pattern)(values[i]) }) {
			err = errors.Join(err, n.write(trace.Scenario, r.cause, t.Table.Name, table.Write{Key: row.KeyText()}, func() error { return handle.Delete(row) }))
		}
	}
	for _, row := range t.Put {
		err = errors.Join(err, n.write(trace.Scenario, r.cause, t.Table.Name, table.Write{Key: row.KeyText(), Value: row.Value}, func() error { return handle.Put(row) }))
	}
	return err
}
