package probe

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// end is one side of a flow.
type end struct {
	at   cluster.Endpoint
	port uint16
	// peer is the other side, as this one sees it.
	peer netip.AddrPort
	// A UDP flow keeps socket, and a TCP flow conn.
	socket *socket
	conn   *conn
}

// flow is a conversation. Its server is unknown until something is delivered.
type flow struct {
	protocol       string
	client, server end
}

func newFlow(s Send) *flow {
	return &flow{protocol: s.Protocol, client: end{at: s.From, port: s.SrcPort, peer: netip.AddrPortFrom(s.To, s.Port)}}
}

// flowFor returns the flow that s goes on with, or a new one.
func (p *Prober) flowFor(s Send) (*flow, error) {
	f := p.flows[s.Flow]
	switch {
	case f == nil:
		return newFlow(s), nil
	case f.protocol != s.Protocol:
		return nil, fmt.Errorf("flow %s is %s, not %s", s.Flow, f.protocol, s.Protocol)
	case s.From != f.client.at && s.From != f.server.at:
		if f.server.at == nil {
			return nil, fmt.Errorf("flow %s has not reached %s yet", s.Flow, s.From.Place())
		}
		return nil, fmt.Errorf("flow %s runs between %s and %s, not from %s", s.Flow, f.client.at.Place(), f.server.at.Place(), s.From.Place())
	}
	return f, nil
}

// ends returns the end at from, and then the other.
func (f *flow) ends(from cluster.Endpoint) (near, far *end) {
	if from == f.client.at {
		return &f.client, &f.server
	}
	return &f.server, &f.client
}

// keep makes s the end's socket.
func (e *end) keep(s *socket) {
	if e.socket != nil {
		e.socket.flows--
	}
	if e.socket = s; s != nil {
		s.flows++
	}
}

func (f *flow) close() {
	for _, e := range []*end{&f.client, &f.server} {
		e.keep(nil)
		e.conn.abandon()
	}
}

// conclude keeps the flow if s asks for that, and otherwise closes it.
func (p *Prober) conclude(s Send, f *flow) {
	if s.Flow == "" || s.Close {
		f.close()
		delete(p.flows, s.Flow)
	} else {
		p.flows[s.Flow] = f
	}
}

func (p *Prober) endFlow(name string) {
	p.flows[name].close()
	delete(p.flows, name)
	p.closeUnkept()
}

// release ends the flows of an endpoint that is going.
func (p *Prober) release(gone cluster.Endpoint) {
	for name, f := range p.flows {
		if f.client.at == gone || f.server.at == gone {
			p.endFlow(name)
		}
	}
	p.idle.close(func(s *socket) bool { return s.at == gone })
}
