package datapath

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// toAddr maps IPv4 into IPv6, and an unset address to zeros.
func toAddr(ip netip.Addr) bpf.DatapathAddr { return bpf.DatapathAddr{Bytes: ip.As16()} }

func fromAddr(a *bpf.DatapathAddr) netip.Addr {
	if a.Bytes == [16]byte{} {
		return netip.Addr{}
	}
	return netip.AddrFrom16(a.Bytes).Unmap()
}

// checkAddr refuses what would not read back as it was written.
func checkAddr(column string, ip netip.Addr) error {
	if !ip.IsValid() {
		return fmt.Errorf("%s is not set", column)
	}
	if ip.IsUnspecified() || ip.Is4In6() || ip.Zone() != "" {
		return fmt.Errorf("%s %s is not a host's address", column, ip)
	}
	return nil
}

func checkFamily(column string, ip netip.Addr, ipv6 bool) error {
	if err := checkAddr(column, ip); err != nil || ip.Is6() == ipv6 {
		return err
	}
	if ipv6 {
		return fmt.Errorf("%s %s is not an IPv6 address", column, ip)
	}
	return fmt.Errorf("%s %s is not an IPv4 address", column, ip)
}

func checkOptionalFamily(column string, ip netip.Addr, ipv6 bool) error {
	if !ip.IsValid() {
		return nil
	}
	return checkFamily(column, ip, ipv6)
}

func checkTenantTable(table uint32) error {
	if table == unix.RT_TABLE_UNSPEC || table >= unix.RT_TABLE_DEFAULT && table <= unix.RT_TABLE_LOCAL {
		return fmt.Errorf("routing table %d is the kernel's own", table)
	}
	return nil
}

func toLinkName(link string) (name bpf.DatapathLinkName, err error) {
	if len(link) > len(name.Text) {
		return name, fmt.Errorf("link name is longer than %d bytes", len(name.Text))
	}
	copy(name.Text[:], link)
	return name, nil
}

func fromLinkName(name *bpf.DatapathLinkName) string { return unix.ByteSliceToString(name.Text[:]) }

// toPeer addresses a frame to the far end of an interface.
func toPeer(iface kernel.Interface) (macs bpf.DatapathMacs) {
	copy(macs.Dst[:], iface.PeerMAC)
	copy(macs.Src[:], iface.MAC)
	return macs
}

// podLink finds the interface of a row of kernel.Links.
func (n *Node) podLink(link string) (kernel.Interface, error) {
	iface, ok := n.machine.Interface(link)
	if !ok || link == kernel.Uplink {
		return kernel.Interface{}, fmt.Errorf("pod link %q: %w", link, seam.ErrNotFound)
	}
	return iface, nil
}
