// Package apiproxy stands between one agent process and a real kube-apiserver. It holds
// and releases watch events, fails requests, plays outages, and tells whether the agent
// has been given everything.
//
// Each watch of the agent has a feed, which reads the server's events as they come and
// queues them as held or ready. The agent's connection takes the ready ones. A feed
// outlives that connection in an outage, to learn whether the agent misses anything.
//
// A resource is named as "nodes" or "endpointslices.discovery.k8s.io".
package apiproxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
)

// Options configure a Proxy. Upstream, Listen and Generation are required.
//
// Held, OnEvent and the functions given to the methods run under the proxy's lock, and
// must not call its methods. OnResponse must not call Close.
type Options struct {
	// Upstream reaches the server as an administrator, whatever host the URL has.
	Upstream http.RoundTripper
	// Listen listens in the agent's network namespace.
	Listen func(address string) (net.Listener, error)
	// Held gives the holds at the start.
	Held func(resource string) bool
	// Unreachable starts the proxy in an outage.
	Unreachable bool
	// Generation rises after every write to the resource, by anyone.
	Generation func(resource string) uint64
	// Gate is asked before every request for a resource. It may block as long as it likes.
	Gate func(Request) Verdict
	// OnResponse is told the status of each request that the Gate was asked about, before
	// the agent can see it. The status is 0 if there is no answer.
	OnResponse func(r Request, status int)
	// OnEvent is told of each event that is held, and of each that is given to the agent.
	OnEvent func(Event)
}

// Event is a watch event, or an object of an informer's list. A held one is reported
// again when it is let through.
type Event struct {
	Resource, Namespace, Name string
	// Type is add, update, delete or, at the end of a listing, synced.
	Type string
	Held bool
}

// Proxy serves one start of one process. Its methods are safe for concurrent use.
type Proxy struct {
	options Options
	// ctx ends with Close.
	ctx    context.Context
	cancel context.CancelFunc
	// running counts the feeds and the requests that Close waits for.
	running sync.WaitGroup
	// checking lets one call of Status at a time ask the server what is due.
	checking sync.Mutex

	// switching guards endpoint. It is taken before mu.
	switching      sync.Mutex
	endpoint       *endpoint
	plain, secured int

	mu                  sync.Mutex
	closed, unreachable bool
	held                func(resource string) bool
	calls               []*call
	feeds               []*feed
	debts               debts
	// watched has the scopes that the agent has watched or tried to.
	watched    map[scope]bool
	operations uint64
	arrivals   uint64
}

// New starts a proxy on two ports of 127.0.0.1, which it keeps through outages.
func New(o Options) (*Proxy, error) {
	if o.Upstream == nil || o.Listen == nil || o.Generation == nil {
		return nil, errors.New("start an API proxy: Upstream, Listen and Generation are required")
	}
	if o.Gate == nil {
		o.Gate = func(Request) Verdict { return Pass }
	}
	if o.OnResponse == nil {
		o.OnResponse = func(Request, int) {}
	}
	if o.OnEvent == nil {
		o.OnEvent = func(Event) {}
	}
	p := &Proxy{options: o, unreachable: o.Unreachable, watched: map[scope]bool{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.SetHeld(o.Held)
	if err := p.listenFirst(); err != nil {
		p.cancel()
		return nil, err
	}
	return p, nil
}

// Close ends all connections. It waits for the writes that the server is carrying out,
// so that OnResponse learns of them, but not for a blocked Gate.
func (p *Proxy) Close() {
	p.switching.Lock()
	p.mu.Lock()
	first := !p.closed
	p.closed = true
	p.mu.Unlock()
	if first {
		p.cancel()
		p.stopServing()
		releasePorts(p.plain, p.secured)
	}
	p.switching.Unlock()
	p.running.Wait()
}
