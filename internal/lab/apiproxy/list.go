package apiproxy

import (
	"io"
	"maps"
	"net/http"
	"net/url"
)

// listing is the answer to an informer's list. It has an entry for each object, and goes
// to the agent whole, once none of them is held.
type listing struct {
	queue
	// stale asks for the list to be taken again.
	stale bool
}

func (c *call) isInformerList() bool {
	query := c.r.URL.Query()
	return c.Verb == List && (query.Get("resourceVersion") != "" || query.Has("limit"))
}

// refreshListings replaces the held answers to lists with what exists now.
func (p *Proxy) refreshListings(of func(resource string) bool) {
	for _, c := range p.calls {
		if l := c.listing; l != nil && len(l.held) > 0 && of(c.Resource) {
			l.stale, l.ready, l.held = true, nil, nil
			l.notify()
		}
	}
}

// consistent makes a list that would accept an older state ask for the latest, so that
// what the agent lists does not depend on the lag of a server's cache.
func consistent(query url.Values) url.Values {
	version, match := query.Get("resourceVersion"), query.Get("resourceVersionMatch")
	if version == "0" {
		query.Del("limit")
	}
	if version == "0" || match == "NotOlderThan" || match == "" && !query.Has("limit") {
		query.Del("resourceVersion")
		query.Del("resourceVersionMatch")
	}
	return query
}

// list serves an informer's list.
func (p *Proxy) list(c *call) {
	for !p.tryList(c) {
	}
}

// tryList reports false if its answer went stale while it was held.
func (p *Proxy) tryList(c *call) (done bool) {
	response, err := p.get(c.r.Context(), c.scope, consistent(c.r.URL.Query()), c.r.Header)
	if err != nil {
		p.failUpstream(c, err)
		return true
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		p.relay(c, response)
		return true
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		p.failUpstream(c, err)
		return true
	}
	// An answer that cannot be read, such as YAML, is held as if it had no objects.
	answer, _ := encodingOf(response.Header).page(body)
	l := p.queueListing(c, answer)
	if !p.awaitRelease(c, l) {
		return false
	}
	p.respond(c, http.StatusOK)

	p.mu.Lock()
	for _, e := range l.ready {
		if e.isChange() || !answer.continued {
			p.report(&l.queue, e, false)
		}
	}
	p.replaceDetached(c.scope)
	p.expectWatch(c)
	p.mu.Unlock()
	maps.Copy(c.w.Header(), response.Header)
	_, _ = c.w.Write(body)
	return true
}

func (p *Proxy) queueListing(c *call, answer page) *listing {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := &listing{queue: queue{scope: c.scope, wake: make(chan struct{}, 1)}}
	for _, meta := range answer.items {
		p.push(&l.queue, entry{frame: frame{kind: added}, metadata: meta, order: answer.revision})
	}
	p.push(&l.queue, entry{frame: frame{kind: bookmark}, synced: true})
	c.listing = l
	return l
}

// awaitRelease waits until nothing of a listing is held, and reports whether it is fresh.
func (p *Proxy) awaitRelease(c *call, l *listing) bool {
	for c.r.Context().Err() == nil {
		p.mu.Lock()
		held, stale := len(l.held) > 0, l.stale
		p.mu.Unlock()
		if !held {
			return !stale
		}
		select {
		case <-l.wake:
		case <-c.r.Context().Done():
		}
	}
	p.abort(c)
	return false
}
