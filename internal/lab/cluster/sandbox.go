package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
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
	// stale means that link may no longer be what the kernel has.
	stale bool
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
	slot, err := m.takeSlot(wireKind{resolves: m.resolves})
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
	err := s.unlink()
	if m.tainted {
		err = errors.Join(err, s.deleteLinks())
	}
	delete(m.sandboxes, s.id)
	s.gone, s.slot.owner = true, nil
	if err != nil || !m.cluster.options.Reuse || m.tainted {
		return errors.Join(err, s.slot.close())
	}
	m.pool.quarantine(s.slot)
	return nil
}

// deleteLinks deletes the sandbox's interfaces now. The namespace would take them
// along only later, and their ends on the node would linger for a varying time.
func (s *Sandbox) deleteLinks() error {
	links, err := s.slot.links()
	for _, link := range links {
		if !isKernelsOwn(link) {
			err = errors.Join(err, s.slot.apply(rtnl.DeleteLink(link.Attrs().Index)))
		}
	}
	s.machine.stale = true
	return err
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
		return &namespace{cluster: s.machine.cluster, fd: -1, observer: -1, injector: -1}
	}
	s.exposed = true
	return s.slot.namespace
}

// lend is expose, for a caller that may change the namespace.
func (s *Sandbox) lend() *namespace {
	if !s.gone {
		s.stale, s.machine.stale = true, true
	}
	return s.expose()
}

func (s *Sandbox) Do(f func() error) error  { return s.lend().Do(f) }
func (s *Sandbox) FD() int                  { return s.lend().FD() }
func (s *Sandbox) Netlink() *netlink.Handle { return s.lend().Netlink() }

func (s *Sandbox) Socket(family, kind, protocol int) (int, error) {
	return s.expose().Socket(family, kind, protocol)
}
