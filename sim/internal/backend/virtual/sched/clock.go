package sched

import (
	"container/heap"
	"time"
)

type clock struct {
	now    time.Duration
	timers timerHeap
	made   int
}

type timer struct {
	at    time.Duration
	order int
	fire  func()
}

// Now is virtual time.
func (c *clock) Now() time.Duration { return c.now }

// Timers counts those whose time has not come, cancelled or not.
func (c *clock) Timers() int { return len(c.timers) }

// After calls f, outside any task, once the clock has moved on by d.
func (c *clock) After(d time.Duration, f func()) (cancel func()) {
	c.made++
	t := &timer{c.now + d, c.made, f}
	heap.Push(&c.timers, t)
	return func() { t.fire = nil }
}

// Tick moves the clock to the next timer and fires all that are due then. If
// there is none until limit, it moves the clock there and returns false.
func (c *clock) Tick(limit time.Duration) bool {
	fired := false
	for len(c.timers) > 0 && c.timers[0].at <= limit {
		t := c.timers[0]
		heap.Pop(&c.timers)
		if t.fire != nil {
			c.now, limit, fired = t.at, t.at, true
			t.fire()
		}
	}
	c.now = limit
	return fired
}

type timerHeap []*timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *timerHeap) Push(x any) {
	t, _ := x.(*timer)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
