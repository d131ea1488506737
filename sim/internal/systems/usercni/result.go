package usercni

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

// addressesOf returns the first address of each family that a result has.
func addressesOf(result *types100.Result) (a addresses) {
	for _, config := range result.IPs {
		if addr := inventory.Addr(config.Address.IP); addr.Is4() {
			a.IP = cmp.Or(a.IP, addr)
		} else {
			a.IPv6 = cmp.Or(a.IPv6, addr)
		}
	}
	return a
}

// podInterface is an interface of a sandbox, as the kernel has it.
type podInterface struct {
	up bool
	// all are its addresses, and given those that are neither link-local nor made by the kernel.
	all, given []netip.Addr
}

func readInterfaces(sandbox kernel.Netns) (map[string]podInterface, error) {
	links, err := inventory.Links(sandbox)
	addrs, addrsErr := inventory.Addresses(sandbox)
	interfaces := map[string]podInterface{}
	for _, link := range links {
		iface := podInterface{up: link.Attrs().Flags&net.FlagUp != 0}
		for _, a := range addrs {
			if addr := inventory.Addr(a.IP); a.LinkIndex == link.Attrs().Index {
				iface.all = append(iface.all, addr)
				if addr.IsGlobalUnicast() && (addr.Is4() || a.Flags&unix.IFA_F_PERMANENT != 0) {
					iface.given = append(iface.given, addr)
				}
			}
		}
		interfaces[link.Attrs().Name] = iface
	}
	return interfaces, cmp.Or(err, addrsErr)
}

// disagreement says how a sandbox differs from the result of its ADD, or returns "".
func disagreement(result *types100.Result, interfaces map[string]podInterface) string {
	eth0, ok := interfaces[kernel.PodInterface]
	switch {
	case !ok:
		return "the pod has no interface " + kernel.PodInterface
	case !eth0.up:
		return "the pod's " + kernel.PodInterface + " is down"
	}
	var reported []netip.Addr
	for _, config := range result.IPs {
		addr, name := inventory.Addr(config.Address.IP), interfaceOf(result, config)
		if !slices.Contains(interfaces[name].all, addr) {
			return fmt.Sprintf("it reported %s, and the pod's %s has %s", addr, name, describe(interfaces[name].given))
		}
		reported = append(reported, addr)
	}
	if len(eth0.given) == 0 {
		return "the pod's " + kernel.PodInterface + " has no address"
	}
	for _, addr := range eth0.given {
		if !slices.Contains(reported, addr) {
			return fmt.Sprintf("the pod's %s has %s, and it reported %s", kernel.PodInterface, addr, describe(reported))
		}
	}
	return ""
}

// interfaceOf names the interface of the sandbox that a reported address is for.
func interfaceOf(result *types100.Result, config *types100.IPConfig) string {
	if i := config.Interface; i != nil && *i >= 0 && *i < len(result.Interfaces) && result.Interfaces[*i].Sandbox != "" {
		return result.Interfaces[*i].Name
	}
	return kernel.PodInterface
}

func describe(addrs []netip.Addr) string {
	switch len(addrs) {
	case 0:
		return "no address"
	case 1:
		return addrs[0].String()
	}
	return fmt.Sprint(addrs)
}
