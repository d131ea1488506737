package apiproxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
)

// The ports lie below those of NodePort Services and the kernel's ephemeral range, so
// that nothing takes one by chance while an outage has it closed.
const firstPort, lastPort = 16443, 29999

// reserved has the ports of all proxies, since several may share a namespace.
var reserved sync.Map

// errOutage is why the requests that an outage interrupts are cancelled.
var errOutage = errors.New("the API server is unreachable")

var quiet = log.New(io.Discard, "", 0)

// endpoint serves from the end of one outage to the start of the next.
type endpoint struct {
	server    *http.Server
	listeners []net.Listener
	cancel    context.CancelCauseFunc
}

// URL is where the proxy serves plain HTTP.
func (p *Proxy) URL() string { return "http://" + address(p.plain) }

// TLSPort is the port of 127.0.0.1 on which the proxy serves HTTPS, with Certificate.
func (p *Proxy) TLSPort() int { return p.secured }

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func releasePorts(ports ...int) {
	for _, port := range ports {
		reserved.Delete(port)
	}
}

func (p *Proxy) reservePort() (net.Listener, int, error) {
	for port := firstPort; port <= lastPort; port++ {
		if _, taken := reserved.LoadOrStore(port, true); taken {
			continue
		}
		l, err := p.options.Listen(address(port))
		if err == nil {
			return l, port, nil
		}
		releasePorts(port)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return nil, 0, fmt.Errorf("start an API proxy: %w", err)
		}
	}
	return nil, 0, fmt.Errorf("start an API proxy: no port from %d to %d is free", firstPort, lastPort)
}

func (p *Proxy) listenFirst() (err error) {
	var plain, secured net.Listener
	if plain, p.plain, err = p.reservePort(); err != nil {
		return err
	}
	if secured, p.secured, err = p.reservePort(); err != nil {
		releasePorts(p.plain)
		return errors.Join(err, plain.Close())
	}
	if p.unreachable {
		_, _ = plain.Close(), secured.Close()
		return nil
	}
	p.startServing(plain, secured)
	return nil
}

func (p *Proxy) startServing(plain, secured net.Listener) {
	ctx, cancel := context.WithCancelCause(p.ctx)
	server := &http.Server{
		Handler:     http.HandlerFunc(p.serve),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quiet,
	}
	secured = tls.NewListener(secured, &tls.Config{Certificates: []tls.Certificate{keyPair()}, NextProtos: []string{"http/1.1"}})
	p.endpoint = &endpoint{server: server, listeners: []net.Listener{plain, secured}, cancel: cancel}
	for _, l := range p.endpoint.listeners {
		go func() { _ = server.Serve(l) }()
	}
}

func (p *Proxy) stopServing() {
	if p.endpoint != nil {
		p.endpoint.refuse()
		_ = p.endpoint.server.Close()
		p.endpoint = nil
	}
}

// refuse closes the listeners, and leaves the connections.
func (e *endpoint) refuse() {
	for _, l := range e.listeners {
		_ = l.Close()
	}
}

// SetReachable starts or ends an outage, in which connections are closed and new ones
// refused. Afterwards a watch that resumes and has missed something gets 410 Gone.
func (p *Proxy) SetReachable(reachable bool) error {
	p.switching.Lock()
	defer p.switching.Unlock()
	switch {
	case p.ctx.Err() != nil || reachable == (p.endpoint != nil):
		return nil
	case reachable:
		return p.endOutage()
	}
	p.endpoint.refuse()
	p.mu.Lock()
	p.unreachable = true
	p.debts.interrupt()
	for _, f := range p.feeds {
		if f.client != nil {
			f.interrupt()
			p.debts.add(f.scope)
		}
	}
	p.endpoint.cancel(errOutage)
	p.mu.Unlock()
	p.stopServing()
	return nil
}

func (p *Proxy) endOutage() error {
	plain, err := p.options.Listen(address(p.plain))
	if err != nil {
		return fmt.Errorf("end the API outage: %w", err)
	}
	secured, err := p.options.Listen(address(p.secured))
	if err != nil {
		return errors.Join(fmt.Errorf("end the API outage: %w", err), plain.Close())
	}
	p.mu.Lock()
	p.unreachable = false
	p.debts.renew()
	p.mu.Unlock()
	p.startServing(plain, secured)
	return nil
}
