package explore

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/netchurn/netchurn/sim/internal/player"
)

// pool lends players to goroutines. Inquiries into failures go before new runs, since a cause
// that is understood spares the search its repeats. But while new runs are started, inquiries
// get only half of the players, or the first few causes would take all of the time.
type pool struct {
	mu    sync.Mutex
	freed *sync.Cond
	all   []player.Player
	idle  []player.Player
	// inquiring has the players that inquiries hold, of at most share. waiting counts the inquiries that want one.
	inquiring      []player.Player
	share, waiting int
}

func newPool(size int, newPlayer func() player.Player) *pool {
	p := &pool{share: size}
	p.freed = sync.NewCond(&p.mu)
	for range size {
		p.all = append(p.all, newPlayer())
	}
	p.idle = append(p.idle, p.all...)
	return p
}

// setSearching says whether new runs are being started.
func (p *pool) setSearching(searching bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.share = len(p.all); searching {
		p.share = (len(p.all) + 1) / 2
	}
	p.freed.Broadcast()
}

// take blocks until a player is free. Each player that is out comes back soon after a context ends.
func (p *pool) take(inquiry bool) player.Player {
	p.mu.Lock()
	defer p.mu.Unlock()
	if inquiry {
		p.waiting++
		defer func() { p.waiting--; p.freed.Broadcast() }()
	}
	for len(p.idle) == 0 || inquiry != (p.waiting > 0 && len(p.inquiring) < p.share) {
		p.freed.Wait()
	}
	taken := p.idle[len(p.idle)-1]
	if p.idle = p.idle[:len(p.idle)-1]; inquiry {
		p.inquiring = append(p.inquiring, taken)
	}
	return taken
}

func (p *pool) put(back player.Player) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle, p.inquiring = append(p.idle, back), slices.DeleteFunc(p.inquiring, func(held player.Player) bool { return held == back })
	p.freed.Broadcast()
}

// play plays a draft for an inquiry.
func (p *pool) play(ctx context.Context, s *search, d draft) *outcome {
	on := p.take(true)
	defer p.put(on)
	return attempt(ctx, func(ctx context.Context, on player.Player) *outcome { return s.play(ctx, on, d, s.Bugs, nil) }, on, 0)
}

func (p *pool) close() (err error) {
	for _, each := range p.all {
		err = errors.Join(err, each.Close())
	}
	return err
}
