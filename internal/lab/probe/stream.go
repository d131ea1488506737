package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

func (p *Prober) sendStream(s Send, f *flow) (*kernel.Fate, error) {
	if !f.client.conn.isOpen() {
		if fate, err := p.connect(s, f); fate != nil || err != nil {
			f.close()
			return fate, err
		}
	}
	near, far := f.ends(s.From)
	fate, err := p.sendSegments(near, far, s.Size)
	if err == nil && fate.Delivered && s.Reply {
		fate.Reply, err = p.sendSegments(far, near, s.Size)
	}
	if err == nil && (s.Flow != "" || s.Close) && (near.conn.unacknowledged() || far.conn.unacknowledged()) {
		// An end that has lost its address cannot be restored, which ends the flow.
		if f.rewind() != nil {
			f.close()
		}
	}
	if err == nil && s.Close && near.conn.isOpen() {
		err = p.shutDown(near, far)
	}
	if err == nil && s.Often && s.Flow == "" && !s.Close {
		err = p.abort(near)
	}
	s.Close = s.Close || err != nil || !near.conn.isOpen()
	p.conclude(s, f)
	return fate, err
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
		lost = slices.IndexFunc(traces, func(t packetTrace) bool { return t.drop != nil })
		return succeeded || lost >= 0, err
	})
	if err != nil {
		return nil, &kernel.Fate{Path: joined(traces)}, err
	}
	if succeeded {
		return traces, nil, nil
	}
	// Segments are packets of their own, so a second drop is no second fate.
	traces[lost].again = nil
	fate, err := traces[lost].dropped()
	fate.Path = joined(traces[:lost+1])
	return nil, fate, err
}

// connect returns a fate if the handshake fails.
func (p *Prober) connect(s Send, f *flow) (_ *kernel.Fate, err error) {
	listeners := make([]*socket, len(s.Receivers))
	for i, at := range s.Receivers {
		if listeners[i], err = p.open(binding{at: at, protocol: TCP, ipv6: s.To.Is6(), port: cmp.Or(s.ArrivalPort, s.Port)}); err != nil {
			return nil, err
		}
		listeners[i].often = false
	}
	if f.client.conn, err = openTCP(s.From, s.To.Is6(), s.SrcPort); err != nil {
		return nil, err
	}
	if err := p.cluster.Arm(); err != nil {
		return nil, err
	}
	err = unix.Connect(f.client.conn.fd, sockaddr(f.client.peer))
	if ip, ipv6 := s.From.Addrs(); errors.Is(err, unix.EADDRNOTAVAIL) && (s.To.Is4() && ip.IsValid() || s.To.Is6() && ipv6.IsValid()) {
		return nil, fmt.Errorf("connect from %s: an open flow has ports %d and %d", s.From.Place(), s.SrcPort, s.Port)
	}
	if fate, err := refusal(s.From, err); fate != nil || err != nil {
		return fate, err
	}
	_, fate, err := p.awaitTCP(tracker{decoder: &p.decoder, sender: s.From, receivers: s.Receivers}, func() (bool, error) { return f.accept(s, listeners) })
	return fate, err
}

func (f *flow) accept(s Send, listeners []*socket) (bool, error) {
	for i := 0; i < len(listeners) && f.server.conn == nil; i++ {
		fd, peer, err := unix.Accept4(listeners[i].fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err == nil {
			f.server = end{at: s.Receivers[i], port: cmp.Or(s.ArrivalPort, s.Port), peer: addrPort(peer), conn: &conn{fd}}
			// Any other listener may hold half a handshake, whose timer ends only with it.
			listeners[i].often = s.Often
		} else if !transient(err) {
			return false, cluster.ExplainLimit(fmt.Errorf("accept at %s: %w", s.Receivers[i].Place(), err))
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
	traces, fate, err := p.awaitTCP(tracker{decoder: &p.decoder, sender: from.at, receivers: []cluster.Endpoint{to.at}}, func() (bool, error) {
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
		return len(unread) == 0, nil
	})
	if fate != nil || err != nil {
		return fate, err
	}
	fate = &kernel.Fate{Delivered: true, Place: to.at.Place(), Src: to.peer, Path: traces[0].path}
	for _, t := range traces {
		if i := slices.IndexFunc(t.path, func(h kernel.Hop) bool { return h.Place == fate.Place && h.Point == kernel.Received }); i >= 0 {
			fate.Path = t.path
			fate.TTL, fate.ECN = p.decoder.ttlAndECN(t.path[i].Frame)
			break
		}
	}
	return fate, nil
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
