package runner

import (
	"slices"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// backoff is the wait after a number of failures in a row.
func backoff(failures int) time.Duration {
	return min(time.Second<<min(failures-1, 5), 30*time.Second)
}

type queue struct {
	life      *life
	name      string
	reconcile func(key string) error
	queued    map[string]bool
	failing   map[string]*retry
}

type retry struct {
	failures int
	cancel   func()
}

func (l *life) Queue(name string, reconcile func(key string) error) seam.Queue {
	return l.newQueue(name, reconcile)
}

func (l *life) newQueue(name string, reconcile func(key string) error) *queue {
	return &queue{life: l, name: name, reconcile: reconcile, queued: map[string]bool{}}
}

func (q *queue) Add(key string) { q.add(key, q.life.run.acting().cause) }

func (q *queue) add(key string, cause int) {
	if q.queued[key] || q.life.run.sched.Dying() {
		return
	}
	q.queued[key] = true
	q.life.post(cause, func() { q.run(key) })
}

func (q *queue) run(key string) {
	l := q.life
	delete(q.queued, key)
	previous := q.failing[key]
	if previous != nil {
		previous.cancel()
		delete(q.failing, key)
		l.retries--
		l.stirred = true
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
	cause := l.run.logged("error", what+": "+err.Error())
	next.cancel = l.run.sched.After(backoff(next.failures), func() { q.add(key, cause) })
	if q.failing == nil {
		q.failing = map[string]*retry{}
	}
	q.failing[key] = next
	l.retries++
}

type sweep struct {
	queue *queue
	// clean is the last event before a sweep that went through with nothing held.
	clean int
}

func (l *life) Sweep(name string, run func() error) {
	s := &sweep{}
	s.queue = l.newQueue(name, func(string) error {
		began, informed := len(l.run.events), len(l.process.holds) == 0
		l.stirred = true
		if err := run(); err != nil {
			return err
		}
		if informed {
			s.clean = began
			l.forgiveTamper()
		}
		return nil
	})
	l.sweeps = append(l.sweeps, s)
}

func (l *life) scheduleSweeps() {
	l.run.sched.After(seam.SweepInterval, func() {
		if l.ended {
			return
		}
		l.scheduleSweeps()
		cause := l.record(trace.Event{Type: trace.Sweep})
		for _, s := range l.sweeps {
			s.queue.add("", cause)
		}
		l.forgiveTamper()
	})
}

func (l *life) forgiveTamper() {
	if n := l.node; n != nil && !slices.ContainsFunc(l.sweeps, func(s *sweep) bool { return s.clean < n.tampered }) {
		n.tampered = 0
	}
}
