package kube_test

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

const (
	nodesPath    = "/api/v1/nodes"
	servicesPath = "/api/v1/namespaces/default/services"
	slicesPath   = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
	widgetsPath  = "/apis/example.com/v1/widgets"
)

// The flaws of the toy agents.
const (
	forgetsNothing    = "forgets-nothing"
	tearsDown         = "tears-down"
	ignoresTargetPort = "ignores-target-port"
	dropsReplies      = "drops-replies"
	leavesReplies     = "leaves-replies-untranslated"
	keepsFlows        = "keeps-flows"
)

const (
	routeProtocol = 77
	writtenConfig = "/etc/toy.conf"
)

// syncRoutes writes its node's CNI configuration, and routes each other node's range to that node.
func (a *toy) syncRoutes() {
	type node struct {
		Metadata metadata
		Spec     struct{ PodCIDR string }
		Status   struct{ Addresses []struct{ Address string } }
	}
	var wanted []string
	for _, n := range list[node](a, nodesPath).Items {
		if n.Metadata.Name == a.node {
			const config = `{"cniVersion": "1.0.0", "name": "toy", "type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": %q}}`
			must(os.WriteFile(writtenConfig, fmt.Appendf(nil, config, n.Spec.PodCIDR), 0o644))
			continue
		}
		_, to, err := net.ParseCIDR(n.Spec.PodCIDR)
		must(err)
		must(netlink.RouteReplace(&netlink.Route{Dst: to, Gw: net.ParseIP(n.Status.Addresses[0].Address), Protocol: routeProtocol}))
		wanted = append(wanted, to.String())
	}
	if a.flaw != forgetsNothing {
		removeRoutes(wanted)
	}
}

func removeRoutes(but []string) {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Protocol: routeProtocol}, netlink.RT_FILTER_PROTOCOL)
	must(err)
	for _, route := range routes {
		if !slices.Contains(but, route.Dst.String()) {
			must(netlink.RouteDel(&route))
		}
	}
}

// syncServices spreads each Service over its ready backends with iptables.
func (a *toy) syncServices() {
	a.readBackends()
	var nat, filter, raw strings.Builder
	for match, targets := range a.backends {
		for i, target := range targets {
			fmt.Fprintf(&nat, "-A PREROUTING %s -m statistic --mode random --probability %f -j DNAT --to %s\n", match, 1/float64(len(targets)-i), target)
			ip, port, _ := strings.Cut(target, ":")
			fmt.Fprintf(&nat, "-A POSTROUTING -s %s -d %[1]s -j MASQUERADE\n", ip)
			switch a.flaw {
			case dropsReplies:
				fmt.Fprintf(&filter, "-A FORWARD -p udp --sport %s -j DROP\n", port)
			case leavesReplies:
				fmt.Fprintf(&raw, "-A PREROUTING -p udp --sport %s -j NOTRACK\n", port)
			}
		}
	}
	restore := exec.Command("iptables-restore")
	restore.Stdin = strings.NewReader(fmt.Sprintf("*nat\n%sCOMMIT\n*filter\n%sCOMMIT\n*raw\n%sCOMMIT\n", &nat, &filter, &raw))
	if output, err := restore.CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, output)
	}
	if a.flaw != keepsFlows {
		must(netlink.ConntrackTableFlush(netlink.ConntrackTable))
	}
}

func (a *toy) readBackends() {
	type service struct {
		Metadata metadata
		Spec     struct {
			ClusterIP string
			Ports     []struct {
				Protocol         string
				Port, TargetPort int
			}
		}
	}
	type slice struct {
		Metadata  metadata
		Endpoints []struct {
			Addresses  []string
			Conditions struct{ Ready bool }
		}
	}
	if a.flaw != forgetsNothing {
		clear(a.backends)
	}
	ready := map[string][]string{}
	for _, s := range list[slice](a, slicesPath).Items {
		for _, e := range s.Endpoints {
			if e.Conditions.Ready {
				ready[s.Metadata.Name] = append(ready[s.Metadata.Name], e.Addresses[0])
			}
		}
	}
	for _, s := range list[service](a, servicesPath).Items {
		for _, p := range s.Spec.Ports {
			if a.flaw == ignoresTargetPort {
				p.TargetPort = p.Port
			}
			match := fmt.Sprintf("-d %s -p %s --dport %d", s.Spec.ClusterIP, p.Protocol, p.Port)
			for _, ip := range ready[s.Metadata.Name] {
				if target := fmt.Sprint(ip, ":", p.TargetPort); !slices.Contains(a.backends[match], target) {
					a.backends[match] = append(a.backends[match], target)
				}
			}
		}
	}
}

// drainPods takes the label of pod/one away once there is a Service besides the API server's.
func (a *toy) drainPods() {
	if len(list[struct{}](a, servicesPath).Items) > 1 {
		a.patch("/api/v1/namespaces/default/pods/one", `{"metadata": {"labels": null}}`)
	}
}

// syncWidgets guards each widget with a finalizer, cuts its size down to 10, and reports both in its status.
func (a *toy) syncWidgets() {
	type widget struct {
		Metadata     metadata
		Spec, Status struct{ Size, Cuts int }
	}
	const largest = 10
	for _, w := range list[widget](a, widgetsPath).Items {
		path := widgetsPath + "/" + w.Metadata.Name
		switch {
		case w.Metadata.DeletionTimestamp != "":
			a.patch(path, `{"metadata": {"finalizers": null}}`)
		case w.Metadata.Finalizers == nil:
			a.patch(path, `{"metadata": {"finalizers": ["example.com/sizer"]}}`)
		case w.Spec.Size > largest:
			a.patch(path, fmt.Sprintf(`{"spec": {"size": %d}}`, largest))
			a.patch(path+"/status", fmt.Sprintf(`{"status": {"cuts": %d}}`, w.Status.Cuts+1))
		case w.Status.Size != w.Spec.Size:
			a.patch(path+"/status", fmt.Sprintf(`{"status": {"size": %d}}`, w.Spec.Size))
		}
	}
}
