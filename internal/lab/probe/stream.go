package probe

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

func (p *Prober) sendStream(s Send, f *flow) (*kernel.Fate, error) {
	if f.server.at == nil {
		// Until a handshake succeeds there is no connection, and so no flow to keep.
		if fate, err := p.connect(s, f); fate != nil || err != nil {
			f.close()
			return fate, err
		}
	}
	fate, err := p.converse(s, f)
	if err == nil {
		err = p.tidy(s, f)
	}
	s.Close = s.Close || err != nil
	p.conclude(s, f)
	return fate, err
}

// converse sends a payload, and its answer, over what is left of the connection.
func (p *Prober) converse(s Send, f *flow) (*kernel.Fate, error) {
	near, far := f.ends(s.Back)
	if near.at != s.From {
		return &kernel.Fate{Place: s.From.Place(), Reason: ConnectionLost}, nil
	}
	if s.Flow != "" {
		if near.noteReset(); near.ended != "" {
			return &kernel.Fate{Place: s.From.Place(), Reason: near.ended}, nil
		}
		if err := far.resume(); err != nil && !transient(err) {
			return nil, err
		}
		if err := near.resume(); err != nil {
			return refusal(s.From, err)
		}
	}
	fate, err := p.sendSegments(near, far, s.Size)
	if err == nil && fate.Delivered && s.Reply {
		fate.Reply, err = p.sendSegments(far, near, s.Size)
	}
	return fate, err
}

// noteReset closes an end whose connection the kernel has ended.
func (e *end) noteReset() {
	if e.conn.isOpen() && !e.conn.established() {
		e.close(ConnectionReset)
	}
}

// tidy leaves the connection with nothing to retransmit, and closes it if s asks for that.
func (p *Prober) tidy(s Send, f *flow) error {
	near, far := f.ends(s.Back)
	if s.Flow == "" && !s.Close {
		if s.Often {
			return p.abort(near)
		}
		return nil
	}
	near.noteReset()
	far.noteReset()
	if near.conn.unacknowledged() || far.conn.unacknowledged() {
		if err := f.suspend(); err != nil {
			return err
		}
		// The sockets come back at once, since a reset may come before the next send does.
		for _, e := range []*end{near, far} {
			if err := e.resume(); err != nil && !transient(err) {
				return err
			}
		}
	}
	if s.Close {
		return p.shutDown(near, far)
	}
	return nil
}

// awaitTCP waits until done is true or a packet is dropped, and in the second
// case returns the fate. Its path has all the packets up to that one.
func (p *Prober) awaitTCP(k tracker, done func() (bool, error)) ([]packetTrace, *kernel.Fate, error) {
	var traces []packetTrace
	var succeeded bool
	var lost int
	err := p.await(func(events []cluster.Event) (_ bool, err error) {
		succeeded, err = done()
		traces = k.follow(events)
		lost = firstLost(traces)
		return succeeded || lost >= 0, err
	})
	if err != nil {
		return nil, &kernel.Fate{Path: joined(traces)}, err
	}
	if succeeded {
		return traces, nil, nil
	}
	fate, err := lostFate(traces, lost)
	return nil, fate, err
}

func firstLost(traces []packetTrace) int {
	return slices.IndexFunc(traces, func(t packetTrace) bool { return t.drop != nil })
}

func lostFate(traces []packetTrace, lost int) (*kernel.Fate, error) {
	// Segments are packets of their own, so a second drop is no second fate.
	traces[lost].again = nil
	fate, err := traces[lost].dropped()
	fate.Path = joined(traces[:lost+1])
	return fate, err
}

// connect returns a fate if the handshake fails.
func (p *Prober) connect(s Send, f *flow) (_ *kernel.Fate, err error) {
	listeners := make([]*socket, len(s.Receivers))
	for i, at := range s.Receivers {
		if listeners[i], err = p.open(binding{at: at, protocol: TCP, ipv6: s.To.Is6(), port: s.Port}); err != nil {
			return nil, err
		}
		listeners[i].often = false
	}
	if f.client.conn, err = openTCP(s.From, netip.AddrPortFrom(unspecified(s.To.Is6()), s.SrcPort)); err != nil {
		return nil, err
	}
	// The numbers are a megabyte apart, so that no connection is taken for the one before.
	p.serial++
	sequence := p.serial<<20 | 1
	p.marks.Sequence = sequence
	defer p.catchAll.stop()
	err = errors.Join(f.client.conn.startAt(sequence),
		p.catchAll.expect(signature{protocol: TCP, to: f.client.peer, receivers: s.Receivers, sequence: sequence}), p.cluster.Arm())
	if err != nil {
		return nil, err
	}
	err = unix.Connect(f.client.conn.fd, sockaddr(f.client.peer))
	if ip, ipv6 := s.From.Addrs(); errors.Is(err, unix.EADDRNOTAVAIL) && (s.To.Is4() && ip.IsValid() || s.To.Is6() && ipv6.IsValid()) {
		return nil, fmt.Errorf("connect from %s: an open flow has ports %d and %d", s.From.Place(), s.SrcPort, s.Port)
	}
	if fate, err := refusal(s.From, err); fate != nil || err != nil {
		return fate, err
	}
	_, fate, err := p.awaitTCP(tracker{decoder: &p.decoder, cluster: p.cluster, sender: s.From, receivers: s.Receivers}, func() (bool, error) {
		if accepted, err := f.accept(listeners, s.Often); accepted || err != nil {
			return accepted, err
		}
		caught, err := p.catchAll.ready()
		if err != nil {
			return false, err
		}
		return f.accept(slices.DeleteFunc(caught, func(s *socket) bool { return !s.listens() }), false)
	})
	if fate != nil || err != nil {
		return fate, errors.Join(err, p.catchAll.dropHalfOpen())
	}
	f.client.local, err = f.client.conn.localAddress()
	return nil, err
}

// accept makes the first connection that waits at a listener the flow's server.
func (f *flow) accept(listeners []*socket, often bool) (bool, error) {
	for i := 0; i < len(listeners) && f.server.conn == nil; i++ {
		listener := listeners[i]
		fd, peer, err := unix.Accept4(listener.fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err == nil {
			// Any other listener may hold half a handshake, whose timer ends only with it.
			listener.often = often
			f.server = end{at: listener.at, peer: addrPort(peer), conn: &conn{fd}}
			f.server.local, err = f.server.conn.localAddress()
		}
		if err != nil && !transient(err) {
			return false, cluster.ExplainLimit(fmt.Errorf("accept at %s: %w", listener.at.Place(), err))
		}
	}
	return f.server.conn != nil, nil
}

// sendSegments gives the fate of a payload. If it is delivered, the path is that
// of its first segment.
func (p *Prober) sendSegments(from, to *end, size int) (*kernel.Fate, error) {
	if err := p.cluster.Arm(); err != nil {
		return nil, err
	}
	unsent := p.payload(size)
	unread := unsent
	traces, fate, err := p.awaitTCP(tracker{decoder: &p.decoder, cluster: p.cluster, sender: from.at, receivers: []cluster.Endpoint{to.at}}, func() (bool, error) {
		n, err := from.conn.write(unsent)
		if err != nil {
			return false, fmt.Errorf("send from %s: %w", from.at.Place(), err)
		}
		unsent = unsent[n:]
		data, err := to.conn.read(p.buffer)
		if err != nil {
			return false, fmt.Errorf("read at %s: %w", to.at.Place(), err)
		}
		var same bool
		if unread, same = bytes.CutPrefix(unread, data); !same {
			return false, fmt.Errorf("%s read other bytes than were sent", to.at.Place())
		}
		return len(unread) == 0 || !from.conn.established(), nil
	})
	if fate != nil || err != nil {
		return fate, err
	}
	if len(unread) > 0 {
		return resetFate(from, traces)
	}
	fate = &kernel.Fate{Delivered: true, Place: to.at.Place(), Port: to.local.Port(), Src: to.peer, Path: traces[0].path}
	for _, t := range traces {
		if i := slices.IndexFunc(t.path, func(h kernel.Hop) bool { return h.Place == fate.Place && h.Point == kernel.Received }); i >= 0 {
			fate.Path = t.path
			fate.TTL, fate.ECN = p.decoder.ttlAndECN(t.path[i].Frame)
			return fate, nil
		}
	}
	// A node is not seen to receive from its own pod, and gets the segment as it was sent.
	if len(fate.Path) > 0 {
		fate.TTL, fate.ECN = p.decoder.ttlAndECN(fate.Path[0].Frame)
	}
	return fate, nil
}

// resetFate is the fate of a payload that was answered with a reset. A program
// may have turned the segment itself into the reset, and then nothing was dropped.
func resetFate(from *end, traces []packetTrace) (*kernel.Fate, error) {
	if lost := firstLost(traces); lost >= 0 {
		return lostFate(traces, lost)
	}
	return &kernel.Fate{Place: from.at.Place(), Reason: ConnectionReset, Path: joined(traces)}, nil
}

// abort resets a connection. What becomes of the reset is no part of the fate.
func (p *Prober) abort(e *end) error {
	if err := p.cluster.Arm(); err != nil {
		return err
	}
	if err := e.conn.abort(); err != nil {
		return fmt.Errorf("reset at %s: %w", e.at.Place(), err)
	}
	return p.awaitQuiet()
}

// shutDown has each end send its FIN, for the sake of whatever tracks the flow on
// the way. What becomes of them is no part of the fate.
func (p *Prober) shutDown(near, far *end) error {
	for _, e := range []*end{near, far} {
		if !e.conn.isOpen() {
			continue
		}
		if err := p.cluster.Arm(); err != nil {
			return err
		}
		if err := unix.Shutdown(e.conn.fd, unix.SHUT_WR); err != nil && !errors.Is(err, unix.ENOTCONN) {
			return fmt.Errorf("close at %s: %w", e.at.Place(), err)
		}
		if err := p.awaitQuiet(); err != nil {
			return err
		}
	}
	return nil
}
