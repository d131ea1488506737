// Package xfrmverb is the verb xfrm, which gives a node's kernel XFRM states and policies.
package xfrmverb

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/espstate"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Name is that of the verb.
const Name = "xfrm"

// System has the verb, and nothing else.
func System() sim.System {
	const help = "Gives a node's kernel ESP states and XFRM policies, until it reboots."
	return sim.System{Name: "xfrm verb", Verbs: []sim.Verb{sim.NewVerb(Name, help, []string{seam.KindNode}, run)}}
}

func run(w sim.World, subject string, o options) error {
	node := w.Node(strings.TrimPrefix(subject, "node/"))
	if node == nil {
		return fmt.Errorf("%s does not exist", subject)
	}
	m, ok := node.Machine().(*cluster.Machine)
	if !ok {
		return fmt.Errorf("a %T cannot take XFRM state", node.Machine())
	}
	m.Taint()
	var h *netlink.Handle
	err := m.Do(func() (err error) {
		h, err = netlink.NewHandle(unix.NETLINK_XFRM)
		return err
	})
	if err != nil {
		return fmt.Errorf("open an XFRM socket: %w", err)
	}
	defer h.Close()
	if o.Clear {
		if err := errors.Join(h.XfrmPolicyFlush(), h.XfrmStateFlush(0)); err != nil {
			return fmt.Errorf("clear: %w", err)
		}
	}
	for i, s := range o.States {
		if err := s.add(w, m); err != nil {
			return fmt.Errorf("state %d: %w", i+1, err)
		}
	}
	for i, p := range o.Policies {
		if err := p.put(w, h); err != nil {
			return fmt.Errorf("policy %d: %w", i+1, err)
		}
	}
	return nil
}

func (s state) add(w sim.World, m *cluster.Machine) error {
	src, dst, err := s.resolve(w)
	if err != nil {
		return err
	}
	err = espstate.State{
		Src: src.Addr(), Dst: dst.Addr(), SPI: s.SPI, ReqID: s.ReqID, Key: s.Key, Transport: s.isTransport(), Extended: s.ESN, Sequence: s.Seq,
	}.Add(m)
	if errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("the node has a state for %s with SPI %d already: clear removes it", dst.Addr(), s.SPI)
	}
	return err
}

var directions = map[string]netlink.Dir{"in": netlink.XFRM_DIR_IN, "out": netlink.XFRM_DIR_OUT, "fwd": netlink.XFRM_DIR_FWD}

func (p policy) put(w sim.World, h *netlink.Handle) error {
	src, dst, err := p.resolve(w)
	if err != nil {
		return err
	}
	request := &netlink.XfrmPolicy{Src: ipNet(src), Dst: ipNet(dst), Dir: directions[p.Dir], Priority: int(p.Priority)}
	if p.Action == "block" {
		request.Action = netlink.XFRM_POLICY_BLOCK
	}
	if p.ESP != nil {
		// A template in transport mode has no addresses, but the policy's family.
		wanted, mode := p.ESP.ends, netlink.XFRM_MODE_TUNNEL
		if p.ESP.isTransport() {
			wanted, mode = ends{Family: p.family()}, netlink.XFRM_MODE_TRANSPORT
		}
		if src, dst, err = wanted.resolve(w); err != nil {
			return err
		}
		request.Tmpls = []netlink.XfrmPolicyTmpl{{
			Src: src.Addr().AsSlice(), Dst: dst.Addr().AsSlice(), Proto: netlink.XFRM_PROTO_ESP, Mode: mode, Reqid: int(p.ESP.ReqID),
		}}
	}
	return h.XfrmPolicyUpdate(request)
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}
