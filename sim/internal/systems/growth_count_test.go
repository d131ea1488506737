package systems_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// counter adds up the objects that systems list, from the world or from their caches.
type counter struct{ listed int }

func counted[T any](c *counter, list []T) []T {
	c.listed += len(list)
	return list
}

// operations also counts allocations, which show the listing of a table and most other work.
func (c *counter) operations() float64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(c.listed) + float64(memory.Mallocs)
}

type countingWorld struct {
	*world.World
	*counter
}

func (w countingWorld) List(kind string) []*seam.Object {
	return counted(w.counter, w.World.List(kind))
}
func (w countingWorld) Pods() []*sim.Pod { return counted(w.counter, w.World.Pods()) }

type countingProcess struct {
	seam.Process
	*counter
}

func (p countingProcess) Client() seam.Client { return countingClient{p.Process.Client(), p.counter} }

type countingClient struct {
	seam.Client
	*counter
}

func (c countingClient) Watch(kind string, handle func(seam.Event)) seam.Cache {
	return countingCache{c.Client.Watch(kind, handle), c.counter}
}

type countingCache struct {
	seam.Cache
	*counter
}

func (c countingCache) List() []*seam.Object { return counted(c.counter, c.Cache.List()) }

func (c *counter) attach(all []sim.System) []sim.System {
	for i := range all {
		s := &all[i]
		for _, part := range []*func(seam.Process, sim.World){&s.Operator, &s.Agent} {
			if start := *part; start != nil {
				*part = func(p seam.Process, w sim.World) { start(countingProcess{p, c}, w) }
			}
		}
		s.Invariants = slices.Clone(s.Invariants)
		for j, invariant := range s.Invariants {
			s.Invariants[j].Check = func(w sim.World) error { return invariant.Check(countingWorld{w.(*world.World), c}) }
		}
		if observe := s.Observe; observe != nil {
			s.Observe = func(w sim.World, writer string, e seam.Event) { observe(countingWorld{w.(*world.World), c}, writer, e) }
		}
	}
	return all
}

func TestOperationsGrowWithTheCountOfEachKind(t *testing.T) {
	for _, c := range growthCases() {
		t.Run(c.String(), func(t *testing.T) {
			counter := new(counter)
			all, count := counter.attach(withNotes()), max(c.count/5, 2)
			few, many := c.play(t, all, count, counter.operations), c.play(t, all, 10*count, counter.operations)
			limit := 15.0
			if c.quadratic {
				limit = 100
			}
			for i, stage := range stages {
				t.Logf("%s %.1f", stage, many[i]/few[i])
				assert.LessOrEqual(t, many[i]/few[i], limit, stage)
			}
		})
	}
}
