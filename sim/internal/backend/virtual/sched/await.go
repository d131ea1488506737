package sched

import (
	"reflect"
	"slices"
)

// awaited is an event in real time, with the task that waits for it.
type awaited struct {
	task *Task
	done <-chan struct{}
}

// Await parks the running task until done is closed, and all other ready tasks have run.
// The clock stands still meanwhile. No seed decides the order in which such tasks go on.
func (s *Scheduler) Await(done <-chan struct{}) {
	s.awaited = append(s.awaited, awaited{s.alive(), done})
	s.Park()
}

// wakeAwaiting blocks until one of the awaited events has happened, and wakes its task.
func (s *Scheduler) wakeAwaiting() {
	cases := make([]reflect.SelectCase, len(s.awaited))
	for i, a := range s.awaited {
		cases[i] = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(a.done)}
	}
	i, _, _ := reflect.Select(cases)
	t := s.awaited[i].task
	s.stopAwaiting(t)
	s.Wake(t)
}

func (s *Scheduler) stopAwaiting(t *Task) {
	s.awaited = slices.DeleteFunc(s.awaited, func(a awaited) bool { return a.task == t })
}
