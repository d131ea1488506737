package api

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// GatewaySpec is a way out of a VPC.
type GatewaySpec struct {
	VPC       string         `yaml:"vpc,required" help:"The VPC that the gateway serves."`
	Addresses []netip.Prefix `yaml:"addresses" help:"The CIDRs of the external addresses that may leave by it."`
}

// Covers reports whether an external address may leave by the gateway.
func (g GatewaySpec) Covers(addr netip.Addr) bool {
	return slices.ContainsFunc(g.Addresses, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Role says whether a port's rules carry gateway tags.
type Role string

// The roles of a port.
const (
	Instance Role = "instance"
	Service  Role = "service"
	Probe    Role = "probe"
)

// Tagged is true of an instance, which is the default.
func (r Role) Tagged() bool { return r != Service && r != Probe }

// PodSpec gives a VPC pod its external addresses.
type PodSpec struct {
	Role        Role         `yaml:"role" enum:"instance|service|probe" help:"instance if not given. Only instances heed gateway tags."`
	EphemeralIP netip.Addr   `yaml:"ephemeralIP" help:"An external address, translated one to one."`
	FloatingIPs []netip.Addr `yaml:"floatingIPs" help:"External addresses that are preferred to the ephemeral one."`
	SNAT        SNAT         `yaml:"snat" help:"A share of an external address, for outbound flows."`
}

// SNAT is a share of an external address.
type SNAT struct {
	IP    netip.Addr         `yaml:"ip" family:"4"`
	Ports datapath.PortRange `yaml:"ports" help:"FIRST-LAST; 1024-65535 if not given."`
}

// Claim is a pod's request for an external address, or for some of its ports.
type Claim struct {
	IP    netip.Addr         `yaml:"ip"`
	Kind  datapath.NATAction `yaml:"kind" enum:"floating|ephemeral|snat"`
	Ports datapath.PortRange `yaml:"ports"`
}

// Overlaps reports whether only one of the claims can be granted.
func (c Claim) Overlaps(o Claim) bool {
	return c.IP == o.IP && (c.Kind != datapath.SNAT || o.Kind != datapath.SNAT || c.Ports.Overlaps(o.Ports))
}

// Claims lists the pod's external addresses, the preferred first. An address
// that it names twice counts once.
func (s PodSpec) Claims() []Claim {
	var claims []Claim
	add := func(c Claim) {
		if c.IP.IsValid() && !slices.ContainsFunc(claims, func(o Claim) bool { return o.IP == c.IP }) {
			claims = append(claims, c)
		}
	}
	for _, addr := range s.FloatingIPs {
		add(Claim{IP: addr, Kind: datapath.Floating})
	}
	add(Claim{IP: s.EphemeralIP, Kind: datapath.Ephemeral})
	if s.SNAT.Ports == (datapath.PortRange{}) {
		s.SNAT.Ports = datapath.PortRange{First: 1024, Last: 65535}
	}
	add(Claim{IP: s.SNAT.IP, Kind: datapath.SNAT, Ports: s.SNAT.Ports})
	return claims
}

// External is a claim and the operator's answer to it.
type External struct {
	IP       netip.Addr         `yaml:"ip"`
	Kind     datapath.NATAction `yaml:"kind" enum:"floating|ephemeral|snat"`
	Ports    datapath.PortRange `yaml:"ports"`
	Gateways []string           `yaml:"gateways" help:"The VPC's gateways that cover the address."`
	Refused  string             `yaml:"refused" help:"Why the pod does not have the address."`
}

// Claim returns what was asked for.
func (e External) Claim() Claim { return Claim{IP: e.IP, Kind: e.Kind, Ports: e.Ports} }

// Equal compares by content.
func (e External) Equal(o External) bool {
	return e.Claim() == o.Claim() && e.Refused == o.Refused && slices.Equal(e.Gateways, o.Gateways)
}

// Port is what a gateway map says of one port. An instance with no external
// address needs nothing said, and has the zero value.
type Port struct {
	VPC      string     `yaml:"vpc"`
	Role     Role       `yaml:"role" enum:"instance|service|probe"`
	External []External `yaml:"external"`
}

// Equal compares by content.
func (p Port) Equal(o Port) bool {
	return p.VPC == o.VPC && p.Role == o.Role && slices.EqualFunc(p.External, o.External, External.Equal)
}

// Answers reports whether p was made from the pod's present spec.
func (p Port) Answers(pod *seam.Object) bool {
	asked := PortOf(pod)
	return p.VPC == asked.VPC && p.Role == asked.Role &&
		slices.EqualFunc(p.External, asked.External, func(a, b External) bool { return a.Claim() == b.Claim() })
}

// GatewayMap is the status of a gatewaymap. Each node with a VPC pod has one,
// named after it.
type GatewayMap struct {
	Ports map[string]Port `yaml:"ports" help:"By pod name."`
}

// PodStatus repeats the pod's entry of the gateway map, once that is published.
type PodStatus struct {
	Port Port `yaml:"port" help:"The external addresses that the pod has or was refused, and their gateways."`
}
