package kube

import (
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// failures is a row of operations that faults have failed.
type failures struct {
	first time.Time
	// retryBy is the time by which the work should have been tried again.
	retryBy time.Time
}

// longestBackoff bounds the wait that a row of failures earns.
const longestBackoff = 30 * time.Second

// add allows for a back-off that doubles, whose next wait is as long as all before it together.
func (f *failures) add(retry time.Duration) {
	now := time.Now()
	if now.After(f.retryBy) {
		f.first = now
	}
	f.retryBy = now.Add(retry + min(2*now.Sub(f.first), longestBackoff))
}

// faulted returns whether the instance is paused, and how long it may yet wait before a retry.
func (in *instance) faulted() (paused bool, backoff time.Duration) {
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	return in.paused, max(0, time.Until(in.failures.retryBy))
}

func (c *ControlPlane) Behind(name ref.Ref) world.Lag {
	if !c.isReal(name) {
		return c.ControlPlane.Behind(name)
	}
	p := c.process(name)
	lag := world.Lag{Stopped: p.instance == nil, Held: p.held}
	if in := p.instance; in != nil {
		paused, backoff := in.faulted()
		lag.Paused, lag.Retrying, lag.Busy, lag.CutOff = paused, backoff > 0, !in.readiness.ready, in.cutOff
	}
	return lag
}

func (c *ControlPlane) AllCaughtUp() bool {
	return c.ControlPlane.AllCaughtUp() &&
		!slices.ContainsFunc(c.sortedProcesses(), func(p *process) bool { return c.exists(p) && !c.Behind(p.name).None() })
}

func (c *ControlPlane) Informed(name ref.Ref, kind string) bool {
	if !c.isReal(name) {
		return c.ControlPlane.Informed(name, kind)
	}
	in := c.process(name).instance
	return in != nil && !in.status.Withheld
}

func (c *ControlPlane) Watched(kind string) bool {
	return c.watched[c.mirror.resources[kind].Name()] || c.ControlPlane.Watched(kind)
}

func (c *ControlPlane) Backlogged() []ref.Ref {
	names := c.ControlPlane.Backlogged()
	for _, p := range c.processes {
		if c.exists(p) && c.backlogged(p) {
			names = append(names, p.name)
		}
	}
	slices.SortFunc(names, ref.Ref.Compare)
	return names
}

// death is the state in which an instance ended.
type death struct {
	backlog bool
	// generations has that of each resource that it watched.
	generations map[string]uint64
}

func (in *instance) deathNow() *death {
	d := &death{backlog: in.backlogged(), generations: map[string]uint64{}}
	for _, resource := range in.status.Watched {
		d.generations[resource] = in.plane.mirror.generations.of(resource)
	}
	return d
}

func (c *ControlPlane) backlogged(p *process) bool {
	switch {
	case p.instance != nil:
		return p.instance.backlogged()
	case p.death == nil || p.death.backlog:
		return true
	}
	for resource, generation := range p.death.generations {
		if c.mirror.generations.of(resource) != generation {
			return true
		}
	}
	return false
}

func (in *instance) backlogged() bool {
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	// Some work is retried only by the next sync.
	recovering := time.Since(in.failures.retryBy) < in.launch.Periods.Sync
	return in.paused || recovering || !in.readiness.ready || in.status.Withheld
}

func (c *ControlPlane) Periods() (longest time.Duration) {
	for _, in := range c.instances() {
		longest = max(longest, in.periods())
	}
	return longest
}

// periods is the time from now within which the instance should have retried, and then synced.
func (in *instance) periods() time.Duration {
	_, backoff := in.faulted()
	declared := in.launch.Periods
	return declared.Debounce + max(declared.Retry, backoff) + declared.Sync
}

// clearTampered ends a node's time of being tampered with, once its agents have had their periods.
func (c *ControlPlane) clearTampered(n *world.Node) {
	since := c.Now() - c.trace.Events[n.TamperedAt-1].Time
	if !slices.ContainsFunc(c.processesOn(n), func(p *process) bool { return !c.Behind(p.name).None() || since <= p.instance.periods() }) {
		n.TamperedAt = 0
	}
}
