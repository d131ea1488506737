package cluster

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/features"
)

// defersPackets reports whether a send can return before its packet has moved at all.
// Before Linux 6.5, all of a CPU's backlog is left to ksoftirqd while that is awake.
var defersPackets = sync.OnceValue(func() bool { return features.Before(6, 5) })

// AwaitBacklog returns once the packets in this CPU's backlog have come to rest.
//
// It sends markers over the underlay's loopback. The backlog is first in, first out, so
// when a marker arrives, each packet that was waiting has crossed one more link.
func (c *Cluster) AwaitBacklog() error {
	if !defersPackets() {
		return nil
	}
	// A packet is seen at least at every few links. Traffic that a user's server sends
	// may never end, and the prober's own limit deals with that.
	const linksUnseen, mostMarkers = 4, 512
	ring := c.tracer.ring
	for sent, unseen := 0, 0; unseen < linksUnseen && sent < mostMarkers; sent++ {
		before := ring.AvailableBytes()
		if err := c.underlay.passMarker(); err != nil {
			return fmt.Errorf("wait for the kernel's backlog: %w", err)
		}
		if unseen++; ring.AvailableBytes() != before {
			unseen = 0
		}
	}
	return nil
}

// passMarker sends a datagram to the underlay itself, and waits for it.
func (u *underlay) passMarker() (err error) {
	self := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 1}
	if u.marker < 0 {
		if u.marker, err = u.ns.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0); err != nil {
			return err
		}
		patience := &unix.Timeval{Sec: 5}
		err := errors.Join(unix.Bind(u.marker, self), unix.SetNonblock(u.marker, false),
			unix.SetsockoptTimeval(u.marker, unix.SOL_SOCKET, unix.SO_RCVTIMEO, patience))
		if err != nil {
			return errors.Join(err, closeAll(&u.marker))
		}
	}
	var marker [1]byte
	if err := unix.Sendto(u.marker, marker[:], 0, self); err != nil {
		return err
	}
	for {
		if _, err := unix.Read(u.marker, marker[:]); err != unix.EINTR {
			return err
		}
	}
}
