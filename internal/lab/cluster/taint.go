package cluster

// Taint notes that outside code, such as a CNI plugin, may have changed the
// machine or its sandboxes in any way. Their namespaces are then never reused.
// Such code may need ARP on the underlay, so all uplinks use it from now on.
func (m *Machine) Taint() {
	m.tainted = true
	m.cluster.failLater(m.cluster.startARP())
}

// ProgramRan notes that an outside program has run on the machine or in one of its
// sandboxes. It may have changed any of them, and sent packets that are no probe's.
func (m *Machine) ProgramRan() {
	m.programs++
	m.unchecked = true
	m.Invalidate()
	m.cluster.Unobserved()
}

// ProgramsRun counts the calls of ProgramRan.
func (m *Machine) ProgramsRun() int64 { return m.programs }

// Tainted reports whether Reboot would leave state behind. Use Replace instead.
func (m *Machine) Tainted() bool { return m.tainted }

// Replace swaps a machine for a clean one with the same name, addresses and uplink MTU.
func (c *Cluster) Replace(m *Machine) (*Machine, error) {
	resolves, mtu := m.resolves, m.uplink.mtu
	if err := c.RemoveMachine(m); err != nil {
		return nil, err
	}
	fresh, err := c.AddMachine(m.name, m.addresses)
	if err != nil {
		return nil, err
	}
	if resolves {
		fresh.ResolveNeighbors()
	}
	if mtu != fresh.uplink.mtu {
		err = fresh.SetUplinkMTU(mtu)
	}
	return fresh, err
}
