package virtual

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// queue implements seam.Queue.
type queue struct {
	instance  *instance
	name      string
	reconcile func(key string) error
	queued    map[string]bool
	failing   map[string]*retry
	// folded has, for a ledger, the events that asked for a key which was queued already.
	folded map[string][]int
}

type retry struct {
	failures int
	cancel   func()
}

func (in *instance) Queue(name string, reconcile func(key string) error) seam.Queue {
	return in.newQueue(name, reconcile)
}

func (in *instance) newQueue(name string, reconcile func(key string) error) *queue {
	return &queue{instance: in, name: name, reconcile: reconcile, queued: map[string]bool{}}
}

func (q *queue) Add(key string) { q.add(key, *q.instance.plane.acting().cause) }

func (q *queue) add(key string, cause int) {
	if q.instance.plane.sched.Dying() {
		return
	}
	if q.queued[key] {
		q.fold(key, cause)
		return
	}
	q.queued[key] = true
	q.instance.post(cause, func() { q.run(key) })
}

func (q *queue) fold(key string, cause int) {
	if q.instance.plane.trace.Ledger == nil {
		return
	}
	if q.folded == nil {
		q.folded = map[string][]int{}
	}
	q.folded[key] = append(q.folded[key], cause)
}

func (q *queue) run(key string) {
	in := q.instance
	delete(q.queued, key)
	if in.plane.trace.Ledger != nil {
		in.plane.acting().current().Events = slices.DeleteFunc(slices.Compact(q.folded[key]), func(id int) bool { return id == in.cause })
		delete(q.folded, key)
	}
	previous := q.failing[key]
	if previous != nil {
		previous.cancel()
		delete(q.failing, key)
		in.retries--
		in.progressed = true
	}
	err := q.reconcile(key)
	if err == nil {
		return
	}
	next := &retry{failures: 1}
	if previous != nil {
		next.failures += previous.failures
	}
	what := q.name
	if key != "" {
		what += " " + key
	}
	cause := in.plane.log("error", what+": "+err.Error())
	next.cancel = in.plane.sched.After(backend.Backoff(next.failures), func() { q.add(key, cause) })
	if q.failing == nil {
		q.failing = map[string]*retry{}
	}
	q.failing[key] = next
	in.retries++
}

type sweep struct {
	queue *queue
	// clean is the last event before its latest run that succeeded with no events held.
	clean int
}

func (in *instance) Sweep(name string, run func() error) {
	s := &sweep{}
	s.queue = in.newQueue(name, func(string) error {
		began, informed := in.plane.trace.Latest(), len(in.process.held) == 0
		in.progressed = true
		if err := run(); err != nil {
			return err
		}
		if informed {
			s.clean = began
			in.clearTampered()
		}
		return nil
	})
	in.sweeps = append(in.sweeps, s)
}

func (in *instance) scheduleSweeps() {
	in.plane.sched.After(seam.SweepInterval, func() {
		if in.ended {
			return
		}
		in.scheduleSweeps()
		cause := in.record(trace.Event{Type: trace.Sweep})
		for _, s := range in.sweeps {
			s.queue.add("", cause)
		}
		in.clearTampered()
	})
}

// clearTampered ends the node's time of being tampered with, once every sweep has run since.
func (in *instance) clearTampered() {
	if n := in.node; n != nil && !slices.ContainsFunc(in.sweeps, func(s *sweep) bool { return s.clean < n.TamperedAt }) {
		n.TamperedAt = 0
	}
}
