package virtual

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

var _ backend.PluginScheduler = (*instance)(nil)

func (in *instance) AwaitPlugin(exited <-chan struct{}) { in.plane.sched.Await(exited) }

func (in *instance) PluginFaultArmed() bool {
	return slices.ContainsFunc(in.plane.acting().process.faults, func(f *backend.Fault) bool {
		return f.Target.Kind == scenario.Plugin && !f.Disarmed
	})
}

func (in *instance) PassPluginGate(plugin string) {
	in.plane.gate(false, ref.Ref{Kind: scenario.Plugin}, plugin)
}
