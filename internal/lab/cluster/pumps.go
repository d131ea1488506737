package cluster

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/kernel"
)

// pumps are the taps and residents that carry packets in user space.
type pumps struct {
	epoll int
	carry map[int]func() error
	ready [32]unix.EpollEvent
	frame [1 << 17]byte
}

func newPumps() (*pumps, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create an epoll set: %w", err)
	}
	return &pumps{epoll: epoll, carry: map[int]func() error{}}, nil
}

func (p *pumps) close() error { return closeAll(&p.epoll) }

func (p *pumps) add(carry func() error, fds ...int) error {
	for i, fd := range fds {
		if err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}); err != nil {
			p.remove(fds[:i]...)
			return fmt.Errorf("watch a pump: %w", err)
		}
		p.carry[fd] = carry
	}
	return nil
}

func (p *pumps) remove(fds ...int) {
	for _, fd := range fds {
		if _, ok := p.carry[fd]; ok {
			// This fails only if the descriptor is closed, and so out of the set.
			_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil)
			delete(p.carry, fd)
		}
	}
}

// Pump runs each tap and resident Pump that has packets waiting, once, and
// reports whether there was any. It waits for one for at most timeout.
func (c *Cluster) Pump(timeout time.Duration) (bool, error) {
	p := c.pumps
	if len(p.carry) == 0 && timeout == 0 {
		return false, nil
	}
	n, err := unix.EpollWait(p.epoll, p.ready[:], int(timeout.Milliseconds()))
	for err == unix.EINTR {
		n, err = unix.EpollWait(p.epoll, p.ready[:], 0)
	}
	if err != nil {
		return false, fmt.Errorf("wait for pumps: %w", err)
	}
	for _, event := range p.ready[:n] {
		if err := p.carry[int(event.Fd)](); err != nil {
			return true, err
		}
	}
	return n > 0, nil
}

func (m *Machine) pump(pump probing.Pump) error {
	if err := pump.Pump(func(hop kernel.Hop) { m.cluster.tracer.note(m, hop) }); err != nil {
		return fmt.Errorf("pump %s: %w", m.place, err)
	}
	return nil
}
