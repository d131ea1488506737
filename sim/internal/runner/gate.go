package runner

import (
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// actor is who is running now, and why.
type actor struct {
	process *process
	node    string
	cause   int
}

// acting has no process outside the control plane, or while a dead task unwinds.
func (r *Run) acting() actor {
	task := r.sched.Current()
	if task == nil || r.sched.Dying() || task.Name == kubeletName {
		return actor{cause: r.cause}
	}
	p := r.processes[task.Name]
	if p.life != nil {
		return actor{p, p.life.Node(), p.life.cause}
	}
	for _, sb := range p.sandboxes {
		if sb.task == task {
			return actor{p, sb.node.name, sb.cause}
		}
	}
	return actor{process: p}
}

// before comes before every operation of every process. Others may run, and the
// process may freeze or die. It returns the failure that is due, if any.
func (r *Run) before(read bool, target, key string) (a actor, failure *fault) {
	r.sched.Yield()
	a = r.acting()
	p := a.process
	r.freeze(p)
	crash, pause := false, false
	for _, f := range p.faults {
		if f.verb != "fail" && f.trips(read, target) {
			crash, pause = crash || f.verb == "crash", pause || f.verb == "pause"
		}
	}
	event := trace.Event{Cause: a.cause, Actor: p.name, Node: a.node, Type: trace.Pause, Target: target, Key: key}
	if crash {
		event.Type = trace.Crash
		r.cause = r.record(event)
		r.kill(p)
	}
	if pause {
		r.record(event)
		p.paused = true
		r.freeze(p)
	}
	for _, f := range p.faults {
		if f.verb == "fail" && f.trips(read, target) {
			failure = f
		}
	}
	return a, failure
}

func (r *Run) freeze(p *process) {
	for p.paused {
		p.frozen = append(p.frozen, r.sched.Current())
		r.sched.Park()
	}
}

// write lets a fault have its way with a write, and traces a failure.
func (r *Run) write(target, key string, apply func(a actor) error) error {
	a, failure := r.before(false, target, key)
	var err error
	if failure == nil || failure.Error == lostReply {
		if err = apply(a); cluster.AtLimit(err) {
			r.sched.Abort(fmt.Errorf("%s writes %s[%s]: %w", a.process.name, target, key, err))
		}
	}
	if failure != nil {
		err = failure.err(target, key)
	}
	if err != nil {
		r.record(trace.Event{Cause: a.cause, Actor: a.process.name, Node: a.node, Type: trace.Failed, Target: target, Key: key, Detail: err.Error()})
	}
	return err
}

// tableGate implements table.Gate.
type tableGate struct {
	run   *Run
	node  *node
	name  string
	table *nodeTable
}

func (g *tableGate) Read() error {
	g.run.before(true, g.table.target, "")
	return nil
}

func (g *tableGate) Write(w table.Write, apply func() error) error {
	return g.run.write(g.table.target, w.Key, func(a actor) error {
		counts := &a.process.counts
		if counts.tableWrites == nil {
			counts.tableWrites = map[string]int{}
		}
		counts.tableWrites[g.name]++
		return g.node.write(a.process.name, a.cause, g.name, w, apply)
	})
}

// write changes a table, for a process or for tamper.
func (n *node) write(writer string, cause int, name string, w table.Write, apply func() error) error {
	n.wrote(name)
	if name == string(kernel.Links) {
		n.wrote(string(kernel.Routes), string(kernel.Neighbors))
		n.run.generation++
	}
	if err := apply(); err != nil {
		return err
	}
	e := trace.Event{Cause: cause, Actor: writer, Node: n.name, Type: trace.Remove, Target: n.tables[name].target, Key: w.Key}
	if w.Value.IsValid() {
		e.Type = trace.Put
		if !n.run.options.Terse {
			e.Detail = string(yamldoc.AppendFields(nil, w.Value.Interface()))
		}
	}
	n.run.record(e)
	return nil
}

func (l *life) Get(kind, name string) (*seam.Object, error) {
	l.run.before(true, "api/"+kind, name)
	if o := l.run.Get(kind, name); o != nil {
		return o, nil
	}
	return nil, &notFoundError{kind, name}
}

// notFoundError is cheap to make, since looking for what is not there is common.
type notFoundError struct{ kind, name string }

func (e *notFoundError) Error() string { return "get " + e.kind + "/" + e.name + ": not found" }
func (e *notFoundError) Unwrap() error { return seam.ErrNotFound }

func (l *life) List(kind string, selector map[string]string) ([]*seam.Object, error) {
	a, _ := l.run.before(true, "api/"+kind, "")
	a.process.counts.apiLists++
	return append([]*seam.Object(nil), l.run.store.List(kind, selector)...), nil
}

func (l *life) Create(o *seam.Object) (*seam.Object, error) {
	return l.writeObject(o, l.run.store.Create)
}

func (l *life) Update(o *seam.Object) (*seam.Object, error) {
	return l.writeObject(o, l.run.store.Update)
}

func (l *life) Delete(o *seam.Object) error {
	_, err := l.writeObject(o, func(o *seam.Object) (*seam.Object, error) { return nil, l.run.store.Delete(o) })
	return err
}

func (l *life) writeObject(o *seam.Object, write func(*seam.Object) (*seam.Object, error)) (stored *seam.Object, _ error) {
	r, target := l.run, "api/"+o.Kind
	err := r.write(target, o.Name, func(a actor) (err error) {
		version := r.store.Latest()
		r.writer, r.cause = a.process.name, a.cause
		if stored, err = write(o); err == nil && r.store.Latest() == version {
			r.record(trace.Event{Cause: a.cause, Actor: a.process.name, Type: trace.Update, Target: target, Key: o.Name, Detail: "no change"})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
