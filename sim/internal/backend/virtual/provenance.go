package virtual

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// sources gathers what an actor's next write comes from, in a run that has a ledger.
type sources struct {
	trace.Provenance
	// cause is the event that the actor was acting on when these were gathered.
	cause int
}

// current drops what was gathered for an earlier event.
func (a *actor) current() *trace.Provenance {
	if a.sources.cause != *a.cause {
		a.sources = sources{cause: *a.cause}
	}
	return &a.sources.Provenance
}

func (a *actor) noteReading(r trace.Reading) {
	// A handler often reads one thing again and again. A long list is not searched.
	const recent = 16
	p := a.current()
	if !slices.Contains(p.Reads[max(len(p.Reads)-recent, 0):], r) {
		p.Reads = append(p.Reads, r)
	}
}

// withSources calls write, whose event then has what the actor has gathered.
func (c *ControlPlane) withSources(a *actor, write func(*actor) error) error {
	ledger := c.trace.Ledger
	if ledger == nil {
		return write(a)
	}
	ledger.Next = *a.current()
	err := write(a)
	if ledger.Next = (trace.Provenance{}); err == nil {
		a.sources.Reads = nil
	}
	return err
}

// notingCache is a cache whose reads are noted.
type notingCache struct {
	seam.Cache
	plane *ControlPlane
	watch *watch
}

func (c notingCache) note(name string) {
	if a := c.plane.acting(); a.process != nil {
		a.noteReading(trace.Reading{Item: trace.Item{Target: ref.API(c.watch.Kind), Key: name}, Saw: c.watch.delivered[name], Cached: true})
	}
}

func (c notingCache) Get(name string) *seam.Object {
	c.note(name)
	return c.Cache.Get(name)
}

func (c notingCache) List() []*seam.Object {
	c.note("")
	return c.Cache.List()
}
