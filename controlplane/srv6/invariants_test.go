package srv6_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	control "github.com/netchurn/netchurn/controlplane/internal/srv6"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// fault changes the system's control plane.
type fault func(*sim.System)

// sweepless is a process whose sweeps repair nothing.
type sweepless struct{ seam.Process }

func (sweepless) Sweep(string, func() error) {}

// sweepWith replaces the sweeps of node a's agent.
func sweepWith(sweep func(seam.Process) error) fault {
	return func(s *sim.System) {
		start := s.Agent
		s.Agent = func(p seam.Process, w sim.World) {
			if p.Node() != "a" {
				start(p, w)
				return
			}
			start(sweepless{p}, w)
			p.Sweep("faulty", func() error { return sweep(p) })
		}
	}
}

var noSweep = sweepWith(func(seam.Process) error { return nil })

func rewriteLocator(p seam.Process) error {
	return datapath.Locators.On(p).Put(datapath.LocatorKey{Block: sid.DefaultBlock(), Node: 1}, datapath.Locator{})
}

// changeLink has the sweep rewrite a row of vrf_links, knowing another.
func changeLink(link, other string, change func(row *datapath.VRFLink, other datapath.VRFLink)) fault {
	return sweepWith(func(p seam.Process) error {
		links := datapath.VRFLinks.On(p)
		model, err := links.Get(kernel.LinkKey{Name: other})
		if err != nil {
			return err
		}
		row, err := links.Get(kernel.LinkKey{Name: link})
		if err != nil {
			return err
		}
		change(&row, model)
		return links.Put(kernel.LinkKey{Name: link}, row)
	})
}

func announce(change func(*api.PodStatus)) fault {
	return sweepWith(func(p seam.Process) error {
		_, err := seam.Mutate(p.Client(), seam.KindPod, "blue1", func(pod *seam.Object) *seam.Object {
			status := seam.Status[api.PodStatus](pod)
			change(&status)
			return seam.WithStatus(pod, status)
		})
		return err
	})
}

// oneArgument refuses VPCs for which the node has room.
func oneArgument(s *sim.System) {
	s.Agent = func(p seam.Process, _ sim.World) {
		control.StartAgent(p, control.Config{Block: sid.DefaultBlock(), Arguments: 1})
	}
}

func noOperator(s *sim.System) { s.Operator = nil }

const prelude = `
cluster: {nodes: [a, b]}
steps:
- {create: vpc/red, subnets: [10.1.0.0/24]}
- {create: vpc/blue, subnets: [10.1.0.0/24]}
- {create: pod/red1, node: a, vpc: red}
- {create: pod/blue1, node: a, vpc: blue}
- {create: pod/red2, node: b, vpc: red}
`

func tamper(table, change string) string {
	return "- {tamper: node/a, table: " + table + ", " + change + "}"
}

type firing struct {
	fault            fault
	steps            string
	symptom, problem string
}

func (c firing) check(t *testing.T) {
	all := enginetest.Systems()
	c.fault(&all[slices.IndexFunc(all, func(s sim.System) bool { return s.Name == "srv6" })])
	failure := enginetest.Fails(t, enginetest.Parse(t, all, prelude+c.steps), c.symptom)
	assert.Contains(t, failure.Problem+failure.Got, c.problem)
}

func TestInvariantsFire(t *testing.T) {
	const block, sweep = `block: "2001:db8:ff01::/48"`, "- advance: 5m"
	leak := func(table, row, problem string) firing {
		return firing{noSweep, tamper(table, "put: {"+row+"}"), "no-leaks", problem}
	}
	for name, c := range map[string]firing{
		"one argument announced twice": {
			announce(func(s *api.PodStatus) { s.Argument = 1 }), "- hold: agent/a\n" + sweep,
			"unique-argument", "argument 1 serves both pod/blue1 in vpc/blue and pod/red1 in vpc/red",
		},
		"one table announced twice": {
			announce(func(s *api.PodStatus) { s.Table = 1001 }), "- hold: agent/a\n" + sweep,
			"unique-argument", "routing table 1001 serves both",
		},
		"one table used twice": {
			changeLink("blue1.1", "red1.1", func(row *datapath.VRFLink, red datapath.VRFLink) { row.Table = red.Table }), sweep,
			"unique-argument", "routing table 1001 serves both",
		},
		"a pod that sends as another tenant": {
			changeLink("blue1.1", "red1.1", func(row *datapath.VRFLink, red datapath.VRFLink) { row.Tag, row.Source = red.Tag, red.Source }),
			sweep + "\n- {send: pod/blue1, to: 10.1.0.3}", "tenant-isolation", "pod/red2",
		},

		"an idle instance": {noSweep, "- {create: vrfinstance/a.old, argument: 5}", "no-leaks", "vrfinstance/a.old serves no pod"},
		"an advertisement of no pod": {
			noSweep, "- {create: advertisement/gone.1, pod: gone, labels: {node: a}}", "no-leaks", "advertisement/gone.1 is of no running pod",
		},
		"a cluster pod's link": {
			noSweep, "- {create: pod/web, node: a}\n" + tamper("vrf_links", `put: {name: web.1, table: 1009, tag: 999, source: "2001:db8:ff01:1::"}`) +
				"\n- delete: pod/web", "no-leaks", "vrf_links[web.1]",
		},
		"another node's locator":   leak("locator_table", block+", node: 9", "is not the node's locator"),
		"another block's function": leak("function_table", `block: "2001:db8:aaaa::/48", function: 14`, "serves no locator"),
		"an idle argument":         leak("vrf_table", block+", argument: 9, table: 1009, tag: 999", "vrf_table["),
		"a SID of no pod":          leak("remote_sids", `tag: 999, ip: 10.1.0.9, sid: "2001:db8:ff01:2:e001::"`, "remote_sids["),
		"a route to no pod":        leak("routes", "table: 1001, to: 10.1.0.9/32, link: red1.1", "routes["),
		"a stranger as neighbour":  leak("neighbors", "link: red1.1, ip: 10.1.0.9", "is not an address of the link's pod"),

		"a row that is never put back": {noSweep, tamper("vrf_table", "clear: true"), "reachable", "unknown_argument"},
		"a free argument refused":      {oneArgument, "", "reachable", "pod/blue1"},
		"a free address refused":       {noOperator, "", "reachable", "pod/blue1"},
		"a sweep that always writes":   {sweepWith(rewriteLocator), "", "quiet", "locator_table"},
	} {
		t.Run(name, c.check)
	}
}

func TestGuestALeftoverKernelRouteIsALeak(t *testing.T) {
	firing{
		noSweep, tamper("seg6_routes", `put: {sid: "2001:db8:ff01:1:e009::", table: 1009}`) + "\nrequires: [seg6]",
		"no-leaks", "decapsulates in our block",
	}.check(t)
}
