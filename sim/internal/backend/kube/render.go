package kube

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/service"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// document is a JSON object, in the form in which two can be compared key by key.
type document map[string]any

// mergePatch returns what turns old into next, as in RFC 7386.
func mergePatch(old, next document) document {
	patch := document{}
	for key := range old {
		if _, kept := next[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range next {
		inner, isDocument := value.(document)
		was, wasDocument := old[key].(document)
		switch {
		case reflect.DeepEqual(old[key], value):
		case isDocument && wasDocument:
			patch[key] = mergePatch(was, inner)
		default:
			patch[key] = value
		}
	}
	return patch
}

func namespaceOf(o *seam.Object) string {
	return cmp.Or(seam.Spec[seam.PodSpec](o).Namespace, seam.Spec[service.Spec](o).Namespace,
		seam.Status[service.Slice](o).Namespace, seam.Spec[agents.Fields](o).Namespace, "default")
}

// render returns an object as Kubernetes has it.
func render(resource kubeapi.Resource, o *seam.Object) document {
	labels, annotations := documentOf(o.Labels), documentOf(seam.Spec[agents.Fields](o).Annotations)
	d := document{
		"apiVersion": path.Join(resource.Group, resource.Version), "kind": resource.Kind,
		"metadata": document{"name": o.Name, "labels": labels, "annotations": annotations, "finalizers": o.Finalizers},
	}
	switch o.Kind {
	case seam.KindNode:
		// A kubelet sets these, and agents count on there being some.
		labels["kubernetes.io/hostname"], labels["kubernetes.io/os"], labels["kubernetes.io/arch"] = o.Name, "linux", runtime.GOARCH
		annotations["volumes.kubernetes.io/controller-managed-attach-detach"] = "true"
		d["spec"], d["status"] = nodeSpec(o), nodeStatus(o)
	case seam.KindPod:
		d["spec"] = document{"nodeName": seam.Spec[seam.PodSpec](o).Node, "containers": []document{{"name": "main", "image": "none"}}}
		d["status"] = podStatus(o)
	case ref.KindService:
		spec := seam.Spec[service.Spec](o)
		d["spec"] = document{"clusterIP": spec.ClusterIP, "selector": documentOf(spec.Selector), "ports": servicePorts(service.PortsOf(o))}
	case ref.KindEndpointSlice:
		slice := seam.Status[service.Slice](o)
		labels["kubernetes.io/service-name"], labels["endpointslice.kubernetes.io/managed-by"] = o.Name, "endpointslice-controller.k8s.io"
		d["addressType"], d["ports"], d["endpoints"] = "IPv4", slicePorts(slice.Ports), endpoints(slice)
	default:
		fields := seam.Spec[agents.Fields](o)
		for key, v := range map[string]*yamldoc.Value{"spec": fields.Spec, "data": fields.Data} {
			if !v.IsNull() {
				d[key] = freeForm(v)
			}
		}
	}
	return d
}

func documentOf(texts map[string]string) document {
	d := document{}
	for key, text := range texts {
		d[key] = text
	}
	return d
}

// freeForm turns maps into documents, so that an update writes only the keys that it changes.
func freeForm(v *yamldoc.Value) any {
	if v.Kind != yamldoc.Map {
		return v
	}
	d := document{}
	for _, e := range v.Entries {
		if !e.Value.IsNull() {
			d[e.Key] = freeForm(e.Value)
		}
	}
	return d
}

// nodeSpec plays the range allocator. A node has an IPv6 range only if its step gave one.
func nodeSpec(o *seam.Object) document {
	chosen := seam.Spec[seam.NodeRanges](o)
	byNumber, _ := world.DefaultPodCIDRs(seam.Status[seam.NodeStatus](o).Machine)
	ranges := []netip.Prefix{cmp.Or(chosen.PodCIDR, byNumber)}
	if chosen.PodCIDRv6.IsValid() {
		ranges = append(ranges, chosen.PodCIDRv6)
	}
	return document{"podCIDR": ranges[0], "podCIDRs": ranges}
}

func nodeStatus(o *seam.Object) document {
	spec := seam.Spec[seam.NodeSpec](o)
	return document{
		"addresses":  []document{{"type": "InternalIP", "address": spec.IP}, {"type": "InternalIP", "address": spec.IPv6}, {"type": "Hostname", "address": o.Name}},
		"conditions": []document{condition("Ready", true)},
	}
}

func condition(name string, holds bool) document {
	if holds {
		return document{"type": name, "status": "True"}
	}
	return document{"type": name, "status": "False"}
}

func podStatus(o *seam.Object) document {
	status := seam.Status[seam.PodStatus](o)
	d := document{"phase": status.Phase}
	for key, addrs := range map[string][]netip.Addr{"podIP": {status.IP, status.IPv6}, "hostIP": {status.HostIP, status.HostIPv6}} {
		var all []document
		for _, addr := range slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.IsValid() }) {
			all = append(all, document{"ip": addr})
			d[key], d[key+"s"] = all[0]["ip"], all
		}
	}
	if status.HostIP.IsValid() {
		d["conditions"] = []document{condition("Ready", service.Serving(o))}
	}
	return d
}

// port gives a port the name by which a Service and its EndpointSlice are matched.
func port(p service.Port, number uint16) document {
	return document{"name": fmt.Sprintf("%s-%d", p.Protocol, p.Port), "protocol": strings.ToUpper(p.Protocol), "port": number}
}

func servicePorts(ports []service.Port) (all []document) {
	for _, p := range ports {
		d := port(p, p.Port)
		d["targetPort"], all = p.TargetPort, append(all, d)
	}
	return all
}

func slicePorts(ports []service.Port) (all []document) {
	for _, p := range ports {
		all = append(all, port(p, p.TargetPort))
	}
	return all
}

func endpoints(slice service.Slice) []document {
	all := []document{}
	for _, e := range slice.Endpoints {
		all = append(all, document{
			"addresses": []netip.Addr{e.IP}, "nodeName": e.Node,
			"conditions": document{"ready": e.Serving && !e.Terminating, "serving": e.Serving, "terminating": e.Terminating},
			"targetRef":  document{"kind": "Pod", "namespace": slice.Namespace, "name": e.Pod},
		})
	}
	return all
}
