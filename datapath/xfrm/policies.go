package xfrm

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// The kernel prefers the lower number, and a peer's policy has 0.
const catchAllPriority = 100

// policyStore keeps each row as two kernel policies, one for each family.
type policyStore struct {
	handle *netlink.Handle
	// tunnels is set under the user-space engine. It takes the place of the
	// policies' templates, so that the kernel lets the packet through to the tap.
	tunnels map[PolicyKey]tunnel
	used    bool
}

func openPolicies(ns kernel.Netns) (*policyStore, error) {
	store := &policyStore{}
	err := ns.Do(func() (err error) {
		store.handle, err = netlink.NewHandle(unix.NETLINK_XFRM)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open an XFRM socket: %w", err)
	}
	return store, nil
}

func defaultPrefixes() [2]*net.IPNet {
	return [2]*net.IPNet{
		{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)},
		{IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
	}
}

func netlinkMark(value, mask datapath.Mark) *netlink.XfrmMark {
	return &netlink.XfrmMark{Value: uint32(value), Mask: uint32(mask)}
}

func addrOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

func selector(key PolicyKey, all *net.IPNet) *netlink.XfrmPolicy {
	return &netlink.XfrmPolicy{Src: all, Dst: all, Dir: netlink.XFRM_DIR_OUT, Mark: netlinkMark(key.mark())}
}

func (s *policyStore) Put(key PolicyKey, policy Policy) error {
	if err := validatePolicy(key, policy); err != nil {
		return err
	}
	s.used = true
	for _, all := range defaultPrefixes() {
		p := selector(key, all)
		if key == CatchAll {
			p.Priority = catchAllPriority
		}
		if policy.Action == Block {
			p.Action = netlink.XFRM_POLICY_BLOCK
		} else if s.tunnels == nil {
			p.Tmpls = []netlink.XfrmPolicyTmpl{{
				Src: policy.Src.AsSlice(), Dst: policy.Dst.AsSlice(), Spi: int(key.SPI), Reqid: int(policy.ReqID),
				Proto: netlink.XFRM_PROTO_ESP, Mode: netlink.XFRM_MODE_TUNNEL,
			}}
		}
		if err := s.handle.XfrmPolicyUpdate(p); err != nil {
			return fmt.Errorf("put XFRM policy: %w", err)
		}
	}
	if s.tunnels != nil {
		s.tunnels[key] = policy.tunnel()
	}
	return nil
}

func (s *policyStore) Delete(key PolicyKey) error {
	if key != CatchAll && key.validatePeer() != nil {
		return nil // no row has such a key, and its mark could be another's
	}
	for _, all := range defaultPrefixes() {
		if err := s.handle.XfrmPolicyDel(selector(key, all)); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("delete XFRM policy: %w", err)
		}
	}
	delete(s.tunnels, key)
	return nil
}

func (s *policyStore) Get(key PolicyKey) (Policy, error) {
	rows, err := s.List()
	return find(rows, key, err)
}

func find[K seam.Key[K], V any](rows []seam.Row[K, V], key K, listErr error) (value V, err error) {
	if listErr != nil {
		return value, listErr
	}
	for _, row := range rows {
		if row.Key == key {
			return row.Value, nil
		}
	}
	return value, seam.ErrNotFound
}

func (s *policyStore) List() ([]seam.Row[PolicyKey, Policy], error) {
	policies, err := s.handle.XfrmPolicyList(netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("list XFRM policies: %w", err)
	}
	rows := make([]seam.Row[PolicyKey, Policy], 0, len(policies))
	for _, p := range policies {
		if p.Mark == nil {
			continue
		}
		mark := datapath.Mark(p.Mark.Value)
		row := seam.Row[PolicyKey, Policy]{Key: PolicyKey{mark.NodeID(), mark.Key()}}
		switch {
		case p.Action == netlink.XFRM_POLICY_BLOCK:
			row.Value.Action = Block
		case len(p.Tmpls) > 0:
			t := p.Tmpls[0]
			row.Value = tunnel{addrOf(t.Src), addrOf(t.Dst), uint32(t.Reqid)}.policy()
		default:
			row.Value = s.tunnels[row.Key].policy()
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *policyStore) flush() error {
	if !s.used {
		return nil
	}
	if err := s.handle.XfrmPolicyFlush(); err != nil {
		return fmt.Errorf("flush XFRM policies: %w", err)
	}
	s.used = false
	clear(s.tunnels)
	return nil
}
