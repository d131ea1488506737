// Package sched runs coroutines one at a time, in an order that a seed chooses,
// under a virtual clock.
package sched

import (
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/stablehash"
)

// PanicError is a panic in a task.
type PanicError struct {
	Task, Value, Stack string
	// Site is the file and line that panicked.
	Site string
}

func (e *PanicError) Error() string { return e.Task + " panicked: " + e.Value }

// Scheduler owns the tasks and the clock. With seed 0, tasks run in the order
// in which they became ready, each until it parks.
type Scheduler struct {
	clock
	seed, stepSeed uint64
	// round counts steps, so that tasks notice a new one.
	round    int
	runnable []*Task
	tasks    map[*Task]struct{}
	current  *Task
	// awaited are the events in real time that parked tasks wait for.
	awaited []awaited
	err     error
}

// Task is a coroutine.
type Task struct {
	// Name is the process that the task works for.
	Name string

	id       uint64
	round    int
	draws    uint64
	priority uint64
	ready    bool
	dead     bool

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// killed unwinds a dead task.
type killed struct{}

// New makes a scheduler.
func New(seed uint64) *Scheduler {
	return &Scheduler{seed: seed, tasks: map[*Task]struct{}{}}
}

// BeginStep makes later choices depend on the step's seed, and on nothing that went before.
func (s *Scheduler) BeginStep(seed uint64) {
	s.stepSeed = seed
	s.round++
}

// Current is the running task, or nil.
func (s *Scheduler) Current() *Task { return s.current }

// Dying reports whether the running code is the unwinding of a killed task.
func (s *Scheduler) Dying() bool { return s.current != nil && s.current.dead }

// Go makes a ready task. id tells it from others of the same name.
func (s *Scheduler) Go(name, id string, f func()) *Task {
	t := &Task{Name: name, id: stablehash.Text(stablehash.Text(0, name), id)}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		defer s.finish(t)
		growStack(0)
		f()
	})
	s.tasks[t] = struct{}{}
	s.Wake(t)
	return t
}

// growStack makes the runtime grow a new stack once, while there is nothing on it to move.
//
//go:noinline
func growStack(i int) byte {
	var frame [12 << 10]byte
	return frame[i]
}

func (s *Scheduler) finish(t *Task) {
	if value := recover(); value != nil && !t.dead {
		s.Abort(&PanicError{t.Name, fmt.Sprint(value), string(debug.Stack()), panicSite()})
	}
	s.forget(t)
}

// panicSite returns the first frame below the deferred call that is not the runtime's.
func panicSite() string {
	for skip := 2; ; skip++ {
		pc, file, line, ok := runtime.Caller(skip)
		if !ok || !strings.HasPrefix(runtime.FuncForPC(pc).Name(), "runtime.") {
			return fmt.Sprintf("%s:%d", file, line)
		}
	}
}

func (s *Scheduler) forget(t *Task) {
	t.dead = true
	s.unready(t)
	s.stopAwaiting(t)
	delete(s.tasks, t)
}

func (s *Scheduler) unready(t *Task) {
	if t.ready {
		t.ready = false
		s.runnable = slices.DeleteFunc(s.runnable, func(o *Task) bool { return o == t })
	}
}

// Wake makes a parked task ready.
func (s *Scheduler) Wake(t *Task) {
	if t.ready || t.dead {
		return
	}
	t.ready = true
	t.priority = s.draw(t)
	s.runnable = append(s.runnable, t)
}

// Park blocks the running task until it is woken.
func (s *Scheduler) Park() {
	t := s.alive()
	s.unready(t)
	s.leave(t)
}

// Yield lets any other ready task run first.
func (s *Scheduler) Yield() {
	t := s.alive()
	t.priority = s.draw(t)
	if s.err != nil || s.pick() != t {
		s.leave(t)
	}
}

// Choose returns a number below n for the running task: 0 with seed 0.
func (s *Scheduler) Choose(n int) int {
	return int(s.draw(s.current) % uint64(n))
}

// Ordered reports whether the seed is 0.
func (s *Scheduler) Ordered() bool { return s.seed == 0 }

func (s *Scheduler) alive() *Task {
	if s.current == nil {
		panic("a seam was used outside any process")
	}
	if s.current.dead {
		panic(killed{})
	}
	return s.current
}

func (s *Scheduler) leave(t *Task) {
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// Kill ends a task where it stands. If that is the running one, it does not return.
func (s *Scheduler) Kill(t *Task) {
	if t.dead {
		return
	}
	s.forget(t)
	if t == s.current {
		panic(killed{})
	}
	killer := s.current
	s.current = t
	t.stop()
	s.current = killer
}

// Abort makes Settle return err, unless it has an error already.
func (s *Scheduler) Abort(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Settle runs tasks until none is ready or in Await, or until Abort is called.
func (s *Scheduler) Settle() error {
	for s.err == nil && len(s.runnable)+len(s.awaited) > 0 {
		if len(s.runnable) == 0 {
			s.wakeAwaiting()
		}
		s.current = s.pick()
		s.current.resume()
		s.current = nil
	}
	return s.err
}

// Close kills every task.
func (s *Scheduler) Close() {
	for t := range s.tasks {
		s.Kill(t)
	}
}

// pick takes the lowest priority. A task keeps a high draw until the others draw
// higher, which gives long delays as well as fine interleavings.
func (s *Scheduler) pick() *Task {
	best := s.runnable[0]
	if s.seed != 0 {
		for _, t := range s.runnable[1:] {
			if t.priority < best.priority {
				best = t
			}
		}
	}
	return best
}

func (s *Scheduler) draw(t *Task) uint64 {
	if s.seed == 0 {
		return 0
	}
	if t.round != s.round {
		t.round, t.draws = s.round, 0
	}
	t.draws++
	return stablehash.Mix(stablehash.Mix(s.stepSeed^t.id) + t.draws)
}
