// Package api defines the objects of the VPC router and NAT, and the parts that
// they add to VPCs and pods.
package api

import (
	"fmt"
	"net/netip"
	"strings"

	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// The kinds of the VPC router and NAT.
const (
	KindGateway    = "gateway"
	KindRouteSet   = "routeset"
	KindGatewayMap = "gatewaymap"
)

// VPCSpec holds the routes of a VPC, besides those to its subnets.
type VPCSpec struct {
	Routes []Route `yaml:"routes" help:"Routes besides those to the VPC's subnets."`
}

// Route sends a prefix to a target.
type Route struct {
	To     netip.Prefix `yaml:"to,required"`
	Target Target       `yaml:"target,required" help:"drop, an address in the VPC, or gateway/NAME."`
	Custom bool         `yaml:"custom" help:"A custom route beats a system route of the same length."`
}

// Target is where a route leads.
type Target struct {
	Action  datapath.RouterAction
	Address netip.Addr
	Gateway string
}

func (t Target) String() string {
	switch t.Action {
	case datapath.ToAddress:
		return t.Address.String()
	case datapath.ToGateway:
		return KindGateway + "/" + t.Gateway
	default:
		return string(t.Action)
	}
}

// MarshalText writes the target as scenarios do.
func (t Target) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads drop, subnet, an address or gateway/NAME.
func (t *Target) UnmarshalText(text []byte) error {
	if action := datapath.RouterAction(text); action == datapath.ToDrop || action == datapath.ToSubnet {
		*t = Target{Action: action}
	} else if name, ok := strings.CutPrefix(string(text), KindGateway+"/"); ok && name != "" {
		*t = Target{Action: datapath.ToGateway, Gateway: name}
	} else if addr, err := netip.ParseAddr(string(text)); err == nil && addr.Zone() == "" {
		*t = Target{Action: datapath.ToAddress, Address: addr}
	} else {
		return fmt.Errorf("%q is not drop, an address or gateway/NAME", text)
	}
	return nil
}

// RouteSet is the status of a routeset, which is named after its VPC.
type RouteSet struct {
	// Version is the VPC's resource version, so it cannot start again when the
	// routeset is lost, or the VPC is deleted and made anew.
	Version int64   `yaml:"version" help:"Rises when the VPC changes."`
	Routes  []Route `yaml:"routes" help:"The VPC's subnets, then its routes."`
}

// RoutesOf resolves a VPC's routes. Of two for the same prefix and class the
// first is kept, and one whose next hop is of the other family drops.
func RoutesOf(vpc *seam.Object) RouteSet {
	set := RouteSet{Version: vpc.ResourceVersion}
	seen := map[Route]bool{}
	add := func(route Route) {
		route.To = route.To.Masked()
		if hop := route.Target.Address; hop.IsValid() && hop.Is4() != route.To.Addr().Is4() {
			route.Target = Target{Action: datapath.ToDrop}
		}
		if match := (Route{To: route.To, Custom: route.Custom}); route.To.IsValid() && !seen[match] {
			seen[match] = true
			set.Routes = append(set.Routes, route)
		}
	}
	for _, subnet := range seam.Spec[srv6.VPCSpec](vpc).Subnets {
		add(Route{To: subnet, Target: Target{Action: datapath.ToSubnet}})
	}
	for _, route := range seam.Spec[VPCSpec](vpc).Routes {
		add(route)
	}
	return set
}
