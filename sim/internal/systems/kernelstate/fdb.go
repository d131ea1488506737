package kernelstate

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

const fdb seam.TableName[fdbKey, fdbValue] = "fdb"

// mac is an Ethernet address that can be compared, and be a key.
type mac [inventory.MACSize]byte

func (m mac) String() string { return net.HardwareAddr(m[:]).String() }

func (m mac) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m *mac) UnmarshalText(text []byte) error {
	parsed, err := net.ParseMAC(string(text))
	if err != nil || len(parsed) != len(m) {
		return fmt.Errorf("%q is not an Ethernet address", text)
	}
	*m = mac(parsed)
	return nil
}

type fdbKey struct {
	Link string     `yaml:"link" help:"A vxlan link, or the port of a bridge."`
	MAC  mac        `yaml:"mac"`
	Dst  netip.Addr `yaml:"dst" help:"The far end of the tunnel. A bridge's entry has none."`
	// vlan and vni tell apart entries that are otherwise the same.
	vlan, vni int
}

func (k fdbKey) Compare(o fdbKey) int {
	return cmp.Or(strings.Compare(k.Link, o.Link), slices.Compare(k.MAC[:], o.MAC[:]), k.Dst.Compare(o.Dst), cmp.Compare(k.vlan, o.vlan), cmp.Compare(k.vni, o.vni))
}

func (k fdbKey) String() string {
	if !k.Dst.IsValid() {
		return k.Link + " " + k.MAC.String()
	}
	return k.Link + " " + k.MAC.String() + " " + k.Dst.String()
}

type fdbValue struct{}

func (fdbValue) CheckRow(k fdbKey) error {
	if k.Link == "" || k.MAC == (mac{}) && !k.Dst.IsValid() {
		return errors.New("it needs a link and a mac, and on a vxlan link a dst")
	}
	return nil
}

type fdbTable struct{ *host }

func (t fdbTable) List() (rows []seam.Row[fdbKey, fdbValue], err error) {
	names, namesErr := t.LinkNames()
	links, linksErr := inventory.Links(t)
	entries, err := inventory.Complete(func() ([]netlink.Neigh, error) { return t.Netlink().NeighList(0, unix.AF_BRIDGE) })
	for _, e := range entries {
		if e.State&(unix.NUD_PERMANENT|unix.NUD_NOARP) == 0 && e.Flags&unix.NTF_EXT_LEARNED == 0 || len(e.HardwareAddr) != inventory.MACSize {
			continue
		}
		// A bridge has an entry for each of its own addresses, and each link lists the groups that it has joined.
		own := e.IP == nil && (e.Flags&unix.NTF_SELF != 0 ||
			slices.ContainsFunc(links, func(l netlink.Link) bool { return slices.Equal(l.Attrs().HardwareAddr, e.HardwareAddr) }))
		if !own && names[e.LinkIndex] != "" {
			rows = append(rows, seam.Row[fdbKey, fdbValue]{Key: fdbKey{names[e.LinkIndex], mac(e.HardwareAddr), inventory.Addr(e.IP), e.Vlan, e.VNI}})
		}
	}
	return rows, cmp.Or(namesErr, linksErr, err)
}

func (t fdbTable) Put(key fdbKey, _ fdbValue) error {
	mode := unix.NLM_F_REPLACE
	if key.MAC == (mac{}) || key.MAC[0]&1 != 0 {
		// The frames of such an entry are copied to each of its destinations.
		mode = unix.NLM_F_APPEND
	}
	return t.change(key, unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|mode)
}

func (t fdbTable) Delete(key fdbKey) error {
	if err := t.change(key, unix.RTM_DELNEIGH, 0); !errors.Is(err, unix.ENOENT) && !errors.Is(err, seam.ErrNotFound) {
		return err
	}
	return nil
}

// change builds the request itself, since package netlink always sends a destination.
func (t fdbTable) change(key fdbKey, operation, flags int) error {
	index, err := t.linkIndex(key.Link)
	if err != nil {
		return err
	}
	header := &netlink.Ndmsg{Family: unix.AF_BRIDGE, Index: uint32(index), State: unix.NUD_NOARP, Flags: unix.NTF_MASTER}
	request := nl.NewNetlinkRequest(operation, flags|unix.NLM_F_ACK)
	request.AddData(header)
	request.AddData(nl.NewRtAttr(unix.NDA_LLADDR, key.MAC[:]))
	if key.Dst.IsValid() {
		header.State, header.Flags = unix.NUD_PERMANENT, unix.NTF_SELF
		request.AddData(nl.NewRtAttr(unix.NDA_DST, key.Dst.AsSlice()))
	}
	if key.vlan != 0 {
		request.AddData(nl.NewRtAttr(unix.NDA_VLAN, nl.Uint16Attr(uint16(key.vlan))))
	}
	if key.vni != 0 {
		request.AddData(nl.NewRtAttr(unix.NDA_VNI, nl.Uint32Attr(uint32(key.vni))))
	}
	return t.Do(func() error {
		if _, err := request.Execute(unix.NETLINK_ROUTE, 0); err != nil {
			return fmt.Errorf("change fdb[%s], which must be on a vxlan link if it has a dst, and else on a bridge's port: %w", key, err)
		}
		return nil
	})
}
