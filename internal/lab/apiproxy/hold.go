package apiproxy

import (
	"cmp"
	"slices"
)

// SetHeld replaces the holds. A resource that is no longer held gets its events, in order.
func (p *Proxy) SetHeld(held func(resource string) bool) {
	if held == nil {
		held = func(string) bool { return false }
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held
	for _, q := range p.queues() {
		if !held(q.scope.resource) {
			q.release()
		}
	}
}

// queues returns those of the lists and watches that the agent is waiting on.
func (p *Proxy) queues() (queues []*queue) {
	for _, f := range p.feeds {
		if f.client != nil {
			queues = append(queues, &f.queue)
		}
	}
	for _, c := range p.calls {
		if c.listing != nil {
			queues = append(queues, &c.listing.queue)
		}
	}
	return queues
}

// Coalesce collapses the held events to at most one per object. A delete and a create of
// one name become an update, and a create and a delete become nothing. The hold stays.
func (p *Proxy) Coalesce(of func(resource string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refreshListings(of)
	for _, f := range p.feeds {
		if of(f.scope.resource) {
			f.coalesce()
		}
	}
}

// Relist drops the held events, and ends the watches with 410 Gone, so that informers
// list afresh. It does nothing in an outage.
func (p *Proxy) Relist(of func(resource string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unreachable {
		return
	}
	p.refreshListings(of)
	for _, f := range p.feeds {
		if of(f.scope.resource) {
			f.expire()
		}
	}
}

// Let lets through the oldest count of the held events that choose accepts, or all of
// them if count is 0. It counts across resources, and an event that several watches have
// counts once. The hold stays.
func (p *Proxy) Let(choose func(Event) bool, count int) {
	type change struct {
		resource string
		metadata
	}
	type candidate struct {
		change
		order, arrival uint64
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var candidates []candidate
	for _, q := range p.queues() {
		for _, e := range q.held {
			if e.isChange() && choose(e.event(q.scope.resource, true)) {
				candidates = append(candidates, candidate{change{q.scope.resource, e.metadata}, e.order, e.arrival})
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.arrival, b.arrival))
	})
	changes, arrivals := map[change]bool{}, map[uint64]bool{}
	for _, c := range candidates {
		if count == 0 || len(changes) < count || changes[c.change] {
			changes[c.change], arrivals[c.arrival] = true, true
		}
	}
	for _, q := range p.queues() {
		q.let(func(e entry) bool { return arrivals[e.arrival] })
	}
}
