package ipsec

import (
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec/claims"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// placement is where a pod says that its addresses are, IPv4 first.
type placement struct {
	uid       string
	ips, host [2]netip.Addr
}

func placementOf(pod *seam.Object) placement {
	if pod == nil || api.InVPC(pod) || seam.Finished(pod) {
		return placement{}
	}
	status := seam.Status[seam.PodStatus](pod)
	if !status.IP.IsValid() && !status.IPv6.IsValid() {
		return placement{}
	}
	return placement{pod.UID, [2]netip.Addr{status.IP, status.IPv6}, [2]netip.Addr{status.HostIP, status.HostIPv6}}
}

type podClaim struct {
	uid string
	row datapath.Endpoint
}

// endpoints keeps the table endpoints, from pod events alone.
type endpoints struct {
	loop
	node   string
	table  *mirror[datapath.AddrKey, datapath.Endpoint]
	claims claims.Set[podClaim]
	dirty  set[datapath.AddrKey]
	// nodeID is set only by BugIDFromPodEvents.
	nodeID func(node netip.Addr) uint16
}

func startEndpoints(p seam.Process, peers *peers) {
	e := &endpoints{
		node: p.Node(), table: newMirror(datapath.Endpoints, p),
		claims: claims.Set[podClaim]{}, dirty: set[datapath.AddrKey]{},
	}
	if p.Bugs().On(BugIDFromPodEvents) {
		e.nodeID = peers.allocateForAddress
	}
	e.start(p, "endpoints", seam.KindPod, e.handle, e.reconcile)
}

func (e *endpoints) handle(event seam.Event) bool {
	was, now := placementOf(event.Old), placementOf(event.New)
	if was == now {
		return false
	}
	for _, ip := range was.ips {
		for _, claim := range e.claims[ip] {
			if claim.uid == was.uid {
				e.claims.Drop(ip, claim)
				e.dirty.add(datapath.AddrKey{IP: ip})
				break
			}
		}
	}
	for family, ip := range now.ips {
		row := datapath.Endpoint{Node: now.host[family]}
		if !ip.IsValid() || !row.Node.IsValid() {
			continue
		}
		if e.nodeID != nil && seam.Spec[seam.PodSpec](event.New).Node != e.node {
			row.NodeID = e.nodeID(now.host[0])
		}
		e.claims.Add(ip, podClaim{now.uid, row})
		e.dirty.add(datapath.AddrKey{IP: ip})
	}
	return true
}

func (e *endpoints) reconcile(full bool) error {
	dirty := e.dirty
	e.dirty = set[datapath.AddrKey]{}
	if full {
		if err := e.table.load(); err != nil {
			return err
		}
		for key := range e.table.rows {
			dirty.add(key)
		}
		for ip := range e.claims {
			dirty.add(datapath.AddrKey{IP: ip})
		}
	}
	return e.table.flush(dirty, func(key datapath.AddrKey) (datapath.Endpoint, bool) {
		claim, ok := e.claims.Winner(key.IP)
		return claim.row, ok
	})
}
