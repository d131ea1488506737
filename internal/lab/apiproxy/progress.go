package apiproxy

import (
	"context"
	"maps"
	"net/http"
)

// maxHistory is how many revisions one search for short-lived objects goes back.
const maxHistory = 256

// progress is the evidence that a feed has received all that the server owes it.
//
// After a write, the scope is listed. The feed has caught up once its objects are those
// of that list, or it has passed the list's revision. An object that came and went leaves
// no mark on the list, so if writes are still unexplained then, the revisions since the
// feed's last event are listed too.
type progress struct {
	// received is what the feed's events add up to, with their highest revision.
	received snapshot
	// listing says that the initial events have yet to end.
	listing bool

	// checked says that the scope has been listed, when Generation returned generation.
	checked    bool
	generation uint64
	// target is that list, until the feed has caught up with it.
	target *snapshot
	// awaited is the revision of an event that is known to be on its way.
	awaited uint64
	// verified is a revision up to which no event is unaccounted for, or 0 if none is known.
	verified uint64
	// explained is the generation at that revision, plus the events that have come since.
	explained uint64
}

func (g *progress) advance(e entry) {
	switch e.kind {
	case added, modified:
		g.received.objects[e.objectKey] = e.revision
	case deleted:
		delete(g.received.objects, e.objectKey)
	}
	g.received.revision = max(g.received.revision, e.revision)
	if e.synced {
		g.listing, g.verified = false, e.revision
	} else if e.isChange() && e.revision > g.verified {
		g.explained++
	}
}

func (g *progress) due() bool {
	return g.listing || !g.checked || g.target != nil || g.received.revision < g.awaited
}

// followed reports whether it matters how far the feed has come.
func (f *feed) followed() bool { return !f.ended && (f.client != nil || f.interrupted && !f.missed) }

// check brings a feed's evidence up to date. It asks the server only after a write.
func (p *Proxy) check(ctx context.Context, f *feed) error {
	generation := p.options.Generation(f.scope.resource)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !f.followed() || f.listing {
		return nil
	}
	if !f.checked || generation != f.generation {
		p.mu.Unlock()
		target, err := p.snapshot(ctx, f.scope, latest)
		p.mu.Lock()
		if err != nil {
			return f.checkFailed(err, generation)
		}
		if !f.checked {
			f.explained = 0
		}
		f.checked, f.generation, f.target = true, generation, &target
	}
	target := f.target
	if target == nil || f.received.revision <= target.revision && !maps.Equal(f.received.objects, target.objects) {
		return nil
	}
	after := max(f.verified, f.received.revision)
	if f.verified != 0 && after < target.revision {
		// To come and go takes two writes.
		if generation < f.explained+2 {
			f.target = nil
			return nil
		}
		p.mu.Unlock()
		last, err := p.lastChange(ctx, f.scope, *target, after)
		p.mu.Lock()
		if err != nil {
			return f.checkFailed(err, generation)
		}
		f.awaited = max(f.awaited, last)
	}
	f.target, f.verified, f.explained = nil, target.revision, generation
	return nil
}

// checkFailed returns the error of a list, unless the server is about to end the watch.
func (g *progress) checkFailed(err error, generation uint64) error {
	switch codeOf(err) {
	case http.StatusNotFound: // The resource's definition is gone.
		g.checked, g.generation, g.target = true, generation, nil
	case http.StatusTooManyRequests: // The server is filling its cache afresh.
		g.checked = false
	default:
		return err
	}
	return nil
}

// lastChange returns the revision at which a scope became as it is now, or 0 if it has
// not changed after the given revision.
func (p *Proxy) lastChange(ctx context.Context, s scope, now snapshot, after uint64) (uint64, error) {
	for revision := now.revision - 1; revision > after && now.revision-revision <= maxHistory; revision-- {
		then, err := p.snapshot(ctx, s, revision)
		if err != nil {
			return 0, err
		}
		if !maps.Equal(then.objects, now.objects) {
			return revision + 1, nil
		}
	}
	return 0, nil
}
