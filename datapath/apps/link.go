package apps

import (
	"errors"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// pinnedLink is a BPF link that would outlive the descriptor.
type pinnedLink struct {
	link.Link
	pins pins
}

// pinLink takes what an attach function returned.
func (n *Node) pinLink(l link.Link, err error) (*pinnedLink, error) {
	if err != nil {
		return nil, err
	}
	p := &pinnedLink{l, n.newPins("link")}
	if err := p.pins.add("link", l); err != nil {
		return nil, errors.Join(err, p.release())
	}
	return p, nil
}

// release leaves it to the kernel when to detach: a removed pin holds on for a moment.
func (p *pinnedLink) release() error { return errors.Join(p.pins.remove(), p.Close()) }

// detach takes effect at once. Only network links have it.
func (p *pinnedLink) detach() error {
	if err := p.Detach(); err != nil {
		return err
	}
	return p.release()
}

func (p *pinnedLink) program() (ebpf.ProgramID, error) {
	info, err := p.Info()
	if err != nil {
		return 0, err
	}
	return info.Program, nil
}

func (s site) attach(f func() (link.Link, error)) (l link.Link, _ error) {
	err := s.ns.Do(func() (err error) {
		l, err = f()
		return err
	})
	return l, err
}
