package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Inject makes a packet arrive on the machine's uplink, from the gateway.
func (m *Machine) Inject(etherType uint16, packet []byte) error {
	if most := portMTU(m.uplink.mtu); len(packet) > most {
		return fmt.Errorf("a packet of %d bytes exceeds the underlay's MTU of %d", len(packet), most)
	}
	l := m.uplink
	if err := m.cluster.underlay.ns.sendFrame(l.port, slices.Concat(l.iface.MAC, l.iface.PeerMAC), etherType, packet); err != nil {
		return fmt.Errorf("send from the underlay: %w", err)
	}
	return nil
}

// Inject makes a packet leave the sandbox by its row of the Links table.
func (s *Sandbox) Inject(etherType uint16, packet []byte) error {
	if !s.linked {
		return fmt.Errorf("send from %s: it has no link", s.place)
	}
	w := s.slot.wire
	if len(packet) > w.innerMTU {
		return fmt.Errorf("a packet of %d bytes exceeds the MTU of %s, which is %d", len(packet), s.place, w.innerMTU)
	}
	if err := s.expose().sendFrame(w.inner, slices.Concat(w.iface.MAC, w.iface.PeerMAC), etherType, packet); err != nil {
		return fmt.Errorf("send from %s: %w", s.place, err)
	}
	return nil
}

func (n *namespace) sendFrame(index int, macs []byte, etherType uint16, packet []byte) (err error) {
	if n.injector < 0 {
		if n.injector, err = n.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0); err != nil {
			return err
		}
	}
	frame := slices.Concat(macs, nl.BEUint16Attr(etherType), packet)
	// ENOBUFS stands for a drop, which is traced like any other.
	if err := unix.Sendto(n.injector, frame, 0, &unix.SockaddrLinklayer{Ifindex: index, Protocol: nl.Swap16(etherType)}); !errors.Is(err, unix.ENOBUFS) {
		return err
	}
	return nil
}
