package cluster

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// prepareLinks lets the kernel finish with links that are new, so that a probe's
// fate does not depend on how soon it follows them.
func (m *Machine) prepareLinks() error {
	if !m.unready && !m.unchecked {
		return nil
	}
	if m.unchecked {
		// This finds the wires that are gone.
		if err := m.readNode(); err != nil {
			return err
		}
	}
	err := errors.Join(m.awaitReady(), m.watchQueues())
	for _, s := range m.sandboxes {
		if m.unchecked && s.exposed && s.linked {
			err = errors.Join(err, s.slot.keepObserving())
		}
		if s.slot.unready || m.unchecked && s.exposed {
			err = errors.Join(err, s.slot.awaitReady(), s.slot.watchQueues())
		}
	}
	m.unchecked = false
	return err
}

// awaitReady returns once each link with a carrier can send, and answers for its
// IPv6 addresses. What is not ready in time is left for the probe to find.
func (n *namespace) awaitReady() error {
	n.unready = false
	return n.awaitNone(addresses.starting)
}

// awaitNone returns once no link is in a passing state, or the kernel has had time enough.
func (n *namespace) awaitNone(passing func(addresses, netlink.Link) bool) error {
	// Duplicate address detection, where a plugin turns it on, takes two seconds.
	const patience = 5 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(100 * time.Microsecond) {
		links, err := n.links()
		if err != nil {
			return err
		}
		addrs, err := n.addresses()
		if err != nil || !slices.ContainsFunc(links, func(l netlink.Link) bool { return passing(addrs, l) }) {
			return err
		}
	}
	return nil
}

func (all addresses) starting(link netlink.Link) bool {
	attrs := link.Attrs()
	if attrs.RawFlags&unix.IFF_LOWER_UP == 0 || attrs.OperState == netlink.OperDormant {
		return false
	}
	return attrs.RawFlags&unix.IFF_RUNNING == 0 || slices.ContainsFunc(all, func(a netlink.Addr) bool {
		return a.LinkIndex == attrs.Index && a.Flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) == unix.IFA_F_TENTATIVE
	})
}

// stopping reports a link that has lost its carrier, which the kernel has yet to act on.
func (addresses) stopping(link netlink.Link) bool {
	attrs := link.Attrs()
	return attrs.RawFlags&unix.IFF_LOWER_UP == 0 && attrs.OperState == netlink.OperUp
}

// setNeighborTimers changes two of an interface's timers, unless someone else has.
//
// Three solicitations that nobody answers then take less than the second after which
// TCP repeats a SYN, and more than the 0.8 s for which proxy ARP may delay an answer.
// And whether an ARP packet updates an entry no longer depends on how fast the run is.
func (n *namespace) setNeighborTimers(iface string) error {
	return n.Do(func() error {
		return errors.Join(
			sysctl{"ipv4/neigh/" + iface + "/retrans_time_ms", "280"}.replace("1000"),
			sysctl{"ipv6/neigh/" + iface + "/retrans_time_ms", "280"}.replace("1000"),
			sysctl{"ipv4/neigh/" + iface + "/locktime", "0"}.replace("100"))
	})
}

// replace writes the setting if it exists and has the old value. An interface with
// a small MTU has none for IPv6.
func (s sysctl) replace(old string) error {
	now, err := os.ReadFile("/proc/sys/net/" + s.name)
	if errors.Is(err, os.ErrNotExist) || err == nil && string(now) != old+"\n" {
		return nil
	} else if err != nil {
		return err
	}
	return s.write()
}
