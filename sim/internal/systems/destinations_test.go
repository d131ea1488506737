package systems_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestASystemsDestinationsAreProbed(t *testing.T) {
	const story = "cluster: {nodes: [a, b], datapath: false}\nsteps: [{create: pod/web, node: a}, {create: pod/db, node: b}]"
	unused := netip.MustParseAddr("10.0.2.200")
	for name, c := range map[string]struct {
		destination func(web, db *sim.Pod) sim.Destination
		failure     string
	}{
		"the right pod": {func(web, db *sim.Pod) sim.Destination {
			return sim.Destination{Addr: db.IPv6, Protocol: "tcp", Port: 443, Pods: []*sim.Pod{web, db}}
		}, ""},
		"rightly nobody": {func(_, _ *sim.Pod) sim.Destination { return sim.Destination{Addr: unused} }, ""},
		"another pod": {func(web, db *sim.Pod) sim.Destination {
			return sim.Destination{Addr: db.IP, Port: 53, Pods: []*sim.Pod{web}}
		},
			`port 53/udp: want delivered to pod/web, got delivered to pod/db`},
		"wrongly nobody": {func(_, db *sim.Pod) sim.Destination { return sim.Destination{Addr: unused, Pods: []*sim.Pod{db}} },
			`-> 10.0.2.200, .*want delivered to pod/db, got dropped`},
		"wrongly somebody": {func(_, db *sim.Pod) sim.Destination { return sim.Destination{Addr: db.IP} }, `want delivered to nobody, got delivered to pod/db`},
	} {
		t.Run(name, func(t *testing.T) {
			balancer := sim.System{Name: "balancer", Traffic: sim.Traffic{Destinations: func(w sim.World) []sim.Destination {
				return []sim.Destination{c.destination(w.Pod("web"), w.Pod("db"))}
			}}}
			sc := enginetest.Parse(t, append(systems.All(), balancer), story)
			if c.failure == "" {
				enginetest.Passes(t, sc)
			} else {
				assert.Regexp(t, c.failure, enginetest.Fails(t, sc, "reachable").Error())
			}
		})
	}
}
