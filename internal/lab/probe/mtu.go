package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// FullMTU, as the Size of a UDP probe, fills the MTU that the sender's kernel has
// for the destination. If an ICMP error lowers that MTU, the probe is sent again
// at the smaller size, and its fate is that of the last try.
const FullMTU = -1

const udpHeader = 8

// sendUDP sends one datagram, or as many as FullMTU takes.
func (p *Prober) sendUDP(d datagram, size int) (fate *kernel.Fate, got *arrival, err error) {
	if size != FullMTU {
		return p.sendOneUDP(d, size)
	}
	from, to := d.from, d.to
	// An IPv6 socket that has once been connected hears only from that peer, so another one asks.
	asker, err := p.open(binding{at: from.at, protocol: UDP, ipv6: from.ipv6})
	if err != nil {
		return nil, nil, err
	}
	asker.often = from.often
	if size, err = asker.largestPayload(to); err != nil {
		fate, err = refusal(from.at, err)
		return fate, nil, err
	}
	first := size
	for {
		if fate, got, err = p.sendOneUDP(d, size); got != nil || err != nil {
			break
		}
		// A sender that has lost its route has learnt nothing, so the drop stands.
		smaller, unrouted := asker.largestPayload(to)
		if unrouted != nil || smaller >= size {
			break
		}
		size = smaller
	}
	if size < first {
		err = errors.Join(err, forgetPathMTU(from.at, to.Addr()))
	}
	return fate, got, err
}

// largestPayload is what fits in one packet to an address, by the kernel's route.
// The kernel tells the MTU only to a connected socket.
func (s *socket) largestPayload(to netip.AddrPort) (int, error) {
	level, name, header := unix.SOL_IP, unix.IP_MTU, 20
	if s.ipv6 {
		level, name, header = unix.SOL_IPV6, unix.IPV6_MTU, 40
	}
	if err := unix.Connect(s.fd, sockaddr(to)); err != nil {
		return 0, err
	}
	mtu, err := unix.GetsockoptInt(s.fd, level, name)
	return min(mtu, maxSize) - header - udpHeader, errors.Join(err, s.disconnect())
}

// disconnect calls the kernel itself, since package unix has no address for AF_UNSPEC.
func (s *socket) disconnect() error {
	none := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(&none)), unsafe.Sizeof(none)); errno != 0 {
		return fmt.Errorf("disconnect: %w", errno)
	}
	return nil
}

// forgetPathMTU keeps what a probe taught its sender from changing the fate of a
// later packet. IPv4 can forget only all destinations at once.
func forgetPathMTU(at cluster.Endpoint, to netip.Addr) (err error) {
	if to.Is4() {
		err = at.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/route/flush", []byte("1"), 0) })
	} else {
		var routes []netlink.Route
		if routes, err = at.Netlink().RouteGet(to.AsSlice()); err == nil && len(routes) > 0 {
			err = at.Netlink().RouteDel(&netlink.Route{Dst: netlink.NewIPNet(to.AsSlice()), Table: routes[0].Table, Flags: unix.RTM_F_CLONED})
		}
	}
	if err != nil {
		return fmt.Errorf("forget the path MTU from %s to %s: %w", at.Place(), to, err)
	}
	return nil
}
