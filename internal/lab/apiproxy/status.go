package apiproxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Status tells whether the agent has been given everything.
type Status struct {
	// Busy says that a request is in flight and neither in the Gate nor held, that a watch
	// has yet to receive an event that is due, or that an unheld event is yet to be written.
	Busy bool
	// Owed says that a watch was ended or refused, or that an informer has listed, and that
	// the agent has yet to watch again. It is false in an outage, and while the agent's
	// request is held or in the Gate. It lapses after 70 s.
	Owed bool
	// Withheld says that events or a listing are held, or were missed in an outage that the
	// agent has not recovered from. The latter lapses with Owed.
	Withheld bool
	// Operations rises with each request, response and event written.
	Operations uint64
	// Watched has the resources that the agent has watched or tried to, in order of name.
	Watched []string
}

// Status asks the server nothing unless a watch is new or its Generation has changed.
func (p *Proxy) Status(ctx context.Context) (Status, error) {
	p.checking.Lock()
	defer p.checking.Unlock()
	p.mu.Lock()
	feeds, operations, wasBusy := slices.Clone(p.feeds), p.operations, slices.ContainsFunc(p.calls, (*call).busy)
	closed := p.closed
	p.mu.Unlock()
	if closed {
		feeds = nil
	}
	errs := make([]error, len(feeds))
	var checks sync.WaitGroup
	for i, f := range feeds {
		checks.Go(func() { errs[i] = p.check(ctx, f) })
	}
	checks.Wait()
	if err := errors.Join(errs...); err != nil {
		return Status{}, fmt.Errorf("find the events that are due: %w", err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	s := Status{Operations: p.operations}
	for scope := range p.watched {
		s.Watched = append(s.Watched, scope.resource)
	}
	slices.Sort(s.Watched)
	s.Watched = slices.Compact(s.Watched)
	if !p.closed {
		// A write that ended during the checks may have raised a Generation after it was read.
		s.Busy = wasBusy || operations != p.operations || p.busy()
		s.Owed, s.Withheld = p.owed(), p.withheld()
	}
	return s, nil
}

func (p *Proxy) busy() bool {
	return slices.ContainsFunc(p.calls, (*call).busy) ||
		slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.busy() || f.followed() && f.due() })
}

func (p *Proxy) owed() bool {
	return !p.unreachable && slices.ContainsFunc(p.debts, func(d *debt) bool {
		return !d.lapsed() && !slices.ContainsFunc(p.calls, func(c *call) bool { return c.scope == d.scope && !c.busy() })
	})
}

func (p *Proxy) withheld() bool {
	neverReached := p.unreachable && p.operations == 0
	return neverReached ||
		slices.ContainsFunc(p.queues(), func(q *queue) bool { return len(q.held) > 0 }) ||
		slices.ContainsFunc(p.debts, func(d *debt) bool { return d.missed && (p.unreachable || !d.lapsed()) }) ||
		slices.ContainsFunc(p.feeds, func(f *feed) bool {
			return f.interrupted && f.missed && (p.unreachable || p.debts.count(f.scope) > 0)
		})
}
