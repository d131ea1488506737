package virtual

import (
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// instance is the operator or an agent from one start to its death. It implements
// seam.Process, seam.Client and seam.Clock.
type instance struct {
	plane   *ControlPlane
	process *process
	node    *world.Node
	task    *sched.Task
	log     *logrus.Logger
	lock    lock

	watches []*watch
	work    []work
	sweeps  []*sweep
	plugins []seam.CNI
	// retries counts the keys of its queues that wait for another try.
	retries int
	// cause is the event that the main loop is acting on.
	cause int

	started, idle, ended bool
	// cutOff means that it cannot reach the API.
	cutOff bool
	// progressed means that something happened which a waiting ADD may be waiting for.
	progressed bool
}

// work is something for the main loop to do. order is its turn among watch events.
type work struct {
	order, cause int
	run          func()
}

func (c *ControlPlane) newInstance(p *process, cause int) *instance {
	in := &instance{plane: c, process: p, node: c.nodeOf(p), lock: lock{plane: c}, cause: cause, progressed: true}
	in.cutOff = !c.world.ReachesAPI(in.node)
	in.task = c.sched.Go(p.name.String(), "", in.main)
	c.actors[in.task] = &actor{process: p, node: in.Node(), cause: &in.cause, share: &p.share}
	return in
}

// main starts each system's part of the process, and then is its main loop.
func (in *instance) main() {
	for _, s := range in.plane.world.Systems() {
		start := s.Operator
		if in.node != nil {
			start = s.Agent
		}
		if start != nil {
			start(in, in.plane.world)
		}
	}
	in.started = true
	if len(in.sweeps) > 0 || !in.plane.untraced(in.process) {
		in.scheduleSweeps()
	}
	for {
		in.plane.yield(opTurn)
		if in.runNext() {
			continue
		}
		if in.progressed && in.node != nil {
			in.plane.listener.AgentProgressed(in.node, in.cause)
		}
		in.progressed, in.idle = false, true
		in.plane.sched.Park()
	}
}

// runNext delivers one event or does one piece of work: the oldest with seed 0,
// and any otherwise.
func (in *instance) runNext() bool {
	var ready []*watch
	var oldest *watch
	order := 0
	for _, w := range in.watches {
		if c, ok := w.Peek(); ok {
			if ready = append(ready, w); oldest == nil || c.Order < order {
				oldest, order = w, c.Order
			}
		}
	}
	choices := len(ready) + len(in.work)
	if choices == 0 {
		return false
	}
	switch choice := in.plane.sched.Choose(choices); {
	case !in.plane.sched.Ordered() && choice < len(ready):
		in.deliver(ready[choice])
	case !in.plane.sched.Ordered():
		in.do(choice - len(ready))
	case oldest != nil && (len(in.work) == 0 || order < in.work[0].order):
		in.deliver(oldest)
	default:
		in.do(0)
	}
	return true
}

// queued counts the events and the work that the main loop could take now.
func (in *instance) queued() int {
	n := len(in.work)
	for _, w := range in.watches {
		n += w.Ready()
	}
	return n
}

func (in *instance) do(i int) {
	w := in.work[i]
	if i == 0 {
		in.work = in.work[1:]
	} else {
		in.work = slices.Delete(in.work, i, i+1)
	}
	in.cause = w.cause
	w.run()
}

func (in *instance) record(e trace.Event) int {
	e.Actor, e.Node = in.process.name, in.Node()
	return in.plane.trace.Record(e)
}

// post gives the main loop something to do.
func (in *instance) post(cause int, run func()) {
	if in.ended || in.plane.sched.Dying() {
		return
	}
	in.work = append(in.work, work{in.plane.store.Order(), cause, run})
	in.wake()
}

// wake ends the main loop's wait for work, but not one for the lock or a resume.
func (in *instance) wake() {
	if in.idle {
		in.idle = false
		in.plane.sched.Wake(in.task)
	}
}

func (in *instance) end() *death {
	d := &death{backlog: in.backlogged(), version: in.plane.store.Latest()}
	in.ended = true
	delete(in.plane.actors, in.task)
	for _, w := range in.watches {
		d.watched = append(d.watched, w.Kind)
		w.Close()
	}
	return d
}

func (in *instance) Node() string {
	if in.node == nil {
		return ""
	}
	return in.node.Name()
}

func (in *instance) Client() seam.Client      { return in }
func (in *instance) Clock() seam.Clock        { return in }
func (in *instance) Lock() seam.Lock          { return &in.lock }
func (in *instance) Bugs() seam.Bugs          { return in.plane.bugs }
func (in *instance) Now() time.Duration       { return in.plane.Now() }
func (in *instance) ServeCNI(plugin seam.CNI) { in.plugins = append(in.plugins, plugin) }

func (in *instance) AfterFunc(d time.Duration, f func()) (cancel func()) {
	if in.plane.sched.Dying() {
		return func() {}
	}
	cause, cancelled := *in.plane.acting().cause, false
	fire := func() {
		in.post(cause, func() {
			if !cancelled {
				f()
			}
		})
	}
	// The clock stands still while the cluster settles, so no timer would fire.
	if d <= 0 {
		fire()
		return func() { cancelled = true }
	}
	stop := in.plane.sched.After(d, fire)
	return func() {
		cancelled = true
		stop()
	}
}
