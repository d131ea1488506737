package gateway

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

const viaNAT = "nat"

// grant is an external address that is a pod's by the specs of all pods.
type grant struct {
	api.Claim
	pod string
}

type grantCache struct {
	version int64
	grants  []grant
}

// grants are in the order of their pods' names.
func grants(w sim.World) []grant {
	cache := sim.State[grantCache](w)
	if version := w.Version(seam.KindPod); version != cache.version {
		*cache = grantCache{version, judge(w.List(seam.KindPod))}
	}
	return cache.grants
}

func judge(pods []*seam.Object) (granted []grant) {
	claims := api.Claims{}
	for _, pod := range pods {
		if seam.Finished(pod) {
			continue
		}
		// Only earlier names count against a pod, so one pass is enough.
		claims.Add(pod)
		for _, e := range claims.Judge(pod).External {
			if e.Refused == "" {
				granted = append(granted, grant{e.Claim(), pod.Name})
			}
		}
	}
	return granted
}

func underlayRoutes(w sim.World) (routes []kernel.UnderlayRoute) {
	for _, g := range grants(w) {
		if pod := w.Pod(g.pod); pod != nil && pod.Running {
			routes = append(routes, kernel.UnderlayRoute{
				To: netip.PrefixFrom(g.IP, g.IP.BitLen()), Node: pod.Node, FirstPort: g.Ports.First, LastPort: g.Ports.Last,
			})
		}
	}
	return routes
}

func holders(w sim.World, addr netip.Addr) (pods []*sim.Pod) {
	for _, g := range grants(w) {
		if g.IP == addr && w.Pod(g.pod) != nil {
			pods = append(pods, w.Pod(g.pod))
		}
	}
	return pods
}

// vpcOf returns nil if the pod has no VPC, or that is gone.
func vpcOf(w sim.World, pod *sim.Pod) *seam.Object { return w.Get(srv6.KindVPC, vpcName(pod)) }

// targetOf returns where the VPC's spec sends dst. With no route it has no action.
func targetOf(vpc *seam.Object, dst netip.Addr) (target api.Target) {
	best := -1
	for _, route := range api.RoutesOf(vpc).Routes {
		rank := 2 * route.To.Bits()
		if route.Custom {
			rank++
		}
		if route.To.Contains(dst) && rank > best {
			best, target = rank, route.Target
		}
	}
	return target
}

func wayOut(w sim.World, pod *sim.Pod, family int) bool {
	if vpcName(pod) == "" || !pod.Addr(family).IsValid() {
		return false
	}
	internet, err := w.Resolve(kernel.Internet, family)
	return err == nil && len(sourcesFor(w, pod, internet)) > 0
}

func via(p *sim.Probe) string {
	if slices.ContainsFunc(p.Fate.Path, datapath.Translated) {
		return viaNAT
	}
	return ""
}

func snatRangeFull(w sim.World, p *sim.Probe) bool {
	return p.From != nil && p.Fate.Reason == "snat_exhausted" && rangeIsFull(w, p.From, p.Protocol)
}

// routedAway lets off what the VPC's routes drop or divert. They act on the packet once
// it has left its pod.
func routedAway(w sim.World, p *sim.Probe) bool {
	if p.From == nil || p.To == nil || vpcName(p.From) == "" || !slices.ContainsFunc(p.Fate.Path, onNode) {
		return false
	}
	vpc := vpcOf(w, p.From)
	if vpc == nil {
		// An agent may keep a deleted VPC's routes until its next sweep.
		return p.Fate.Reason == "router_drop" || p.Fate.Reason == "no_route" || p.Fate.Reason == "no_nat_rule" || via(p) == viaNAT
	}
	leadsTo := func(dst netip.Addr) bool {
		target := targetOf(vpc, dst)
		return target.Action == datapath.ToSubnet || target.Address == dst
	}
	src := p.From.IP
	if p.Dst.Is6() {
		src = p.From.IPv6
	}
	needsReply := p.Protocol == "tcp" || p.Fate.Delivered && p.Fate.Reply != nil
	return !leadsTo(p.Dst) || needsReply && !leadsTo(src)
}

func onNode(hop kernel.Hop) bool { return ref.Parse(hop.Place).Kind == ref.KindNode }

func rangeIsFull(w sim.World, pod *sim.Pod, protocol string) bool {
	flows, err := datapath.Flows.On(w.Node(pod.Node)).List()
	return err == nil && slices.ContainsFunc(grants(w), func(g grant) bool {
		free := int(g.Ports.Last) - int(g.Ports.First) + 1
		for _, row := range flows {
			flow := row.Value
			if row.Key.Protocol == protocol && flow.Address == g.IP && w.Now()-flow.LastSeen < datapath.FlowIdle &&
				g.Ports.Overlaps(datapath.PortRange{First: flow.ExternalPort, Last: flow.ExternalPort}) {
				free--
			}
		}
		return g.pod == pod.Name && g.Kind == datapath.SNAT && free <= 0
	})
}
