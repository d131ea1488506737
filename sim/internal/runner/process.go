package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	agentPrefix = "agent/"
	cniPrefix   = "cni/"
)

// process is what outlasts a restart: the name, and what the scenario has done to it.
type process struct {
	run  *Run
	name string
	// life is the running operator or agent.
	life *life
	// down is set on a CNI process that was stopped or crashed.
	down bool
	// sandboxes are a CNI process's, oldest first: those that are alive, and the
	// last two for late calls.
	sandboxes []*sandbox
	made      int

	paused bool
	frozen []*sched.Task
	holds  map[string]bool
	faults []*fault
	counts counts
}

// counts is what a process did since it was last checked.
type counts struct {
	tableWrites map[string]int
	apiLists    int
	logged      []string
}

func (r *Run) process(name string) *process {
	p := r.processes[name]
	if p == nil {
		p = &process{run: r, name: name, holds: map[string]bool{}}
		r.processes[name] = p
	}
	return p
}

func (p *process) isCNI() bool { return strings.HasPrefix(p.name, cniPrefix) }

// node is an agent's machine, or nil.
func (p *process) node() *node {
	if name, ok := strings.CutPrefix(p.name, agentPrefix); ok {
		return p.run.nodes.get(name)
	}
	return nil
}

// exists is false for the agent of a machine that is gone or yet to come.
func (p *process) exists() bool { return !strings.HasPrefix(p.name, agentPrefix) || p.node() != nil }

func (p *process) caughtUp() bool {
	if p.isCNI() {
		return !p.down && !p.paused && !slices.ContainsFunc(p.sandboxes, (*sandbox).busy)
	}
	return p.life != nil && !p.paused && len(p.holds) == 0 && p.life.caughtUp()
}

func (r *Run) note(p *process, t trace.Type, target, key string) int {
	e := trace.Event{Cause: r.cause, Actor: p.name, Type: t, Target: target, Key: key}
	if n := p.node(); n != nil {
		e.Node = n.name
	}
	return r.record(e)
}

func (r *Run) start(p *process) {
	started := r.note(p, trace.Start, "", "")
	if !p.isCNI() {
		p.life = newLife(p, started)
		return
	}
	p.down = false
	for _, sb := range p.sandboxes {
		r.kick(sb, started)
	}
}

func (r *Run) stop(p *process) {
	if p.life != nil || p.isCNI() && !p.down {
		r.note(p, trace.Stop, "", "")
		r.kill(p)
	}
}

// kill ends every task of a process. The running task, which does not return
// from that, goes last.
func (r *Run) kill(p *process) {
	p.paused, p.frozen = false, nil
	var tasks []*sched.Task
	sandboxes := p.sandboxes
	if l := p.life; l != nil {
		p.life = nil
		l.end()
		tasks = append(tasks, l.task)
		if l.node != nil {
			sandboxes = l.node.sandboxes
		}
	}
	p.down = p.isCNI()
	for _, sb := range slices.Clone(sandboxes) {
		if task := r.abandonCall(sb); task != nil {
			tasks = append(tasks, task)
		}
	}
	current := r.sched.Current()
	for _, task := range tasks {
		if task != current {
			r.sched.Kill(task)
		}
	}
	if current != nil && slices.Contains(tasks, current) {
		r.sched.Kill(current)
	}
}

// revive starts or resumes a process, and reports whether it needed either.
func (r *Run) revive(p *process) bool {
	switch {
	case p.paused:
		r.note(p, trace.Resume, "", "")
		p.paused = false
		for _, task := range p.frozen {
			r.sched.Wake(task)
		}
		p.frozen = nil
	case p.down, !p.isCNI() && p.life == nil && p.exists():
		r.start(p)
	default:
		return false
	}
	return true
}

func (r *Run) signal(verb string, p *process) error {
	if !p.exists() {
		return fmt.Errorf("%s has no machine", p.name)
	}
	switch verb {
	case "stop":
		r.stop(p)
	case "restart":
		r.stop(p)
		r.start(p)
	default:
		// With nothing to undo, the step ends the wait for a crash or a pause.
		if !r.revive(p) {
			p.disarm(map[string]string{"start": "crash", "resume": "pause"}[verb])
		}
	}
	return nil
}

func (p *process) watches(kinds []string) (watches []*watch) {
	if p.life != nil {
		for _, w := range p.life.watches {
			if slices.Contains(kinds, w.Kind) {
				watches = append(watches, w)
			}
		}
	}
	return watches
}

func (p *process) hold(kinds []string) {
	for _, kind := range kinds {
		p.holds[kind] = true
	}
	for _, w := range p.watches(kinds) {
		w.Hold()
	}
}

func (p *process) release(o *scenario.Release) {
	watches := p.watches(o.Kinds)
	all := o.Count == 0 && len(o.Only) == 0
	for _, w := range watches {
		if all && len(w.Held()) > 0 {
			p.life.record(trace.Event{Cause: p.run.cause, Type: trace.Released, Target: w.target, Detail: o.As})
		}
		switch o.As {
		case "coalesced":
			w.Coalesce()
		case "relist":
			w.Relist()
		}
	}
	if all {
		for _, kind := range o.Kinds {
			delete(p.holds, kind)
		}
		for _, w := range watches {
			w.Release()
		}
	} else {
		releaseSome(watches, o)
	}
	if p.life != nil {
		p.life.wake()
	}
}

// releaseSome counts across kinds, in the order in which events were queued.
func releaseSome(watches []*watch, o *scenario.Release) {
	var chosen []int
	for _, w := range watches {
		for _, c := range w.Held() {
			if c.Name != "" && (len(o.Only) == 0 || slices.Contains(o.Only, w.Kind+"/"+c.Name)) {
				chosen = append(chosen, c.Order)
			}
		}
	}
	slices.Sort(chosen)
	chosen = chosen[:min(len(chosen), cmp.Or(o.Count, len(chosen)))]
	for _, w := range watches {
		w.Let(func(c store.Change) bool {
			_, ok := slices.BinarySearch(chosen, c.Order)
			return ok
		})
	}
}
