package apiproxy

import "net/http"

// watch serves a watch, from a feed that it resumes or from a new one.
func (p *Proxy) watch(c *call) {
	f, lost := p.resume(c)
	if lost {
		p.answerGone(c)
		return
	}
	if f == nil {
		if f = p.open(c); f == nil {
			return
		}
	}
	defer p.detach(f, c)
	p.respond(c, http.StatusOK)
	c.w.Header().Set("Content-Type", f.contentType)
	controller := http.NewResponseController(c.w)
	err := controller.Flush()
	p.finish(c)
	for err == nil {
		e, ok := p.take(f, c)
		if !ok {
			return
		}
		if _, err = c.w.Write(f.encoding.encode(e.frame)); err == nil {
			err = controller.Flush()
		}
	}
}

// answerGone answers as the server does a watch from too old a revision.
func (p *Proxy) answerGone(c *call) {
	p.expectRetry(c, byFault)
	p.respond(c, gone.code)
	c.w.Header().Set("Content-Type", "application/json")
	_, _ = c.w.Write(jsonEncoding{}.encode(frame{failed, jsonEncoding{}.status(gone)}))
}

// resume attaches a watch to the feed that it continues, if there is one. It reports
// whether the watch has instead lost events, and must list afresh.
func (p *Proxy) resume(c *call) (_ *feed, lost bool) {
	from := parseRevision(c.r.URL.Query().Get("resourceVersion"))
	if from == 0 || c.Lists {
		return nil, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.r.Context().Err() != nil {
		return nil, false
	}
	var found *feed
	for _, f := range p.feeds {
		// The agent's new request can come before the end of its last is noticed.
		candidate := f.client == nil || found == nil && f.outOfOrder()
		if candidate && f.scope == c.scope && f.position == from && f.accept == c.r.Header.Get("Accept") {
			found = f
		}
	}
	if found != nil && !found.missed && (!found.interrupted || !found.ended) {
		p.attach(found, c)
		return found, false
	}
	if found == nil {
		found = p.detached(c.scope)
	}
	if found != nil {
		p.debts.markMissed(c.scope, found.interrupted)
		p.remove(found)
	}
	return nil, found != nil
}

func (p *Proxy) attach(f *feed, c *call) {
	f.notify()
	f.client, f.writing, f.interrupted, f.wake = c, false, false, make(chan struct{}, 1)
	p.debts.pay(f.scope)
	if !p.held(f.scope.resource) {
		f.release()
	}
}

// take waits for the next entry to write. It reports false when the watch is over.
func (p *Proxy) take(f *feed, c *call) (entry, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for f.client == c && c.r.Context().Err() == nil {
		f.writing = false
		drained := f.ended && len(f.ready)+len(f.held) == 0
		switch {
		case len(f.ready) > 0:
			return p.pop(f), true
		case drained && f.outOfOrder():
			f.expire()
		case drained:
			p.debts.add(f.scope)
			p.remove(f)
		default:
			wake := f.wake
			p.mu.Unlock()
			select {
			case <-wake:
			case <-c.r.Context().Done():
			}
			p.mu.Lock()
		}
	}
	return entry{}, false
}

func (p *Proxy) pop(f *feed) entry {
	e := f.ready[0]
	f.ready, f.writing, f.position = f.ready[1:], true, e.revision
	p.report(&f.queue, e, false)
	if e.kind == failed {
		p.debts.add(f.scope)
		p.remove(f)
	}
	return e
}

// detach handles a watch that the agent has closed itself.
func (p *Proxy) detach(f *feed, c *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.client != c {
		return
	}
	if f.client = nil; !f.outOfOrder() {
		p.remove(f)
	}
}
