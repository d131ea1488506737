package cluster_test

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// inKernel describes the three tables from netlink dumps.
func inKernel(t require.TestingT, m *cluster.Machine) (rows []string) {
	links, err := m.Netlink().LinkList()
	require.NoError(t, err)
	for _, link := range links {
		if attrs := link.Attrs(); attrs.Alias != "" && attrs.RawFlags&unix.IFF_UP != 0 {
			rows = append(rows, fmt.Sprint("link ", attrs.Alias, link.Type() == "tuntap", attrs.MTU))
		}
	}
	routes, err := m.Netlink().RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Protocol: unix.RTPROT_STATIC}, netlink.RT_FILTER_TABLE|netlink.RT_FILTER_PROTOCOL)
	require.NoError(t, err)
	for _, r := range routes {
		if link, _ := m.Link(r.LinkIndex); r.Priority != 4096 && r.Table != unix.RT_TABLE_LOCAL {
			rows = append(rows, fmt.Sprint("route ", r.Table%unix.RT_TABLE_MAIN, r.Dst, link, r.Gw != nil, r.MTU))
		}
	}
	for index := range links {
		neighbors, err := m.Netlink().NeighList(links[index].Attrs().Index, netlink.FAMILY_ALL)
		require.NoError(t, err)
		for _, n := range neighbors {
			if link, _ := m.Link(n.LinkIndex); link != kernel.Uplink && n.State == unix.NUD_PERMANENT {
				rows = append(rows, fmt.Sprint("neighbor ", link, n.IP))
			}
		}
	}
	return rows
}

func inTables(t require.TestingT, m *cluster.Machine) (rows []string) {
	links, err := m.Links().List()
	require.NoError(t, err)
	for _, r := range links {
		rows = append(rows, fmt.Sprint("link ", r.Key.Name, r.Value.Type == "tap", r.Value.MTU))
	}
	routes, err := m.Routes().List()
	require.NoError(t, err)
	for _, r := range routes {
		rows = append(rows, fmt.Sprint("route ", r.Key.Table, r.Key.To, r.Value.Link, r.Value.Via.IsValid(), r.Value.MTU))
	}
	neighbors, err := m.Neighbors().List()
	require.NoError(t, err)
	for _, r := range neighbors {
		rows = append(rows, fmt.Sprint("neighbor ", r.Key.Link, r.Key.IP))
	}
	return rows
}

func addresses(texts ...string) *rapid.Generator[netip.Addr] {
	return rapid.Map(rapid.SampledFrom(texts), func(text string) netip.Addr {
		addr, _ := netip.ParseAddr(text)
		return addr
	})
}

func TestTablesMatchTheKernel(t *testing.T) {
	testenv.Privileged(t)
	c := clustertest.New(t, cluster.Options{Reuse: true})
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, c.Reset())
		m, err := c.AddMachine("a", cluster.NumberedAddresses(1))
		require.NoError(t, err)
		if rapid.Bool().Draw(t, "resolves") {
			m.ResolveNeighbors()
		}
		for _, id := range []string{"x", "y"} {
			_, err = m.AddSandbox(id, id)
			require.NoError(t, err)
		}
		for range 12 {
			if err := randomWrite(t, m); err != nil {
				require.ErrorIs(t, err, seam.ErrNotFound)
			}
		}
		changes := m.OutsideChanges()
		assert.ElementsMatch(t, inTables(t, m), inKernel(t, m))
		m.Invalidate()
		assert.Equal(t, changes, m.OutsideChanges(), "reading the kernel changed a row")
	})
}

func randomWrite(t *rapid.T, m *cluster.Machine) error {
	id := rapid.SampledFrom([]string{"x", "y"}).Draw(t, "link")
	addr := addresses("10.0.0.1", "10.0.0.2", "fd00::1", "fd00::2").Draw(t, "address")
	route := kernel.RouteKey{
		Table: rapid.SampledFrom([]uint32{0, 7}).Draw(t, "table"),
		To:    netip.PrefixFrom(addr, rapid.SampledFrom([]int{0, 24, addr.BitLen()}).Draw(t, "bits")).Masked(),
	}
	mtu := rapid.SampledFrom([]int{1300, 1400}).Draw(t, "mtu")
	switch rapid.IntRange(0, 11).Draw(t, "write") {
	case 0, 1, 2:
		return m.Links().Put(kernel.LinkKey{Name: id}, kernel.Link{
			Type: rapid.SampledFrom([]string{"veth", "tap"}).Draw(t, "type"), MTU: mtu,
			IP: addresses("", "10.0.0.1", "10.0.0.2").Draw(t, "ip"), IPv6: addresses("", "fd00::1", "fd00::2").Draw(t, "ipv6"),
		})
	case 3, 4:
		return m.Routes().Put(route, kernel.Route{Link: id})
	case 5:
		// Linux before 7.0 refuses an IPv6 gateway that the main table reaches by
		// another link, unless by a default route, so no other prefix here covers these.
		via := netip.MustParseAddr("192.0.2.1")
		if addr.Is6() {
			via = netip.MustParseAddr("3fff::1")
		}
		return m.Routes().Put(route, kernel.Route{Link: kernel.Uplink, Via: via, MTU: mtu})
	case 6:
		return m.Neighbors().Put(kernel.NeighborKey{Link: id, IP: addr}, kernel.Neighbor{})
	case 7:
		return m.Links().Delete(kernel.LinkKey{Name: id})
	case 8:
		return m.Routes().Delete(route)
	case 9:
		return m.Neighbors().Delete(kernel.NeighborKey{Link: id, IP: addr})
	}
	return m.SetAddresses(cluster.NumberedAddresses(rapid.IntRange(1, 2).Draw(t, "node")))
}

func TestARefusedRouteSaysWhyAndKeepsTheRow(t *testing.T) {
	testenv.Privileged(t)
	m := clustertest.Build(t, clustertest.New(t, cluster.Options{}), 1).Nodes[0]
	key := kernel.RouteKey{To: netip.MustParsePrefix("2001:db8::/32")}
	require.NoError(t, m.Routes().Put(key, kernel.Route{Link: kernel.Uplink}))
	before := inTables(t, m)

	err := m.Routes().Put(key, kernel.Route{Link: kernel.Uplink, Via: cluster.NumberedAddresses(1).IPv6})
	require.ErrorIs(t, err, unix.EINVAL)
	require.EqualError(t, err, "add a route: invalid argument: Gateway can not be a local address")
	assert.Equal(t, before, inTables(t, m))
	assert.ElementsMatch(t, before, inKernel(t, m))
}

func TestTablesFollowChangesMadeThroughNetlink(t *testing.T) {
	testenv.Privileged(t)
	m := clustertest.Build(t, clustertest.New(t, cluster.Options{Reuse: true}), 1).Nodes[0]
	s := clustertest.AddPod(t, m, "web", clustertest.PodLink(1, 1))
	iface, _ := m.Interface(s.ID())
	changes := m.OutsideChanges()

	_, to, err := net.ParseCIDR("192.0.2.0/24")
	require.NoError(t, err)
	require.NoError(t, m.Netlink().RouteAdd(&netlink.Route{Dst: to, LinkIndex: iface.Index, Priority: 7}))
	require.NoError(t, m.Netlink().LinkSetMTU(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: iface.Index}}, 1300))
	assert.Greater(t, m.OutsideChanges(), changes)
	key := kernel.RouteKey{To: netip.MustParsePrefix(to.String())}
	route, err := m.Routes().Get(key)
	require.NoError(t, err)
	assert.Equal(t, kernel.Route{Link: s.ID()}, route)
	link, err := m.Links().Get(kernel.LinkKey{Name: s.ID()})
	require.NoError(t, err)
	assert.Equal(t, 1300, link.MTU)

	// A put replaces the other's route, whatever its metric.
	require.NoError(t, m.Routes().Put(key, kernel.Route{Link: kernel.Uplink}))
	found, err := m.Netlink().RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Dst: to}, netlink.RT_FILTER_DST)
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.NotEqual(t, iface.Index, found[0].LinkIndex)
}

func TestSandboxHoldsItsAddresses(t *testing.T) {
	testenv.Privileged(t)
	m := clustertest.Build(t, clustertest.New(t, cluster.Options{Reuse: true}), 1).Nodes[0]
	s := clustertest.AddPod(t, m, "web", clustertest.PodLink(1, 1))
	for _, link := range []kernel.Link{clustertest.PodLink(1, 2), {IP: clustertest.PodLink(1, 3).IP, Type: "tap"}, {}} {
		require.NoError(t, m.Links().Put(kernel.LinkKey{Name: s.ID()}, link))
		eth0, err := s.Netlink().LinkByName(kernel.PodInterface)
		require.NoError(t, err)
		held, err := s.Netlink().AddrList(eth0, netlink.FAMILY_ALL)
		require.NoError(t, err)
		got := []netip.Addr{}
		for _, addr := range held {
			got = append(got, netip.MustParseAddr(addr.IP.String()))
		}
		ip, ipv6 := s.Addrs()
		assert.Equal(t, []netip.Addr{link.IP, link.IPv6}, []netip.Addr{ip, ipv6})
		assert.Equal(t, slices.DeleteFunc([]netip.Addr{ip, ipv6}, func(a netip.Addr) bool { return !a.IsValid() }), got)
	}
}

func TestBadRows(t *testing.T) {
	testenv.Privileged(t)
	c := clustertest.New(t, cluster.Options{})
	m := clustertest.Build(t, c, 1, "veth").Nodes[0]
	before := inTables(t, m)
	link, pod, prefix := kernel.LinkKey{Name: "n1-1.1"}, clustertest.PodLink(1, 1), netip.MustParsePrefix
	_, sameName := c.AddMachine("n1", kernel.Addresses{})
	_, sameID := m.AddSandbox(link.Name, "other")
	for want, err := range map[string]error{
		"add node/n1: there is a machine of that name already":     sameName,
		"add sandbox n1-1.1: already exists":                       sameID,
		"sandbox gone.1: not found":                                m.Links().Put(kernel.LinkKey{Name: "gone.1"}, pod),
		`type "vlan" is neither veth nor tap`:                      m.Links().Put(link, kernel.Link{Type: "vlan"}),
		"MTU 100 is outside 1280 to 65521":                         m.Links().Put(link, kernel.Link{MTU: 100}),
		"fd00::1:1 is not an IPv4 address":                         m.Links().Put(link, kernel.Link{IP: pod.IPv6}),
		"a route needs a prefix":                                   m.Routes().Put(kernel.RouteKey{}, kernel.Route{}),
		"10.0.0.1/8 has host bits set: did you mean 10.0.0.0/8?":   m.Routes().Put(kernel.RouteKey{To: prefix("10.0.0.1/8")}, kernel.Route{}),
		`link "eth9": not found`:                                   m.Routes().Put(kernel.RouteKey{To: prefix("10.0.0.0/8")}, kernel.Route{Link: "eth9"}),
		`"02:00" is not an Ethernet address`:                       m.Neighbors().Put(kernel.NeighborKey{Link: link.Name, IP: pod.IP}, kernel.Neighbor{MAC: "02:00"}),
		"route 10.0.0.0/8 to node/n1: ports need a single address": c.SetRoutes([]kernel.UnderlayRoute{{To: prefix("10.0.0.0/8"), Node: "n1", LastPort: 9}}),
	} {
		assert.EqualError(t, err, want)
	}
	assert.Equal(t, before, inTables(t, m))
}
