package probe

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// The reasons for which a sender drops a payload because its end of a TCP flow is no more.
const (
	// ConnectionReset means that a reset has reached the sender.
	ConnectionReset = "connection_reset"
	// ConnectionLost means that the socket went with the sandbox that the sender replaces,
	// or with a reboot of the machine that sends.
	ConnectionLost = "connection_lost"
)

// end is one side of a flow.
type end struct {
	at cluster.Endpoint
	// local has no address if the choice is left to the kernel.
	local netip.AddrPort
	// peer is the other side, as this one sees it.
	peer netip.AddrPort
	// A UDP flow keeps socket, and a TCP flow conn.
	socket *socket
	conn   *conn
	// suspended is set in place of conn while a TCP end has no socket. See suspend.
	suspended *sequences
	// ended, unless empty, is why this side has no socket for good.
	ended string
}

// flow is a conversation. Its server is unknown until something is delivered,
// or for TCP until the handshake is complete.
type flow struct {
	protocol       string
	client, server end
}

func newFlow(s Send) *flow {
	client := end{at: s.From, local: netip.AddrPortFrom(netip.Addr{}, s.SrcPort), peer: netip.AddrPortFrom(s.To, s.Port)}
	return &flow{protocol: s.Protocol, client: client}
}

// flowFor returns the flow that s goes on with, or a new one.
func (p *Prober) flowFor(s Send) (*flow, error) {
	f := p.flows[s.Flow]
	switch {
	case s.Back && (f == nil || f.server.at == nil):
		return nil, fmt.Errorf("flow %s has not reached %s yet", s.Flow, s.From.Place())
	case f == nil:
		return newFlow(s), nil
	case f.protocol != s.Protocol:
		return nil, fmt.Errorf("flow %s is %s, not %s", s.Flow, f.protocol, s.Protocol)
	}
	return f, nil
}

// ends returns the end that sends, and then the other.
func (f *flow) ends(back bool) (near, far *end) {
	if back {
		return &f.server, &f.client
	}
	return &f.client, &f.server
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

// close lets go of the end's socket, without a packet.
func (e *end) close(why string) {
	e.keep(nil)
	e.conn.abandon()
	e.suspended, e.ended = nil, cmp.Or(e.ended, why)
}

func (f *flow) close() {
	f.client.close(ConnectionLost)
	f.server.close(ConnectionLost)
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

// EndFlow frees the name of a flow, if it is in use, without a packet.
func (p *Prober) EndFlow(name string) {
	if f := p.flows[name]; f != nil {
		f.close()
		delete(p.flows, name)
		p.closeUnkept()
	}
}

// release closes the sockets of an endpoint that is going. The other ends of its
// flows are not told, and find out as real ones do.
func (p *Prober) release(gone cluster.Endpoint) {
	for _, f := range p.flows {
		for _, e := range []*end{&f.client, &f.server} {
			if e.at == gone {
				e.close(ConnectionLost)
			}
		}
	}
	p.closeUnkept()
	p.idle.close(func(s *socket) bool { return s.at == gone })
}
