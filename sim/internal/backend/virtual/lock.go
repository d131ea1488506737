package virtual

import "github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"

// lock is a node's lock. It belongs to the agent's instance, and so goes with it.
type lock struct {
	plane   *ControlPlane
	holder  *sched.Task
	waiting []*sched.Task
}

func (l *lock) Lock() {
	s := l.plane.sched
	l.plane.yield(opRead)
	if l.holder == s.Current() {
		panic("the node's lock is not reentrant")
	}
	for l.holder != nil {
		l.waiting = append(l.waiting, s.Current())
		s.Park()
	}
	l.holder = s.Current()
}

func (l *lock) Unlock() {
	s := l.plane.sched
	if s.Dying() {
		return
	}
	if l.holder != s.Current() {
		panic("unlock of a lock that this process does not hold")
	}
	l.release(l.holder)
}

// release frees the lock if the task holds it.
func (l *lock) release(task *sched.Task) {
	if l.holder != task {
		return
	}
	l.holder = nil
	for _, waiter := range l.waiting {
		l.plane.sched.Wake(waiter)
	}
	l.waiting = nil
}
