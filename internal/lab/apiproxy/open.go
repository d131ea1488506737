package apiproxy

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// watchSeconds replaces the agent's timeout, so that no watch ends while events are held.
const watchSeconds = "31536000"

// open starts a feed and attaches the watch to it. If it cannot, it answers the agent.
func (p *Proxy) open(c *call) (opened *feed) {
	ctx, stop := context.WithCancel(p.ctx)
	// The feed depends on the agent's connection only until it is attached.
	defer context.AfterFunc(c.r.Context(), stop)()
	defer func() {
		if opened == nil {
			stop()
		}
	}()
	query := c.r.URL.Query()
	start, err := p.startOf(ctx, c, query)
	if codeOf(err) == http.StatusGone {
		p.answerGone(c)
		return nil
	}
	query.Set("watch", "true")
	query.Set("timeoutSeconds", watchSeconds)
	response, watchErr := p.get(ctx, c.scope, query, c.r.Header)
	if watchErr != nil {
		p.failUpstream(c, watchErr)
		return nil
	}
	defer func() {
		if opened == nil {
			_ = response.Body.Close()
		}
	}()
	// The server's refusal of the watch tells the agent more than that of the proxy's list.
	if response.StatusCode != http.StatusOK {
		p.relay(c, response)
		return nil
	}
	if err != nil {
		p.failUpstream(c, err)
		return nil
	}
	f := &feed{
		queue:    queue{scope: c.scope},
		progress: progress{received: start, verified: start.revision, listing: c.Lists && isSet(query, "allowWatchBookmarks")},
		accept:   c.r.Header.Get("Accept"), contentType: response.Header.Get("Content-Type"), encoding: encodingOf(response.Header),
		position: start.revision, stop: stop,
	}
	if !p.add(f, c) {
		p.abort(c)
	}
	p.running.Go(func() { p.read(f, response.Body) })
	return f
}

// startOf returns the objects that a new watch starts with, and fits its query to them.
func (p *Proxy) startOf(ctx context.Context, c *call, query url.Values) (snapshot, error) {
	from := parseRevision(query.Get("resourceVersion"))
	if c.Lists || from == 0 && !query.Has("sendInitialEvents") {
		// The server sends an event for each object that exists, as of its latest revision.
		query.Del("resourceVersion")
		return snapshot{objects: map[objectKey]uint64{}}, nil
	}
	start, err := p.snapshot(ctx, c.scope, from)
	if err == nil {
		query.Set("resourceVersion", strconv.FormatUint(start.revision, 10))
	}
	return start, err
}

// add reports false if the agent's connection has ended.
func (p *Proxy) add(f *feed, c *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.r.Context().Err() != nil {
		return false
	}
	if f.position == 0 {
		p.replaceDetached(f.scope)
	}
	p.feeds = append(p.feeds, f)
	p.attach(f, c)
	return true
}
