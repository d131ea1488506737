package apiproxy

import (
	"context"
	"io"
	"slices"
)

// feed is one watch on the server, with the events that the agent has yet to be given.
// Proxy.mu guards it.
type feed struct {
	queue
	progress
	// accept is what the agent asked for, and contentType what the server chose.
	accept, contentType string
	encoding            encoding
	// stop ends the watch on the server.
	stop context.CancelFunc

	// client is the request that takes the ready entries. A feed with none is detached.
	client *call
	// writing says that the client has taken an entry, and has yet to write all of it.
	writing bool
	// position is the revision from which the agent would resume: the last that it was given.
	position uint64
	// ended says that no more entries will come.
	ended bool
	// interrupted says that an outage has detached the feed.
	interrupted bool
	// missed says that the feed has dropped events while detached.
	missed bool
}

// read queues the server's frames until the watch ends.
func (p *Proxy) read(f *feed, body io.ReadCloser) {
	defer body.Close()
	next := f.encoding.frames(body)
	for open := true; open; {
		var e entry
		var err error
		if e.frame, err = next(); err == nil && e.kind != failed {
			e.metadata, err = f.encoding.object(e.object)
		}
		p.mu.Lock()
		if err == nil && !f.ended {
			p.receive(f, e)
		}
		if err != nil || e.kind == failed {
			f.ended = true
			f.notify()
		}
		open = !f.ended
		p.mu.Unlock()
	}
}

func (p *Proxy) receive(f *feed, e entry) {
	// The server sends no other bookmark before the one that ends the initial events.
	e.order, e.synced = e.revision, f.listing && e.kind == bookmark
	if e.synced {
		for i := range f.held {
			f.held[i].order = e.revision
		}
	}
	f.advance(e)
	if f.interrupted {
		f.missed = f.missed || e.isEvent()
	} else {
		p.push(&f.queue, e)
	}
}

// interrupt detaches the feed for an outage, in which all that is queued is lost.
func (f *feed) interrupt() {
	f.missed = f.writing || slices.ContainsFunc(slices.Concat(f.ready, f.held), entry.isEvent)
	f.interrupted, f.client, f.writing, f.ready, f.held = true, nil, false, nil, nil
}

// expire drops the held entries, and ends the watch with 410 Gone.
func (f *feed) expire() {
	f.held, f.ended, f.missed = nil, true, f.missed || f.client == nil
	f.ready = append(f.ready, entry{frame: frame{failed, f.encoding.status(gone)}})
	f.stop()
	f.notify()
}

// outOfOrder reports whether a new watch from the feed's position would lose or repeat
// events, so that only this feed can serve it.
func (f *feed) outOfOrder() bool {
	return f.rearranged && (len(f.ready)+len(f.held) > 0 || f.position != f.received.revision)
}

// busy reports whether the feed has something to write.
func (f *feed) busy() bool {
	return f.client != nil && (f.writing || len(f.ready) > 0 || f.ended && len(f.held) == 0)
}

func (p *Proxy) remove(f *feed) {
	f.client, f.ended = nil, true
	f.stop()
	p.feeds = slices.DeleteFunc(p.feeds, func(o *feed) bool { return o == f })
}

// detached returns a detached feed that the agent's next list or watch of a scope takes
// the place of. There is none if that may come from an informer whose feed has ended.
func (p *Proxy) detached(s scope) (found *feed) {
	interrupted := 0
	for _, f := range p.feeds {
		if f.scope == s && f.client == nil {
			if found = f; f.interrupted {
				interrupted++
			}
		}
	}
	if p.debts.count(s) > interrupted {
		return nil
	}
	return found
}

// replaceDetached forgets the feed of an informer that has listed afresh.
func (p *Proxy) replaceDetached(s scope) {
	if f := p.detached(s); f != nil {
		p.debts.markMissed(s, f.missed)
		p.remove(f)
	}
}
