// Package systems lists the built-in systems.
package systems

import (
	"github.com/netchurn/netchurn/controlplane/bpfapp"
	"github.com/netchurn/netchurn/controlplane/gateway"
	"github.com/netchurn/netchurn/controlplane/ipam"
	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/controlplane/srv6"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/sim"
)

// All returns the built-in systems, in the order in which their CNI plugins run.
func All() []sim.System { return With(xfrm.None) }

// With is All, with a choice of ESP engine.
func With(esp xfrm.Engine) []sim.System {
	return withAlternatives([]sim.System{
		ipam.System(),
		ipsec.System(esp),
		srv6.System(),
		gateway.System(),
		bpfapp.System(),
	})
}
