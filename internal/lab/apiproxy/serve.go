package apiproxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"time"
)

// Verdict is what the Gate does with a request.
type Verdict int

const (
	// Pass sends the request on.
	Pass Verdict = iota
	// Timeout answers 504, and does not send the request on.
	Timeout
	// Conflict answers 409, and does not send the request on.
	Conflict
	// Full answers 403 for an exceeded quota, and does not send the request on.
	Full
	// LostReply sends the request on, and answers 504.
	LostReply
	// Drop closes the connection, and does not send the request on.
	Drop
)

var faults = map[Verdict]failure{
	Timeout:   {http.StatusGatewayTimeout, "Timeout", "Timeout: the request did not complete in time"},
	LostReply: {http.StatusGatewayTimeout, "Timeout", "Timeout: the request did not complete in time"},
	Conflict:  {http.StatusConflict, "Conflict", "the object has been modified"},
	Full:      {http.StatusForbidden, "Forbidden", "exceeded quota"},
}

const (
	// maxBody is above the server's own limit, so that the server refuses what is too large.
	maxBody = 16 << 20
	// writeTimeout bounds a write, which goes on when its agent has gone.
	writeTimeout = 30 * time.Second
)

// call is a request in flight. A watch stops being one once it has a feed.
type call struct {
	Request
	scope scope
	w     http.ResponseWriter
	r     *http.Request

	// gated and listing are guarded by Proxy.mu.
	gated   bool
	listing *listing
}

// busy reports whether the call goes on without anyone's leave.
func (c *call) busy() bool { return !c.gated && (c.listing == nil || len(c.listing.held) == 0) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		failure{http.StatusBadRequest, "BadRequest", "read the request: " + err.Error()}.write(w)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	c := &call{w: w, r: r}
	c.Request, c.scope = parseRequest(r, body)

	verdict, open := p.admit(c)
	if !open {
		panic(http.ErrAbortHandler)
	}
	defer p.running.Done()
	defer p.finish(c)
	switch {
	case verdict == Drop || r.Context().Err() != nil:
		p.abort(c)
	case verdict != Pass && (verdict != LostReply || !c.Verb.IsWrite()):
		p.fail(c, faults[verdict])
	case c.Verb == Watch:
		p.watch(c)
	case c.isInformerList():
		p.list(c)
	default:
		p.forward(c, verdict == LostReply)
	}
	_ = http.NewResponseController(w).Flush()
}

// admit registers the call and asks the Gate. Unless the proxy is closed, it adds one
// to p.running.
func (p *Proxy) admit(c *call) (verdict Verdict, open bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return Drop, false
	}
	p.operations++
	p.calls = append(p.calls, c)
	if c.Verb == Watch {
		p.watched[c.scope] = true
	}
	if c.Verb != "" {
		c.gated = true
		p.mu.Unlock()
		verdict = p.options.Gate(c.Request)
		p.mu.Lock()
		c.gated = false
	}
	if !p.closed {
		p.running.Add(1)
	}
	return verdict, !p.closed
}

func (p *Proxy) finish(c *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = slices.DeleteFunc(p.calls, func(o *call) bool { return o == c })
}

// respond reports a status that the agent has yet to see.
func (p *Proxy) respond(c *call, status int) {
	if c.Verb != "" {
		p.options.OnResponse(c.Request, status)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.operations++
}

// abort closes the connection without an answer. It does not return.
func (p *Proxy) abort(c *call) {
	if errors.Is(context.Cause(c.r.Context()), errOutage) {
		p.expectRetry(c, byOutage)
	}
	p.respond(c, 0)
	panic(http.ErrAbortHandler)
}

// fail answers with a failure of the proxy's making.
func (p *Proxy) fail(c *call, f failure) {
	p.expectRetry(c, byFault)
	p.respond(c, f.code)
	f.write(c.w)
}

// failUpstream answers a call that the server did not.
func (p *Proxy) failUpstream(c *call, err error) {
	if c.r.Context().Err() != nil {
		p.abort(c)
	}
	p.expectRetry(c, byServer)
	p.respond(c, http.StatusBadGateway)
	failure{http.StatusBadGateway, "InternalError", "ask the API server: " + err.Error()}.write(c.w)
}

var errReplyLost = errors.New("the reply is lost")

// forward passes on a request that no hold concerns.
func (p *Proxy) forward(c *call, loseReply bool) {
	r := c.r
	if c.Verb.IsWrite() {
		// OnResponse must not be told of a write until the server is done with it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeTimeout)
		defer cancel()
		r = r.WithContext(ctx)
	}
	(&httputil.ReverseProxy{
		Transport: p.options.Upstream,
		ErrorLog:  quiet,
		Rewrite:   func(r *httputil.ProxyRequest) { redirect(r.Out) },
		ModifyResponse: func(response *http.Response) error {
			if loseReply {
				return errReplyLost
			}
			p.respond(c, response.StatusCode)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errReplyLost) {
				p.fail(c, faults[LostReply])
			} else {
				p.failUpstream(c, err)
			}
		},
	}).ServeHTTP(c.w, r)
}
