package kube

import (
	"cmp"
	"sync"

	"github.com/netchurn/netchurn/internal/ref"
)

// generations counts the writes to each resource. It is safe for concurrent use.
type generations struct {
	mu           sync.Mutex
	counts       map[string]uint64
	sum, harness uint64
	// writers has those of each resource that real processes have written since takeWriters was called.
	writers map[string]writers
}

// writers has the process that wrote each object, by its name, or the API server if
// several did. A request that creates has no name.
type writers map[string]ref.Ref

func (w writers) of(name string) ref.Ref { return cmp.Or(w[name], w[""], ref.APIServer) }

// raise follows a write of the harness.
func (g *generations) raise(resource string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts[resource]++
	g.sum, g.harness = g.sum+1, g.harness+1
}

// raiseFor follows a write of a real process.
func (g *generations) raiseFor(writer ref.Ref, resource, name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts[resource]++
	if g.sum++; g.writers[resource] == nil {
		g.writers[resource] = writers{}
	}
	if other, written := g.writers[resource][name]; written && other != writer {
		writer = ref.APIServer
	}
	g.writers[resource][name] = writer
}

func (g *generations) of(resource string) uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.counts[resource]
}

func (g *generations) total() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sum
}

func (g *generations) byHarness() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.harness
}

func (g *generations) takeWriters() map[string]writers {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.writers
	g.writers = map[string]writers{}
	return taken
}
