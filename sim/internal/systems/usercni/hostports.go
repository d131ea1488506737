package usercni

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// hostPort is a port of a node that leads to a pod. Its JSON is an entry of portMappings.
type hostPort struct {
	Port     uint16     `yaml:"port,required" min:"1" json:"hostPort" help:"The port of the node."`
	To       uint16     `yaml:"to" min:"1" json:"containerPort" help:"The port of the pod; the same if not given."`
	Protocol string     `yaml:"protocol" enum:"tcp|udp|sctp" json:"protocol" help:"tcp if not given."`
	HostIP   netip.Addr `yaml:"hostIP" json:"hostIP,omitzero" help:"The one address of the node that has the port; all if not given."`
}

// clashes reports whether one packet could be for both ports.
func (p hostPort) clashes(o hostPort) bool {
	return p.Port == o.Port && p.Protocol == o.Protocol && (p.covers(o.HostIP) || o.covers(p.HostIP))
}

func (p hostPort) covers(addr netip.Addr) bool {
	return !p.HostIP.IsValid() || p.HostIP == addr || p.HostIP.IsUnspecified() && p.HostIP.Is4() == addr.Is4()
}

// hostPorts are those of one pod, with their defaults filled in.
type hostPorts []hostPort

func (h *hostPorts) UnmarshalValue(v *yamldoc.Value) error {
	if v.Kind != yamldoc.List {
		return v.Errorf("hostPorts: want a list such as [{port: 8080, to: 80}], got %s", v.Describe())
	}
	for _, item := range v.Items {
		var p hostPort
		if err := yamldoc.Decode(item, &p); err != nil {
			return err
		}
		p.To, p.Protocol = cmp.Or(p.To, p.Port), cmp.Or(p.Protocol, "tcp")
		if h.clash(p) {
			return item.Errorf("hostPorts: the pod has the %s port %d already", p.Protocol, p.Port)
		}
		*h = append(*h, p)
	}
	return nil
}

func (*hostPorts) JSONSchema() *yamldoc.JSONSchema {
	return yamldoc.Schema(reflect.TypeFor[[]hostPort]())
}

func (h hostPorts) clash(p hostPort) bool { return slices.ContainsFunc(h, p.clashes) }
