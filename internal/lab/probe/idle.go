package probe

import (
	"slices"

	"golang.org/x/sys/unix"
)

const maxIdle = 96

// loopback is the index of that link in every namespace.
const loopback = 1

// idleSockets keeps UDP sockets and TCP listeners between probes, oldest first, since opening and
// closing one costs more than its packet does. An idle socket is bound to the
// loopback, so to every packet from a link it is as good as closed.
type idleSockets []*socket

// put reports whether it took the socket.
func (p *idleSockets) put(s *socket) bool {
	if s.bindTo(loopback) != nil {
		return false
	}
	if len(*p) == maxIdle {
		oldest := (*p)[0]
		p.close(func(s *socket) bool { return s == oldest })
	}
	*p = append(*p, s)
	return true
}

// take returns the socket for b, or nil.
func (p *idleSockets) take(b binding) *socket {
	i := slices.IndexFunc(*p, func(s *socket) bool { return s.binding == b })
	if i < 0 {
		return nil
	}
	s := (*p)[i]
	*p = slices.Delete(*p, i, i+1)
	if s.bindTo(0) != nil {
		_ = unix.Close(s.fd)
		return nil
	}
	return s
}

func (p *idleSockets) close(which func(*socket) bool) {
	*p = slices.DeleteFunc(*p, func(s *socket) bool {
		if !which(s) {
			return false
		}
		_ = unix.Close(s.fd)
		return true
	})
}

func (s *socket) bindTo(index int) error {
	return unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, index)
}
