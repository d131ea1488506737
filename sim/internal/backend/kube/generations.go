package kube

import (
	"sync"

	"github.com/netchurn/netchurn/internal/ref"
)

// generations counts the writes to each resource. It is safe for concurrent use.
type generations struct {
	mu     sync.Mutex
	counts map[string]uint64
	sum    uint64
	// writers has the last real process that wrote each resource, since takeWriters was called.
	writers map[string]ref.Ref
}

// raise follows a write. The harness is the zero writer.
func (g *generations) raise(resource string, writer ref.Ref) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts[resource]++
	if g.sum++; writer != (ref.Ref{}) {
		g.writers[resource] = writer
	}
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

func (g *generations) takeWriters() map[string]ref.Ref {
	g.mu.Lock()
	defer g.mu.Unlock()
	writers := g.writers
	g.writers = map[string]ref.Ref{}
	return writers
}
