package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/kernel"
)

// dump lists one kind of thing in a namespace. It starts again if the kernel, which
// finishes new addresses in the background, changed the list meanwhile.
func dump[T any](n *namespace, what string, list func(*netlink.Handle) ([]T, error)) ([]T, error) {
	if err := n.openHandle(); err != nil {
		return nil, err
	}
	for {
		all, err := list(n.handle)
		if err == nil {
			return all, nil
		} else if !errors.Is(err, netlink.ErrDumpInterrupted) {
			return nil, fmt.Errorf("list %s: %w", what, err)
		}
	}
}

func (n *namespace) links() ([]netlink.Link, error) {
	return dump(n, "links", (*netlink.Handle).LinkList)
}

// addresses are those of all links of a namespace.
type addresses []netlink.Addr

func (n *namespace) addresses() (addresses, error) {
	return dump(n, "addresses", func(h *netlink.Handle) ([]netlink.Addr, error) { return h.AddrList(nil, netlink.FAMILY_ALL) })
}

// choose returns an address of each family that a link has: that of the row if the
// link still has it, and otherwise the first that is not link-local.
func (all addresses) choose(index int, row kernel.Link) (ip, ipv6 netip.Addr) {
	for _, held := range all {
		switch addr := toAddr(held.IP); {
		case held.LinkIndex != index:
		case addr == row.IP, addr.Is4() && addr.IsGlobalUnicast() && !ip.IsValid():
			ip = addr
		case addr == row.IPv6, addr.Is6() && addr.IsGlobalUnicast() && !ipv6.IsValid():
			ipv6 = addr
		}
	}
	return ip, ipv6
}

func toAddr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

// kernelsOwn are the loopback, and the devices that tunnel drivers put in every namespace.
var kernelsOwn = []string{"lo", "tunl0", "sit0", "ip6tnl0", "gre0", "gretap0", "erspan0", "ip6gre0", "ip_vti0", "ip6_vti0"}

func isKernelsOwn(link netlink.Link) bool { return slices.Contains(kernelsOwn, link.Attrs().Name) }

// typeOf is one of the values of kernel.Link's Type.
func typeOf(link netlink.Link) string {
	switch kind := link.Type(); kind {
	case "tuntap":
		return "tap"
	case "veth", "bridge", "vxlan", "geneve", "wireguard", "ipip", "vlan", "macvlan", "ipvlan", "vrf", "ifb", "dummy":
		return kind
	}
	return "other"
}

// rowOf describes a link, with those addresses of an earlier row that it still has.
func rowOf(link netlink.Link, addrs addresses, earlier kernel.Link) kernel.Link {
	row := kernel.Link{Type: typeOf(link), MTU: link.Attrs().MTU}
	row.IP, row.IPv6 = addrs.choose(link.Attrs().Index, earlier)
	return row
}
