package cluster

import (
	"errors"
	"slices"
)

// slot is a sandbox's namespace and, once it has needed one, its wire. A wire
// is dear to move or rename, so a slot stays with its machine.
type slot struct {
	*namespace
	machine *Machine
	wire    *wire
}

// suits reports whether the slot has a wire of that kind, or is as good as any other for making one.
func (s *slot) suits(kind wireKind) bool {
	if s.wire == nil {
		return !kind.tap
	}
	return s.wire.wireKind == kind
}

func (s *slot) close() error { return errors.Join(s.dropWire(), s.namespace.close()) }

// quarantineLength is how many slots a machine lets lie before it reuses one
// within a run.
const quarantineLength = 32

// slotPool holds a machine's idle slots. A slot that was used lies in quarantine,
// so that state which still has its interface's index leads nowhere, as it would
// had the interface been deleted.
type slotPool struct {
	ready, used []*slot
}

func (p *slotPool) all() []*slot { return slices.Concat(p.ready, p.used) }

func (p *slotPool) quarantine(s *slot) {
	p.used = append(p.used, s)
	if len(p.used) > quarantineLength {
		p.ready = append(p.ready, p.used[0])
		p.used = slices.Delete(p.used, 0, 1)
	}
}

func (p *slotPool) endQuarantine() { p.ready, p.used = append(p.ready, p.used...), p.used[:0] }

func (m *Machine) takeSlot(kind wireKind) (*slot, error) {
	for i, s := range slices.Backward(m.pool.ready) {
		if s.suits(kind) {
			m.pool.ready = slices.Delete(m.pool.ready, i, i+1)
			return s, nil
		}
	}
	ns, err := m.cluster.newNamespace(hostSettings)
	if err != nil {
		return nil, err
	}
	return &slot{namespace: ns, machine: m}, nil
}

// fit gives the sandbox a wire of the right type. Trading its slot for another
// is much cheaper than deleting a wire.
func (s *Sandbox) fit(tap bool) error {
	m := s.machine
	kind := wireKind{tap: tap, resolves: m.resolves}
	if m.cluster.options.Reuse && !s.exposed && !s.slot.suits(kind) {
		other, err := m.takeSlot(kind)
		if err != nil {
			return err
		}
		s.slot.owner = nil
		m.pool.ready = append(m.pool.ready, s.slot)
		s.slot, other.owner = other, s
	}
	if s.slot.wire != nil && s.slot.suits(kind) {
		return nil
	}
	if err := s.slot.deleteWire(); err != nil {
		return err
	}
	return s.slot.addWire(kind)
}
