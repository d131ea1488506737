package apiproxy

import "slices"

// entry is a frame on its way to the agent.
type entry struct {
	frame
	metadata
	// synced marks the bookmark that ends a listing.
	synced bool
	// order and then arrival sort entries across resources. The order is the revision of
	// the change, or of the listing, so that it does not depend on which watch was faster.
	order, arrival uint64
}

var eventTypes = map[frameType]string{added: "add", modified: "update", deleted: "delete"}

// isChange reports whether the entry is about an object.
func (e entry) isChange() bool { return eventTypes[e.kind] != "" }

// isEvent reports whether a hold keeps the entry back for its own sake.
func (e entry) isEvent() bool { return e.isChange() || e.synced }

func (e entry) event(resource string, held bool) Event {
	if e.synced {
		return Event{Resource: resource, Type: "synced", Held: held}
	}
	return Event{Resource: resource, Namespace: e.namespace, Name: e.name, Type: eventTypes[e.kind], Held: held}
}

// queue is what one watch or list has yet to give the agent. Proxy.mu guards it.
type queue struct {
	scope       scope
	ready, held []entry
	// wake tells the request that writes the entries to look again.
	wake chan struct{}
	// rearranged says that held entries were skipped or merged.
	rearranged bool
}

func (q *queue) notify() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// push queues an entry. A bookmark that would have to wait is dropped, as any may be.
func (p *Proxy) push(q *queue, e entry) {
	p.arrivals++
	e.arrival = p.arrivals
	switch {
	case len(q.held) == 0 && (!e.isEvent() || !p.held(q.scope.resource)):
		q.ready = append(q.ready, e)
		q.notify()
	case e.isEvent() || e.kind == failed:
		q.held = append(q.held, e)
		p.report(q, e, true)
	}
}

func (p *Proxy) report(q *queue, e entry, held bool) {
	if !e.isEvent() || p.closed {
		return
	}
	if !held {
		p.operations++
	}
	p.options.OnEvent(e.event(q.scope.resource, held))
}

func (q *queue) release() {
	q.ready, q.held = append(q.ready, q.held...), nil
	q.notify()
}

// let passes the held changes that pass accepts. What ends a listing or a watch goes
// too, once nothing is left before it.
func (q *queue) let(pass func(entry) bool) {
	var kept []entry
	passed := false
	for _, e := range q.held {
		if e.isChange() && pass(e) || !e.isChange() && passed && len(kept) == 0 {
			q.ready, passed = append(q.ready, e), true
			q.rearranged = q.rearranged || len(kept) > 0
		} else {
			kept = append(kept, e)
		}
	}
	q.held = kept
	q.notify()
}

// coalesce leaves at most one held change of each object, in the place of its last.
// What ends a listing or a watch goes behind them all.
func (q *queue) coalesce() {
	changes := map[objectKey][]entry{}
	var kept, ends []entry
	for _, e := range q.held {
		if e.isChange() {
			changes[e.objectKey] = append(changes[e.objectKey], e)
		} else {
			ends = append(ends, e)
		}
	}
	for _, e := range q.held {
		if all := changes[e.objectKey]; e.isChange() && all[len(all)-1].arrival == e.arrival {
			if merged, ok := merge(all); ok {
				kept = append(kept, merged)
			}
		}
	}
	q.rearranged = q.rearranged || len(q.held) > 0
	q.held = slices.Concat(kept, ends)
	if !slices.ContainsFunc(q.held, entry.isEvent) {
		q.release()
	}
}

// merge returns the one change that has the effect of an object's changes, if any has.
func merge(changes []entry) (entry, bool) {
	last, existed := changes[len(changes)-1], changes[0].kind != added
	switch {
	case last.kind == deleted:
		// The first delete is that of the object that the agent knows.
		first := changes[slices.IndexFunc(changes, func(e entry) bool { return e.kind == deleted })]
		last.frame, last.metadata = first.frame, first.metadata
		return last, existed
	case existed:
		last.kind = modified
	default:
		last.kind = added
	}
	return last, true
}
