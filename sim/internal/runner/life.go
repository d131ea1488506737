package runner

import (
	"errors"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

var errNoTable = errors.New("no system has registered it")

// life is the operator or an agent from one start to its death. It implements
// seam.Process, seam.Client and seam.Clock.
type life struct {
	run     *Run
	process *process
	node    *node
	task    *sched.Task
	log     *logrus.Logger
	lock    lock

	watches []*watch
	work    []work
	sweeps  []*sweep
	plugins []seam.CNI
	retries int
	// cause is the event that the main loop is acting on.
	cause int

	started, idle, ended bool
	// stirred means that something happened which a waiting ADD may be waiting for.
	stirred bool
}

type work struct {
	order, cause int
	run          func()
}

func newLife(p *process, cause int) *life {
	l := &life{run: p.run, process: p, node: p.node(), cause: cause, stirred: true}
	l.lock.run = p.run
	l.task = p.run.sched.Go(p.name, "", l.main)
	return l
}

func (l *life) main() {
	for _, s := range l.run.systems {
		start := s.Operator
		if l.node != nil {
			start = s.Agent
		}
		if start != nil {
			start(l, l.run)
		}
	}
	l.started = true
	l.scheduleSweeps()
	for {
		l.run.sched.Yield()
		if l.runNext() {
			continue
		}
		if l.stirred && l.node != nil {
			l.run.wakeWaiting(l.node, l.cause)
		}
		l.stirred, l.idle = false, true
		l.run.sched.Park()
	}
}

// runNext delivers one event or does one piece of work: the oldest with seed 0,
// and any otherwise.
func (l *life) runNext() bool {
	var ready []*watch
	var oldest *watch
	order := 0
	for _, w := range l.watches {
		if c, ok := w.Peek(); ok {
			if ready = append(ready, w); oldest == nil || c.Order < order {
				oldest, order = w, c.Order
			}
		}
	}
	choices := len(ready) + len(l.work)
	if choices == 0 {
		return false
	}
	switch choice := l.run.sched.Choose(choices); {
	case !l.run.sched.Ordered() && choice < len(ready):
		l.deliver(ready[choice])
	case !l.run.sched.Ordered():
		l.do(choice - len(ready))
	case oldest != nil && (len(l.work) == 0 || order < l.work[0].order):
		l.deliver(oldest)
	default:
		l.do(0)
	}
	return true
}

func (l *life) do(i int) {
	w := l.work[i]
	if i == 0 {
		l.work = l.work[1:]
	} else {
		l.work = slices.Delete(l.work, i, i+1)
	}
	l.cause = w.cause
	w.run()
}

func (l *life) record(e trace.Event) int {
	e.Actor, e.Node = l.process.name, l.Node()
	return l.run.record(e)
}

// post gives the main loop something to do.
func (l *life) post(cause int, run func()) {
	if l.ended || l.run.sched.Dying() {
		return
	}
	l.work = append(l.work, work{l.run.store.Order(), cause, run})
	l.wake()
}

// wake ends the main loop's wait for work, but not one for the lock or a resume.
func (l *life) wake() {
	if l.idle {
		l.idle = false
		l.run.sched.Wake(l.task)
	}
}

func (l *life) end() {
	l.ended = true
	for _, w := range l.watches {
		w.Close()
	}
}

// caughtUp also holds while the process itself is at work, so that an observer
// of its writes can ask.
func (l *life) caughtUp() bool {
	return l.retries == 0 && (l.idle || l.run.sched.Current() == l.task)
}

func (l *life) Node() string {
	if l.node == nil {
		return ""
	}
	return l.node.name
}

func (l *life) Client() seam.Client      { return l }
func (l *life) Clock() seam.Clock        { return l }
func (l *life) Lock() seam.Lock          { return &l.lock }
func (l *life) Bugs() seam.Bugs          { return l.run.options.Bugs }
func (l *life) Now() time.Duration       { return l.run.Now() }
func (l *life) ServeCNI(plugin seam.CNI) { l.plugins = append(l.plugins, plugin) }

func (l *life) AfterFunc(d time.Duration, f func()) (cancel func()) {
	if l.run.sched.Dying() {
		return func() {}
	}
	cause, cancelled := l.run.acting().cause, false
	fire := func() {
		l.post(cause, func() {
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
	stop := l.run.sched.After(d, fire)
	return func() {
		cancelled = true
		stop()
	}
}

func (l *life) OpenTable(name string, into any) error {
	if l.node == nil {
		return errors.New("the operator has no tables")
	}
	t := l.node.tables[name]
	if t == nil {
		return errNoTable
	}
	return t.Bind(into, &tableGate{l.run, l.node, name, t})
}
