package explore

import (
	"context"
	"errors"
	"sync"

	"github.com/netchurn/netchurn/sim/internal/player"
)

// pool lends players to goroutines. Those that look into a failure get one before those that
// start new runs, since a cause that is understood spares the search its repeats.
type pool struct {
	mu    sync.Mutex
	freed *sync.Cond
	all   []player.Player
	idle  []player.Player
	// urgent counts the goroutines that wait with priority.
	urgent int
}

func newPool(size int, newPlayer func() player.Player) *pool {
	p := &pool{}
	p.freed = sync.NewCond(&p.mu)
	for range size {
		p.all = append(p.all, newPlayer())
	}
	p.idle = append(p.idle, p.all...)
	return p
}

// take blocks until a player is free. Each player that is out comes back soon after a context ends.
func (p *pool) take(urgent bool) player.Player {
	p.mu.Lock()
	defer p.mu.Unlock()
	if urgent {
		p.urgent++
		defer func() { p.urgent--; p.freed.Broadcast() }()
	}
	for len(p.idle) == 0 || !urgent && p.urgent > 0 {
		p.freed.Wait()
	}
	taken := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return taken
}

func (p *pool) put(back player.Player) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, back)
	p.freed.Broadcast()
}

// play plays a draft with priority.
func (p *pool) play(ctx context.Context, s *search, d draft) *outcome {
	on := p.take(true)
	defer p.put(on)
	return attempt(ctx, func(ctx context.Context, on player.Player, _ int) *outcome { return s.play(ctx, on, d, s.Bugs, nil) }, on, 0)
}

func (p *pool) close() (err error) {
	for _, each := range p.all {
		err = errors.Join(err, each.Close())
	}
	return err
}
