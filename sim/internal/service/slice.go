package service

import (
	"net/netip"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Slice is the status of the one EndpointSlice of a Service, which has the Service's name.
type Slice struct {
	Namespace string     `yaml:"-"`
	Ports     []Port     `yaml:"ports"`
	Endpoints []Endpoint `yaml:"endpoints"`
}

// Endpoint is a pod that a Service selects.
type Endpoint struct {
	Pod         string     `yaml:"pod"`
	IP          netip.Addr `yaml:"ip"`
	Node        string     `yaml:"node"`
	Serving     bool       `yaml:"serving"`
	Terminating bool       `yaml:"terminating"`
}

// SliceOf returns what the EndpointSlice controller writes for a Service. Like that
// controller, it goes by the pods' objects, and leaves out the pods of a missing node.
func SliceOf(w sim.World, o *seam.Object) Slice {
	slice := Slice{Namespace: seam.Spec[Spec](o).Namespace, Ports: PortsOf(o)}
	for _, pod := range w.List(seam.KindPod) {
		ip, node := seam.Status[seam.PodStatus](pod).IP, seam.Spec[seam.PodSpec](pod).Node
		if Selects(o, pod) && ip.IsValid() && !seam.Finished(pod) && w.Get(ref.KindNode, node) != nil {
			slice.Endpoints = append(slice.Endpoints, Endpoint{pod.Name, ip, node, Serving(pod), pod.Terminating})
		}
	}
	return slice
}
