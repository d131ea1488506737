package probe

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// datagram says how a UDP payload is sent.
type datagram struct {
	from *socket
	// src, if valid, is the source address. An answer must come from where the question went.
	src netip.Addr
	to  netip.AddrPort
	// anywhere lets the catch-all sockets take it, besides the receivers. An answer is
	// for the socket that asked, so it goes without.
	anywhere  bool
	receivers []cluster.Endpoint
}

func (p *Prober) sendDatagram(s Send, f *flow) (*kernel.Fate, error) {
	defer p.conclude(s, f)
	near, far := f.ends(s.Back)
	// If the pod was replaced, its successor opens the same port.
	near.at, near.ended = s.From, ""
	to := near.peer
	if !s.Back && s.To.Is6() == to.Addr().Is6() {
		to = netip.AddrPortFrom(s.To, to.Port())
	}
	b := binding{at: s.From, protocol: s.Protocol, ipv6: to.Addr().Is6()}
	if s.Protocol == UDP {
		b.port = near.local.Port()
	}
	from, err := p.open(b)
	if err != nil {
		return nil, err
	}
	if s.Protocol == UDP {
		b.port = to.Port()
	}
	if s.Back && far.ended != "" {
		// A pod that replaces the opener has not asked for anything, and does not listen.
		s.Receivers = nil
	}
	if err := p.openAt(s.Receivers, b); err != nil {
		return nil, err
	}

	for _, open := range p.sockets {
		open.often = s.Often && open.protocol == UDP
	}

	var fate *kernel.Fate
	var got *arrival
	if s.Protocol == ICMP {
		fate, got, err = p.ping(s, from, netip.AddrPortFrom(to.Addr(), near.local.Port()))
	} else {
		near.keep(from)
		fate, got, err = p.sendUDP(datagram{from: from, src: near.local.Addr(), to: to, anywhere: !s.Back, receivers: s.Receivers}, s.Size)
	}
	if got == nil || err != nil {
		return fate, err
	}
	if s.Protocol == ICMP {
		if !s.Back {
			*far = end{at: got.socket.at, local: netip.AddrPortFrom(netip.Addr{}, got.src.Port()), peer: got.src}
		}
		return fate, nil
	}
	if !s.Reply && s.Flow == "" {
		return fate, nil
	}
	// A catch-all socket has another port, so it cannot answer.
	receiver, err := p.open(binding{at: got.socket.at, protocol: UDP, ipv6: got.socket.ipv6, port: got.dst.Port()})
	if err != nil {
		return nil, err
	}
	if !s.Back {
		far.at, far.local, far.peer, far.ended = receiver.at, got.dst, got.src, ""
		far.keep(receiver)
	}
	if s.Reply {
		fate.Reply, _, err = p.sendUDP(datagram{from: receiver, src: got.dst.Addr(), to: got.src}, s.Size)
	}
	return fate, err
}

// refusals are the errors with which a stack turns a packet down before it exists.
var refusals = map[unix.Errno]string{
	unix.ENETUNREACH:   "IP_OUTNOROUTES",
	unix.EHOSTUNREACH:  "IP_OUTNOROUTES",
	unix.EACCES:        "IP_OUTNOROUTES", // a prohibit route
	unix.EINVAL:        "IP_OUTNOROUTES", // a blackhole route
	unix.EMSGSIZE:      "PKT_TOO_BIG",
	unix.EADDRNOTAVAIL: "NO_ADDRESS",
}

// refusal turns the result of a send into a fate, an error, or neither if the
// packet is on its way.
func refusal(at cluster.Endpoint, err error) (*kernel.Fate, error) {
	var errno unix.Errno
	if !errors.As(err, &errno) {
		return nil, err
	}
	if name, ok := refusals[errno]; ok {
		return &kernel.Fate{Place: at.Place(), Reason: kernelPrefix + name}, nil
	}
	// ENOBUFS and EPERM stand for drops by a queue and by netfilter, which are traced like any other.
	if errno == unix.EINPROGRESS || errno == unix.ENOBUFS || errno == unix.EPERM {
		return nil, nil
	}
	return nil, fmt.Errorf("send from %s: %w", at.Place(), err)
}

func (p *Prober) armAndSend(d datagram, message []byte) (*kernel.Fate, error) {
	if err := p.cluster.Arm(); err != nil {
		return nil, err
	}
	var control []byte
	switch {
	case d.src.Is4():
		control = unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: d.src.As4()})
	case d.src.Is6():
		control = unix.PktInfo6(&unix.Inet6Pktinfo{Addr: d.src.As16()})
	}
	err := unix.Sendmsg(d.from.fd, message, control, sockaddr(d.to), 0)
	if err == unix.EINVAL && d.src.Is6() {
		// This is how IPv6 says that the sender has lost that address.
		err = unix.EADDRNOTAVAIL
	}
	return refusal(d.from.at, err)
}

func (p *Prober) sendOneUDP(d datagram, size int) (*kernel.Fate, *arrival, error) {
	payload := p.payload(size)
	if d.anywhere {
		defer p.catchAll.stop()
		if err := p.catchAll.expect(signature{protocol: UDP, to: d.to, receivers: d.receivers, payload: payload}); err != nil {
			return nil, nil, err
		}
	}
	if fate, err := p.armAndSend(d, payload); fate != nil || err != nil {
		return fate, nil, err
	}
	var got []arrival
	var traces []packetTrace
	err := p.await(func(events []cluster.Event) (_ bool, err error) {
		got, err = p.readAll(got, func(a arrival) bool { return bytes.Equal(a.data, payload) })
		traces = tracker{decoder: &p.decoder, cluster: p.cluster}.follow(events)
		return len(got) > 0 || traces[0].drop != nil, err
	})
	return judge(traces, got, err)
}

// ping sends an echo request to the address and identifier in to. The receiver's
// stack answers whether or not the answer is wanted.
func (p *Prober) ping(s Send, from *socket, to netip.AddrPort) (*kernel.Fate, *arrival, error) {
	payload := p.payload(s.Size)
	request, err := p.echoRequest(from.ipv6, to.Port(), payload)
	if err != nil {
		return nil, nil, err
	}
	if err := p.catchAll.expect(signature{protocol: ICMP, to: to}); err != nil {
		return nil, nil, err
	}
	if fate, err := p.armAndSend(datagram{from: from, to: netip.AddrPortFrom(to.Addr(), 0)}, request); fate != nil || err != nil {
		return fate, nil, err
	}
	var requests, replies []arrival
	var traces []packetTrace
	err = p.await(func(events []cluster.Event) (bool, error) {
		got, err := p.readAll(nil, func(a arrival) bool { return bytes.Equal(a.data, payload) })
		for _, a := range got {
			if a.class == echoAnswer {
				replies = append(replies, a)
			} else {
				requests = append(requests, a)
			}
		}
		// A machine that has not read the request is only passing it on.
		var receivers []cluster.Endpoint
		for _, a := range requests {
			receivers = append(receivers, a.socket.at)
		}
		traces = append(tracker{decoder: &p.decoder, cluster: p.cluster, receivers: receivers}.follow(events), packetTrace{})
		if len(requests) == 0 {
			return traces[0].drop != nil, err
		}
		return !s.Reply || len(replies) > 0 || traces[0].drop != nil && !traces[0].read(requests[0]) || traces[1].drop != nil, err
	})
	if len(requests) == 0 || !s.Reply || traces == nil {
		return judge(traces, requests, err)
	}
	fate, got, judged := judge(traces, requests, nil)
	if got != nil && judged == nil {
		fate.Reply, _, judged = judge(traces[1:], replies, err)
	}
	return fate, got, judged
}

// read reports whether the trace's drop is only that of a packet which a raw
// socket has read, and which the stack then had no use for. A raw socket reads
// before the header and the checksum are verified, so those drops count.
func (t *packetTrace) read(a arrival) bool {
	reason := t.drop.Drop.Reason
	switch {
	case a.socket.protocol == UDP || t.drop.Kind != cluster.Freed || strings.Contains(reason, "CSUM"):
		return false
	case a.socket.protocol == TCP:
		return t.drop.At == a.socket.at && (reason == "NO_SOCKET" || strings.HasPrefix(reason, "TCP_"))
	}
	return t.drop.At == a.socket.at || reason == "NO_SOCKET"
}

// judge gives the fate of the first trace. waited is the error from await.
func judge(traces []packetTrace, got []arrival, waited error) (*kernel.Fate, *arrival, error) {
	if waited != nil {
		return &kernel.Fate{Path: joined(traces)}, nil, waited
	}
	t := traces[0]
	dropped := t.drop != nil && (len(got) == 0 || !t.read(got[0]))
	if dropped && (len(got) == 0 || got[0].socket.protocol != UDP && t.drop.At == got[0].socket.at) {
		fate, err := t.dropped()
		return fate, nil, err
	}
	a := &got[0]
	fate := &kernel.Fate{Delivered: true, Place: a.socket.at.Place(), Port: a.dst.Port(), Src: a.src, TTL: a.ttl, ECN: a.ecn, Path: t.path}
	switch {
	case len(got) > 1:
		return fate, a, fmt.Errorf("%w: delivered to %s and to %s", ErrTwoFates, fate.Place, got[1].socket.at.Place())
	case dropped:
		return fate, a, fmt.Errorf("%w: delivered to %s and dropped at %s (%s)", ErrTwoFates, fate.Place, t.drop.Hop.Place, reason(t.drop))
	}
	return fate, a, nil
}
