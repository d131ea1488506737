package cluster

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

const maxUplinkMTU = 9000

// CheckUplinkMTU returns the error that any machine has for the MTU. It needs no privileges.
func CheckUplinkMTU(mtu int) error {
	if mtu != 0 && (mtu < minMTU || mtu > maxUplinkMTU) {
		return fmt.Errorf("MTU %d is outside %d to %d", mtu, minMTU, maxUplinkMTU)
	}
	return nil
}

// UplinkMTU is the MTU of the machine's link to the underlay.
func (m *Machine) UplinkMTU() int { return m.uplink.mtu }

// SetUplinkMTU gives the uplink and its port an MTU, where zero is kernel.UplinkMTU.
// The underlay drops a larger frame, from the machine or to it, as LinkMTU, and tells
// nobody. The MTU outlasts a reboot.
func (m *Machine) SetUplinkMTU(mtu int) error {
	l := m.uplink
	err := CheckUplinkMTU(mtu)
	if err == nil {
		// Links that were made from the uplink shrink with it.
		m.Invalidate()
		err = l.setMTU(cmp.Or(mtu, kernel.UplinkMTU))
	}
	if err == nil {
		err = m.cluster.underlay.plug(l, l.cut)
	}
	if err != nil {
		return fmt.Errorf("set the uplink MTU of %s: %w", m.place, err)
	}
	return nil
}

// portMTU is that of the port's interface, which must let the gateway inject a packet
// of the default size. It is no larger than that needs, since a veth refuses XDP
// programs while its peer has jumbo frames.
func portMTU(uplinkMTU int) int { return max(uplinkMTU, kernel.UplinkMTU) }

func (l *uplink) setMTU(mtu int) error {
	underlay := l.ns.cluster.underlay.ns
	if err := underlay.apply(rtnl.SetMTU(l.port, portMTU(mtu))); err != nil {
		return fmt.Errorf("%w (an XDP program on the uplink rules out jumbo frames)", err)
	}
	if err := l.ns.apply(rtnl.SetMTU(l.iface.Index, mtu)); err != nil {
		return errors.Join(err, underlay.apply(rtnl.SetMTU(l.port, portMTU(l.mtu))))
	}
	l.mtu = mtu
	return nil
}

func (l *uplink) resetMTU() error {
	if l.mtu == kernel.UplinkMTU {
		return nil
	}
	return l.setMTU(kernel.UplinkMTU)
}

// refusedByPort reports whether the kernel's drop is that of a frame too large for
// the port's interface. The veth frees such a frame before the underlay's programs see it.
func (l *uplink) refusedByPort(drop kernel.Drop, frameLength int) bool {
	return drop.Index == l.iface.Index && drop.Reason == "NOT_SPECIFIED" && frameLength > ethernetHeader+portMTU(l.mtu)
}
