package kernelstate

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

const addresses seam.TableName[addressKey, addressValue] = "addresses"

type addressKey struct {
	Link    string       `yaml:"link"`
	Address netip.Prefix `yaml:"address" help:"With its prefix length, such as 10.0.1.1/24."`
	// peer is the far end of a point-to-point address.
	peer netip.Prefix
}

func (k addressKey) Compare(o addressKey) int {
	return cmp.Or(strings.Compare(k.Link, o.Link), k.Address.Addr().Compare(o.Address.Addr()), k.Address.Compare(o.Address))
}

// String is the key that a real agent's write has in the trace.
func (k addressKey) String() string { return k.Address.String() }

type addressValue struct{}

func (addressValue) CheckRow(k addressKey) error {
	if k.Link == "" || !k.Address.IsValid() {
		return errors.New("it needs a link and an address")
	}
	return nil
}

type addressTable struct{ *host }

func (t addressTable) List() (rows []seam.Row[addressKey, addressValue], err error) {
	names, namesErr := t.LinkNames()
	all, err := inventory.Addresses(t)
	for _, a := range all {
		key := addressKey{names[a.LinkIndex], inventory.Prefix(a.IPNet), inventory.Prefix(a.Peer)}
		if key.Link != "" && !t.isOwn(key) {
			rows = append(rows, seam.Row[addressKey, addressValue]{Key: key})
		}
	}
	return rows, cmp.Or(namesErr, err)
}

// isOwn reports whether the machine or the kernel gave the link the address.
func (t addressTable) isOwn(key addressKey) bool {
	addr, own := key.Address.Addr(), t.Addresses()
	if addr.IsLinkLocalUnicast() {
		fromMAC := addr.Is6() && addr.As16()[11] == 0xff && addr.As16()[12] == 0xfe
		return fromMAC || key.Link == kernel.Uplink
	}
	return (key.Link == kernel.Uplink || key.Link == "lo") && (addr.IsLoopback() || addr == own.IP || addr == own.IPv6 || addr == own.RouterIP)
}

func (t addressTable) Put(key addressKey, _ addressValue) error {
	return t.change(key, t.Netlink().AddrReplace)
}

func (t addressTable) Delete(key addressKey) error {
	if err := t.change(key, t.Netlink().AddrDel); !errors.Is(err, unix.EADDRNOTAVAIL) && !errors.Is(err, seam.ErrNotFound) {
		return err
	}
	return nil
}

func (t addressTable) change(key addressKey, apply func(netlink.Link, *netlink.Addr) error) error {
	index, err := t.linkIndex(key.Link)
	if err != nil {
		return err
	}
	return apply(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}, &netlink.Addr{IPNet: ipNet(key.Address), Peer: ipNet(key.peer), Flags: unix.IFA_F_NODAD})
}

func ipNet(p netip.Prefix) *net.IPNet {
	if !p.IsValid() {
		return nil
	}
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
