package cluster

// Taint notes that outside code, such as a CNI plugin, may have changed the
// machine or its sandboxes in any way. Their namespaces are then never reused.
func (m *Machine) Taint() { m.tainted = true }

// Unobserved is Cluster.Unobserved, for a caller that has only the machine.
func (m *Machine) Unobserved() { m.cluster.Unobserved() }

// Tainted reports whether Reboot would leave state behind. Use Replace instead.
func (m *Machine) Tainted() bool { return m.tainted }

// Replace swaps a machine for a clean one with the same name and addresses.
func (c *Cluster) Replace(m *Machine) (*Machine, error) {
	if err := c.RemoveMachine(m); err != nil {
		return nil, err
	}
	return c.AddMachine(m.name, m.addresses)
}
