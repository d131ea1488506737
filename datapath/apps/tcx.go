package apps

import (
	"errors"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// tcxHook has a link for each program, and the kernel keeps their order.
type tcxHook struct {
	node      *Node
	site      site
	direction ebpf.AttachType
	links     []tcxLink
}

type tcxLink struct {
	*pinnedLink
	member *attachment
}

func newTCXHook(n *Node, s site, ingress bool) *tcxHook {
	if ingress {
		return &tcxHook{node: n, site: s, direction: ebpf.AttachTCXIngress}
	}
	return &tcxHook{node: n, site: s, direction: ebpf.AttachTCXEgress}
}

// set relies on the tables: each call either removes members, or adds or changes one.
func (h *tcxHook) set(members []*attachment) error {
	for i, a := range members {
		if !slices.ContainsFunc(h.links, func(l tcxLink) bool { return l.member == a }) {
			return h.place(a, i)
		}
	}
	for i := len(h.links) - 1; i >= 0; i-- {
		if !slices.Contains(members, h.links[i].member) {
			if err := h.links[i].detach(); err != nil {
				return err
			}
			h.links = slices.Delete(h.links, i, i+1)
		}
	}
	return nil
}

// place makes a the ith program.
func (h *tcxHook) place(a *attachment, i int) (err error) {
	was := slices.IndexFunc(h.links, func(l tcxLink) bool { return l.member.key == a.key })
	others := slices.DeleteFunc(slices.Clone(h.links), func(l tcxLink) bool { return l.member.key == a.key })
	anchor := link.Tail()
	if i < len(others) {
		anchor = link.BeforeLink(others[i].Link)
	}
	var placed *pinnedLink
	switch was {
	case -1:
		placed, err = h.attach(a.program, anchor)
	case i:
		placed = h.links[i].pinnedLink
		err = placed.Update(a.program)
	default:
		placed, err = h.move(h.links[was].pinnedLink, a, anchor)
	}
	if err == nil {
		h.links = slices.Insert(others, i, tcxLink{placed, a})
	}
	return err
}

func (h *tcxHook) attach(program *ebpf.Program, anchor link.Anchor) (*pinnedLink, error) {
	return h.node.pinLink(h.site.attach(func() (link.Link, error) {
		return link.AttachTCX(link.TCXOptions{Interface: h.site.index, Program: program, Attach: h.direction, Anchor: anchor})
	}))
}

// move cannot attach a program where it is already, so a chain of one stands in
// for it at the new place until the old link is gone.
func (h *tcxHook) move(old *pinnedLink, a *attachment, anchor link.Anchor) (*pinnedLink, error) {
	standIn, err := h.node.newChain([]*attachment{a})
	if err != nil {
		return nil, err
	}
	placed, err := h.attach(standIn.Chain, anchor)
	if err != nil {
		return nil, errors.Join(err, standIn.close())
	}
	if err := old.detach(); err != nil {
		return nil, errors.Join(err, placed.detach(), standIn.close())
	}
	err = placed.Update(a.program)
	awaitPackets()
	return placed, errors.Join(err, standIn.close())
}

func (h *tcxHook) audit(members []*attachment) error {
	running, err := h.running()
	if err != nil {
		return err
	}
	return compare(running, members)
}

// running returns the programs that links keep on the hook, in order. One that
// is attached without a link is someone else's.
func (h *tcxHook) running() (running []ebpf.ProgramID, err error) {
	err = h.site.ns.Do(func() error {
		result, err := link.QueryPrograms(link.QueryOptions{Target: h.site.index, Attach: h.direction})
		if err != nil {
			return err
		}
		for _, p := range result.Programs {
			if _, linked := p.LinkID(); linked {
				running = append(running, p.ID)
			}
		}
		return nil
	})
	return running, err
}

func (h *tcxHook) pinned() (all []*pins) {
	for _, l := range h.links {
		all = append(all, &l.pins)
	}
	return all
}
