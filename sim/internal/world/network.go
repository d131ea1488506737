package world

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
)

// Family is 4 or 6.
func Family(addr netip.Addr) int {
	if addr.Is4() {
		return 4
	}
	return 6
}

func (w *World) Resolve(address sim.Address, family int) (netip.Addr, error) {
	var v4, v6 netip.Addr
	switch named := ref.Parse(string(address)); {
	case named == ref.Internet:
		v4, v6 = cluster.InternetIP, cluster.InternetIPv6
	case named.Name == "":
		addr, err := netip.ParseAddr(string(address))
		if err != nil || Family(addr) != family {
			return netip.Addr{}, fmt.Errorf("%s is not an IPv%d address", address, family)
		}
		return addr, nil
	case named.Kind == ref.KindPod:
		p, err := w.RunningPod(named.Name)
		if err != nil {
			return netip.Addr{}, err
		}
		v4, v6 = p.IP, p.IPv6
	case named.Kind == ref.KindNode:
		n, err := w.ExistingMachine(named.Name)
		if err != nil {
			return netip.Addr{}, err
		}
		v4, v6 = n.addresses.IP, n.addresses.IPv6
	default:
		form, ok := w.Scenario.Language.Addresses[named.Kind]
		if !ok {
			return netip.Addr{}, fmt.Errorf("%s is not an address", address)
		}
		return form.Resolve(w, named.Name, family)
	}
	if family == 6 {
		v4 = v6
	}
	if !v4.IsValid() {
		return v4, fmt.Errorf("%s has no IPv%d address", address, family)
	}
	return v4, nil
}

// SyncUnderlay gives the underlay the routes that the systems declare. It must be
// called before packets move.
func (w *World) SyncUnderlay() error {
	if w.underlayAt == w.version() {
		return nil
	}
	w.underlayAt = w.version()
	var routes []kernel.UnderlayRoute
	for _, s := range w.Systems() {
		if s.Traffic.Routes != nil {
			routes = append(routes, s.Traffic.Routes(w)...)
		}
	}
	if !slices.Equal(routes, w.wiring.routes) {
		w.wiring.routes, w.wiring.rerouted = routes, w.tick()
	}
	return w.Lab.Cluster.SetRoutes(routes)
}

// Holders returns the pods that the systems put behind an external address.
func (w *World) Holders(addr netip.Addr) (pods []*sim.Pod) {
	systems := w.Systems()
	for i := range systems {
		if holders := systems[i].Traffic.Holders; holders != nil {
			pods = append(pods, holders(w, addr)...)
		}
	}
	return pods
}

// Receivers returns those who are known to have the address, or to be behind it. The
// prober finds any other receiver by itself, at a somewhat higher cost.
func (w *World) Receivers(dst netip.Addr) (receivers []cluster.Endpoint) {
	if dst == cluster.InternetIP || dst == cluster.InternetIPv6 {
		receivers = append(receivers, w.Lab.Cluster.Internet())
	}
	sandboxes := slices.Clone(w.byAddress[dst])
	for _, holder := range w.Holders(dst) {
		if p := w.FindPod(holder.Name); p != nil && p.Running && !slices.Contains(sandboxes, p.Current) {
			sandboxes = append(sandboxes, p.Current)
		}
	}
	for _, sb := range sandboxes {
		receivers = append(receivers, sb.Netns)
	}
	return receivers
}

// Sender is a running pod or a machine. The zero value is the internet.
type Sender struct {
	Pod  *Pod
	Node *Node
}

// Sender finds a pod, a node or the internet, or says why it cannot send.
func (w *World) Sender(name ref.Ref) (s Sender, err error) {
	switch name.Kind {
	case ref.KindPod:
		s.Pod, err = w.RunningPod(name.Name)
	case ref.KindNode:
		s.Node, err = w.ExistingMachine(name.Name)
	}
	return s, err
}

// Address fills in the sender of a packet, adds to its receivers, and readies the underlay for it.
func (w *World) Address(s *probe.Send, from Sender) error {
	s.From, s.Receivers = w.Lab.Cluster.Internet(), append(w.Receivers(s.To), s.Receivers...)
	switch {
	case from.Pod != nil:
		s.From = from.Pod.Current.Netns
	case from.Node != nil:
		s.From = from.Node.Host
	}
	return w.SyncUnderlay()
}
