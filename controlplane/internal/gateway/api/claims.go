package api

import (
	"cmp"
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// Why a claim is refused.
const (
	// InUse means that a pod earlier in name order claims the same.
	InUse = "InUse"
	// NotUnicast is a multicast, loopback, link-local or otherwise unroutable address.
	NotUnicast = "NotUnicast"
	// TooMany is beyond datapath.MaxNATRules addresses of a pod, or pods of an address.
	TooMany = "TooMany"
)

// PortOf returns what a pod asks for, with no gateways and no refusals.
func PortOf(pod *seam.Object) Port {
	vpc, spec := seam.Spec[srv6.PodSpec](pod).VPC, seam.Spec[PodSpec](pod)
	claims := spec.Claims()
	if vpc == "" || len(claims) == 0 && spec.Role.Tagged() {
		return Port{}
	}
	port := Port{VPC: vpc, Role: cmp.Or(spec.Role, Instance)}
	for _, c := range claims {
		port.External = append(port.External, External{IP: c.IP, Kind: c.Kind, Ports: c.Ports})
	}
	return port
}

// Claims indexes the claims of all pods, by address and then by pod name. Who
// gets an address follows from the specs alone, so it cannot depend on the order
// of events, or be lost in a restart.
type Claims map[netip.Addr]map[string]Claim

// Add enters a pod's claims.
func (c Claims) Add(pod *seam.Object) {
	for _, e := range PortOf(pod).External {
		c[e.IP] = lazymap.Put(c[e.IP], pod.Name, e.Claim())
	}
}

// Remove undoes Add.
func (c Claims) Remove(pod *seam.Object) {
	for _, e := range PortOf(pod).External {
		if delete(c[e.IP], pod.Name); len(c[e.IP]) == 0 {
			delete(c, e.IP)
		}
	}
}

// Judge returns PortOf with its refusals filled in.
func (c Claims) Judge(pod *seam.Object) Port {
	port := PortOf(pod)
	for i, e := range port.External {
		port.External[i].Refused = c.refusal(pod.Name, i, e.Claim())
	}
	return port
}

func (c Claims) refusal(pod string, index int, claim Claim) string {
	if !claim.IP.IsGlobalUnicast() || claim.IP.Is4In6() || claim.IP.Zone() != "" {
		return NotUnicast
	}
	earlier := 0
	for name, other := range c[claim.IP] {
		if name >= pod {
			continue
		}
		if other.Overlaps(claim) {
			return InUse
		}
		earlier++
	}
	if max(index, earlier) >= datapath.MaxNATRules {
		return TooMany
	}
	return ""
}
