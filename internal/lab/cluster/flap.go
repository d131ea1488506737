package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

// Flap sets the uplink down and up again. The machine gets back its own addresses,
// its default routes and its neighbours on the underlay. All else that the kernel
// removes with the link stays lost, and leaves the tables.
func (m *Machine) Flap() error {
	if err := m.flap(); err != nil {
		return fmt.Errorf("flap the uplink of %s: %w", m.place, err)
	}
	return nil
}

func (m *Machine) flap() error {
	if err := m.apply(rtnl.Down(m.uplink.iface.Index)); err != nil {
		return err
	}
	m.Invalidate()
	// Links that were made from the uplink lose their carrier with it. The kernel makes
	// them forget their neighbours only if it notices before the carrier is back.
	var err error
	if m.tainted {
		m.unready, err = true, m.awaitNone(addresses.stopping)
		for _, s := range m.sandboxes {
			if s.exposed {
				s.slot.unready, err = true, errors.Join(err, s.slot.awaitNone(addresses.stopping))
			}
		}
	}
	return errors.Join(err, m.restoreUplink(), m.readAll())
}

// restoreUplink sets the uplink up, with all that the cluster itself puts on it.
func (m *Machine) restoreUplink() error {
	if err := m.uplink.raise(); err != nil {
		return err
	}
	index := m.uplink.iface.Index
	if err := m.apply(m.uplink.possible(slices.Concat(rtnl.AddAddress(index, m.addresses.IP), rtnl.AddAddress(index, m.addresses.IPv6),
		m.uplink.renewLinkLocal()))...); err != nil {
		return err
	}
	clear(m.peers)
	return m.syncPeers(m.cluster.underlay.owners())
}
