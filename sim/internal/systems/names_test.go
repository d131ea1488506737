package systems_test

import (
	"reflect"
	"testing"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// noRows is a table that can only be listed.
type noRows struct {
	seam.Table[kernel.RouteKey, kernel.Route]
}

func (noRows) List() ([]seam.Row[kernel.RouteKey, kernel.Route], error) { return nil, nil }

func TestAUsersSystemMayHaveTheNamesThatAgentsUse(t *testing.T) {
	type spec struct {
		Agents int `yaml:"agents"`
	}
	own := sim.System{
		Name: "agents", Kinds: []sim.Kind{{Name: "service", Spec: reflect.TypeFor[spec]()}},
		Tables: []sim.Table{sim.NewTable("addresses", func(kernel.Machine) (seam.Table[kernel.RouteKey, kernel.Route], error) { return noRows{}, nil })},
	}
	const steps = `steps: [{create: service/Any, agents: 1}, {create: pod/p, node: a}, {create: pod/q, node: a}, {send: pod/p, to: pod/q}, {check: node/a, table: addresses, lacks: {to: 192.0.2.0/24}}]`
	enginetest.Passes(t, enginetest.Parse(t, systems.Extend(systems.All(), []sim.System{own}), "{cluster: {nodes: [a]}, "+steps+"}"))
	own.Settings = reflect.TypeFor[spec]()
	enginetest.Passes(t, enginetest.Parse(t, systems.Extend(systems.All(), []sim.System{own}), "{cluster: {nodes: [a], agents: 2}, "+steps+"}"))
}
