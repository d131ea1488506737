// Package service is the kind service, and the ground truth of where its packets should go.
package service

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Range holds the addresses of Services. The first is the API server's own.
var Range = netip.MustParsePrefix("10.96.0.0/16")

// Spec is a Service of the type ClusterIP.
type Spec struct {
	Selector  map[string]string `yaml:"selector,required" help:"The labels of its backends."`
	Ports     []Port            `yaml:"ports,required"`
	ClusterIP netip.Addr        `yaml:"clusterIP,fixed" family:"4" help:"In 10.96.0.0/16. The Nth Service gets 10.96.1.N if not given."`
	Namespace string            `yaml:"namespace,fixed" help:"Its backends are in this API namespace; default if not given."`
}

// Port is a port of a Service.
type Port struct {
	Port       uint16 `yaml:"port,required" min:"1"`
	Protocol   string `yaml:"protocol" enum:"tcp|udp" help:"tcp if not given."`
	TargetPort uint16 `yaml:"targetPort" min:"1" help:"The backends' port; the same if not given."`
}

// PortsOf returns a Service's ports, with their defaults.
func PortsOf(o *seam.Object) (ports []Port) {
	for _, p := range seam.Spec[Spec](o).Ports {
		ports = append(ports, Port{p.Port, cmp.Or(p.Protocol, "tcp"), cmp.Or(p.TargetPort, p.Port)})
	}
	return ports
}

// Check refuses the fields of a step that no Service can have.
func Check(o *seam.Object) error {
	spec, ports := seam.Spec[Spec](o), PortsOf(o)
	switch {
	case spec.Selector != nil && len(spec.Selector) == 0:
		return fmt.Errorf("the selector is empty, so %s could have no backends", o.Ref())
	case spec.Ports != nil && len(ports) == 0:
		return fmt.Errorf("%s needs one port or more", o.Ref())
	case spec.ClusterIP.IsValid() && (!Range.Contains(spec.ClusterIP) || spec.ClusterIP.Compare(Range.Addr().Next()) <= 0):
		return fmt.Errorf("a clusterIP is in %s, and above %s", Range, Range.Addr().Next())
	}
	for i, p := range ports {
		if slices.ContainsFunc(ports[:i], func(q Port) bool { return q.Port == p.Port && q.Protocol == p.Protocol }) {
			return fmt.Errorf("the port %d/%s is named twice", p.Port, p.Protocol)
		}
	}
	return nil
}

// Readiness is the part of a pod's spec that stands for its readiness probe.
type Readiness struct {
	Ready *bool `yaml:"ready" help:"false keeps a running pod from being a ready backend."`
}

// Serving reports whether a pod runs and passes its readiness probe. It may be terminating.
func Serving(pod *seam.Object) bool {
	ready := seam.Spec[Readiness](pod).Ready
	return seam.Status[seam.PodStatus](pod).Phase == seam.Running && (ready == nil || *ready)
}

// Selects reports whether a pod is in the Service's namespace, and has its labels.
func Selects(o, pod *seam.Object) bool {
	spec := seam.Spec[Spec](o)
	return len(spec.Selector) > 0 && pod.Matches(spec.Selector) && seam.Spec[seam.PodSpec](pod).Namespace == spec.Namespace
}

// backends returns the pods that should get a Service's new flows: those that are ready, or
// if there are none, those that still serve while they terminate.
func backends(w sim.World, o *seam.Object) (chosen, draining []*sim.Pod) {
	var ready, terminating []*sim.Pod
	for _, p := range w.Pods() {
		switch {
		case !p.Running || !p.IP.IsValid() || !Selects(o, p.Object) || !Serving(p.Object):
		case p.Object.Terminating:
			terminating = append(terminating, p)
		default:
			ready = append(ready, p)
		}
	}
	if ready == nil {
		return terminating, nil
	}
	return ready, terminating
}
