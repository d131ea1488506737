package datapath

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

const (
	// endDT46 is SEG6_LOCAL_ACTION_END_DT46, which the netlink package lacks.
	endDT46 = 16
	// seg6Protocol tells these routes from the machine's others.
	seg6Protocol = 0xE6
)

// seg6Table is the kernel's End.DT46 routes. Each leads out of the VRF device of
// its tenant's table.
type seg6Table struct {
	ns kernel.Netns
	// empty is set while the table is known to be. It nearly always is, and a
	// dump of the routes is dear.
	empty bool
}

func (t *seg6Table) Get(key Seg6Key) (Seg6Route, error) {
	rows, err := t.List()
	for _, row := range rows {
		if row.Key == key {
			return row.Value, nil
		}
	}
	return Seg6Route{}, rowError("get", Seg6Routes, key, cmp.Or(err, seam.ErrNotFound))
}

func (t *seg6Table) List() ([]seam.Row[Seg6Key, Seg6Route], error) {
	if t.empty {
		return nil, nil
	}
	routes, err := t.ns.Netlink().RouteListFiltered(netlink.FAMILY_V6, &netlink.Route{Protocol: seg6Protocol}, netlink.RT_FILTER_PROTOCOL)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", Seg6Routes, err)
	}
	var rows []seam.Row[Seg6Key, Seg6Route]
	for _, route := range routes {
		if encap, ok := route.Encap.(*netlink.SEG6LocalEncap); ok {
			addr, _ := netip.AddrFromSlice(route.Dst.IP)
			rows = append(rows, seam.Row[Seg6Key, Seg6Route]{Key: Seg6Key{SID: addr}, Value: Seg6Route{Table: uint32(encap.VrfTable)}})
		}
	}
	seam.SortRows(rows)
	t.empty = len(rows) == 0
	return rows, nil
}

func (t *seg6Table) Put(key Seg6Key, value Seg6Route) error {
	err := cmp.Or(checkFamily("sid", key.SID, true), checkTenantTable(value.Table))
	if err == nil {
		old, _ := t.Get(key)
		err = errors.Join(t.replace(key, value.Table), t.releaseVRF(old.Table), t.releaseVRF(value.Table))
	}
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = fmt.Errorf("this kernel lacks seg6 or VRF devices (add requires: [seg6], and run with --kernel auto): %w", errors.ErrUnsupported)
	}
	return rowError("put", Seg6Routes, key, err)
}

func (t *seg6Table) Delete(key Seg6Key) error {
	old, err := t.Get(key)
	if errors.Is(err, seam.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return rowError("delete", Seg6Routes, key, errors.Join(t.ns.Netlink().RouteDel(seg6Route(key)), t.releaseVRF(old.Table)))
}

func (t *seg6Table) clear() error {
	rows, err := t.List()
	for _, row := range rows {
		err = errors.Join(err, t.Delete(row.Key))
	}
	return err
}

func seg6Route(key Seg6Key) *netlink.Route {
	return &netlink.Route{Dst: &net.IPNet{IP: key.SID.AsSlice(), Mask: net.CIDRMask(128, 128)}, Protocol: seg6Protocol}
}

func (t *seg6Table) replace(key Seg6Key, table uint32) error {
	device, err := t.ensureVRF(table)
	if err != nil {
		return err
	}
	encap := &netlink.SEG6LocalEncap{Action: endDT46, VrfTable: int(table)}
	encap.Flags[nl.SEG6_LOCAL_ACTION], encap.Flags[nl.SEG6_LOCAL_VRFTABLE] = true, true
	route := seg6Route(key)
	route.LinkIndex, route.Encap = device.Attrs().Index, encap
	t.empty = false
	return t.ns.Netlink().RouteReplace(route)
}

func vrfName(table uint32) string { return fmt.Sprintf("vrf%d", table) }

func (t *seg6Table) ensureVRF(table uint32) (netlink.Link, error) {
	if device, err := t.ns.Netlink().LinkByName(vrfName(table)); err == nil {
		return device, nil
	}
	device := &netlink.Vrf{LinkAttrs: netlink.NewLinkAttrs(), Table: table}
	device.Name, device.Flags, device.Group = vrfName(table), net.FlagUp, probing.LinkGroup
	if err := t.ns.Netlink().LinkAdd(device); err != nil {
		return nil, fmt.Errorf("add VRF device: %w", err)
	}
	// End.DT46 finds the device by its table, which only strict mode allows.
	return device, t.ns.Do(func() error { return os.WriteFile("/proc/sys/net/vrf/strict_mode", []byte("1"), 0) })
}

// releaseVRF removes a table's device, if it has one that no route uses.
func (t *seg6Table) releaseVRF(table uint32) error {
	rows, err := t.List()
	if err != nil {
		return err
	}
	for _, row := range rows {
		if row.Value.Table == table {
			return nil
		}
	}
	device, err := t.ns.Netlink().LinkByName(vrfName(table))
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil
	} else if err != nil {
		return err
	}
	return t.ns.Netlink().LinkDel(device)
}
