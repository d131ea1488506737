package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Sandbox is a pod's namespace. It has no interface but the loopback until the
// Links table, or a CNI plugin, gives it one.
type Sandbox struct {
	machine   *Machine
	id, place string
	slot      *slot
	// exposed means that others may know the namespace, so it cannot be swapped.
	exposed bool
	gone    bool

	linked  bool
	link    kernel.Link
	adopted *adoption
	// plugged is the node's end of an adopted interface, once Pluggers have had it.
	plugged int
}

var _ Endpoint = (*Sandbox)(nil)

// AddSandbox makes the sandbox id, for the named pod.
func (m *Machine) AddSandbox(id, pod string) (*Sandbox, error) {
	if id == "" || id == kernel.Uplink {
		return nil, fmt.Errorf("add a sandbox for pod/%s: %q cannot be its name", pod, id)
	}
	if m.sandboxes[id] != nil {
		return nil, fmt.Errorf("add sandbox %s: %w", id, seam.ErrExists)
	}
	slot, err := m.takeSlot(false)
	if err != nil {
		return nil, fmt.Errorf("add sandbox %s: %w", id, err)
	}
	s := &Sandbox{machine: m, id: id, place: "pod/" + pod, slot: slot}
	slot.owner, m.sandboxes[id] = s, s
	return s, nil
}

// RemoveSandbox removes a sandbox and its link. It succeeds if a reboot, or an
// earlier call, has done so.
func (m *Machine) RemoveSandbox(s *Sandbox) error {
	if s.gone {
		return nil
	}
	if s.machine != m {
		return fmt.Errorf("remove sandbox %s: it is not on %s", s.id, m.place)
	}
	linked := s.linked
	err := s.remove()
	if linked {
		err = errors.Join(err, m.relink(s.id))
	}
	if err != nil {
		return fmt.Errorf("remove sandbox %s: %w", s.id, err)
	}
	return nil
}

func (s *Sandbox) remove() error {
	m := s.machine
	m.cluster.release(s)
	err := errors.Join(s.unlink(), s.disown())
	delete(m.sandboxes, s.id)
	s.gone, s.slot.owner = true, nil
	if err != nil || !m.cluster.options.Reuse || m.tainted {
		return errors.Join(err, s.slot.close())
	}
	m.pool.quarantine(s.slot)
	return nil
}

func (s *Sandbox) ID() string        { return s.id }
func (s *Sandbox) Place() string     { return s.place }
func (s *Sandbox) Machine() *Machine { return s.machine }

func (s *Sandbox) Addrs() (ip, ipv6 netip.Addr) {
	if s.adopted != nil && !s.gone {
		return s.adopted.ip, s.adopted.ipv6
	}
	return s.link.IP, s.link.IPv6
}

// expose returns the namespace. That of a sandbox which is gone may be another's
// by now, so it returns one in which everything fails.
func (s *Sandbox) expose() *namespace {
	if s.gone {
		return &namespace{cluster: s.machine.cluster, fd: -1}
	}
	s.exposed = true
	return s.slot.namespace
}

func (s *Sandbox) Do(f func() error) error  { return s.expose().Do(f) }
func (s *Sandbox) FD() int                  { return s.expose().FD() }
func (s *Sandbox) Netlink() *netlink.Handle { return s.expose().Netlink() }

func (s *Sandbox) Socket(family, kind, protocol int) (int, error) {
	return s.expose().Socket(family, kind, protocol)
}
