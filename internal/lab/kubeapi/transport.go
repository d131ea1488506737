package kubeapi

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
)

// transport carries requests into the server's network namespace. It speaks HTTP/1.1, in
// which each watch has its own connection, so one that is not read holds up no other.
type transport struct {
	instance *instance
	http     *http.Transport

	mu sync.Mutex
	// conns are the open connections. The map is nil after close.
	conns map[*conn]struct{}
}

func newTransport(in *instance) *transport {
	t := &transport{instance: in, conns: map[*conn]struct{}{}}
	t.http = &http.Transport{
		DialContext:         t.dial,
		TLSClientConfig:     &tls.Config{RootCAs: in.credentials.roots, CurvePreferences: []tls.CurveID{tls.X25519}},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 128,
	}
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host, request.RequestURI = "https", apiserverAddress, "", ""
	if request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Set("Authorization", "Bearer "+t.instance.credentials.token)
	response, err := t.http.RoundTrip(request)
	if err != nil {
		if exited := t.instance.exited(); exited != nil && !errors.Is(err, errReleased) {
			return nil, exited
		}
	}
	return response, err
}

func (t *transport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	// The lock also keeps a dial from using the namespace after close, when it may be gone.
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conns == nil {
		return nil, errReleased
	}
	dialled, err := t.instance.island.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &conn{dialled, t}
	t.conns[c] = struct{}{}
	return c, nil
}

// close cuts every connection, and refuses to make more.
func (t *transport) close() {
	t.mu.Lock()
	conns := t.conns
	t.conns = nil
	t.mu.Unlock()
	t.http.CloseIdleConnections()
	for c := range conns {
		_ = c.Conn.Close()
	}
}

// conn is a connection that its transport forgets once it is closed.
type conn struct {
	net.Conn
	transport *transport
}

func (c *conn) Close() error {
	c.transport.mu.Lock()
	delete(c.transport.conns, c)
	c.transport.mu.Unlock()
	return c.Conn.Close()
}
