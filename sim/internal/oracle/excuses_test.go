package oracle_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	web      = "- {create: pod/web, node: a}\n"
	db       = "- {create: pod/db, node: b}\n"
	probe    = "- probe: cluster\n"
	deafDB   = "- {exec: pod/db, command: [iptables, -A, INPUT, -j, DROP]}\n"
	red      = "- {create: vpc/red, subnets: [10.1.0.0/24]}\n"
	redPods  = "- {create: pod/web, node: a, vpc: red, ip: 10.1.0.2}\n- {create: pod/db, node: b, vpc: red, ip: 10.1.0.3}\n"
	firewall = `- {create: bpfapp/wall, bytecode: "builtin:portfilter", globals: {blocked_port: 7777}, programs: [{name: filter_tc, type: tc, ` +
		"links: [{pods: {app: db}, interfaces: [eth0], direction: ingress}]}]}\n- {update: pod/db, labels: {app: db}}\n"
	twoNodes   = "cluster: {nodes: [a, b]}"
	encrypted  = "cluster: {nodes: [a, b], ipsec: true}"
	kernelOnly = "cluster: {nodes: [a, b], datapath: false}"
)

func parse(t *testing.T, header, steps string, more ...sim.System) *scenario.Scenario {
	return enginetest.Parse(t, append(enginetest.Systems(), more...), cmp.Or(header, twoNodes)+"\nsteps:\n"+steps)
}

func TestEachExcuseIsTracedWithItsEvidence(t *testing.T) {
	for name, c := range map[string]struct{ header, steps, excuse, subject string }{
		"a cut link":        {"", web + db + probe + "- cut: node/b\n" + probe, "link-cut", "node/b"},
		"a held agent":      {"", web + "- hold: agent/a\n" + db + probe, "process-behind", "agent/a"},
		"a stopped agent":   {"", web + "- stop: agent/a\n" + db + probe, "process-behind", "agent/a"},
		"a pod that waits":  {"", web + "- stop: agent/b\n" + db + probe, "process-behind", "agent/b"},
		"a tampered node":   {"", web + db + probe + "- {tamper: node/a, table: endpoints, clear: true}\n" + probe, "tampered", "node/a"},
		"a shared address":  {kernelOnly, web + db + "- {create: node/c, ip: 198.18.0.2}\n- {exec: node/b, command: [ip, link, set, uplink, down]}\n" + probe + "- delete: node/b\n", "address-clash", "node/b"},
		"a terminating pod": {"", "- {create: pod/web, node: a, finalizers: [keep]}\n- delete: pod/web\n", "terminating", ""},
		"an allowance":      {twoNodes + "\nallow: [reachable]", web + db + deafDB, "allowed", ""},
		"any fate":          {"", web + "- {send: pod/web, to: 10.9.9.9, expect: any}\n", "expect-any", ""},
		"an application":    {"", web + db + probe + firewall, "application", ""},
		"one that is going": {"", web + db + probe + firewall + "- hold: agent/b\n- {update: pod/db, labels: {app: other}}\n" + probe + "- delete: bpfapp/wall\n", "application", ""},
		"no key":            {encrypted, "- delete: key/ipsec\n- create: node/c\n" + web + "- {create: pod/db, node: c}\n", "no-key", ""},
		"a crashed call that holds an address": {"", "- {create: pool/p, ipv6: {cidrs: [fd00:100::10/126], maskSize: 126}}\n- {create: pod/p1, node: a, pool: p}\n- crash: cni/p2\n" +
			"- {create: pod/p2, node: a, pool: p}\n- {create: pod/p3, node: a, pool: p}\n" + probe, "process-behind", "cni/p2"},
		"no key, on a third node": {"cluster: {nodes: [a, b, c], ipsec: true}", "- {create: pod/web, node: c}\n- delete: node/a\n" + db + "- {update: key/ipsec, spi: 15}\n- hold: agent/b\n" +
			"- {update: node/c, ip: 198.18.200.63}\n- {create: node/a, ip: 198.18.0.3}\n- delete: key/ipsec\n- create: key/ipsec\n- delete: key/ipsec\n", "no-key", ""},
		"no key, and a tunnel to an old address": {encrypted, "- delete: key/ipsec\n- {update: node/a, ip: 198.18.0.201}\n" + web + db, "no-key", ""},
		"no pool":                                {"", "- {create: pod/web, node: a, pool: none}\n", "no-pool", ""},
		"an old sandbox": {"", red + redPods + "- {create: pod/third, node: b, vpc: red}\n- stop: cni/db\n- delete: pod/db\n" +
			"- {create: pod/heir, node: a, vpc: red, ip: 10.1.0.3}\n" + probe, "del-pending", "pod/heir"},
	} {
		t.Run(name, func(t *testing.T) {
			run := enginetest.Passes(t, parse(t, c.header, c.steps))
			assert.True(t, slices.ContainsFunc(run.Events, func(e trace.Event) bool {
				return e.Type == trace.Excused && e.Target.Kind == c.excuse && e.Key == c.subject
			}), run.Text())
			assert.Equal(t, run.Packets, run.Tally.Judged+run.Tally.Excused)
		})
	}
}

// Each of these has a cause that is an excuse for other losses than the one at hand.
func TestAnExcuseMustFitTheLoss(t *testing.T) {
	const blackHole = "- {exec: node/a, command: [ip, route, add, blackhole, 10.0.2.0/24]}\n"
	const fullQueue = "- {exec: node/b, command: [tc, qdisc, add, dev, uplink, root, pfifo, limit, '0']}\n"
	for name, c := range map[string]struct{ header, steps, symptom string }{
		"a cut, for a drop before the link": {kernelOnly, "- {create: pod/a1, node: a}\n" + db + "- cut: node/b\n" + blackHole, "reachable"},
		"a cut, for a path within the node": {"", web + "- {create: pod/db, node: a}\n" + probe + "- cut: node/a\n" + deafDB, "undisturbed"},
		"a cut that was healed":             {"", web + db + probe + "- cut: node/b\n- heal: node/b\n" + deafDB, "undisturbed"},
		"a hold that keeps nothing back":    {kernelOnly, "- hold: agent/a\n" + web + db + blackHole, "reachable"},
		"an operator with nothing to do":    {kernelOnly, "- stop: operator\n" + web + db + blackHole, "reachable"},
		"a backlog, for a drop in the pod":  {"", "- {hold: agent/a, kinds: [vpc]}\n" + red + web + db + deafDB, "reachable"},
		"a backlog, for large packets alone": {
			"", "- {hold: agent/a, kinds: [vpc]}\n" + red + web + db + "- {exec: node/b, command: [ip, link, set, uplink, mtu, '1280']}\n", "reachable",
		},
		"a backlog, for a full queue": {"", "- {hold: agent/a, kinds: [vpc]}\n" + red + web + db + fullQueue, "reachable"},
		"a tampered table, for the same": {
			kernelOnly, web + db + probe + "- {tamper: node/b, table: routes, put: {to: 192.0.2.0/24, via: 198.18.0.1, link: uplink}}\n" + fullQueue, "reachable",
		},
		"a floating address, within the VPC":   {"", red + redPods + probe + "- {update: pod/db, floatingIPs: [203.0.113.6]}\n" + deafDB, "undisturbed"},
		"a default route, within the VPC":      {"", red + redPods + probe + "- {update: vpc/red, routes: [{to: 0.0.0.0/0, target: drop}]}\n" + deafDB, "undisturbed"},
		"a missing key, for a drop in the pod": {encrypted, web + db + "- delete: key/ipsec\n" + deafDB, "reachable"},
		"a node's new address, within it":      {"", web + "- {create: pod/db, node: a}\n" + probe + "- {update: node/a, ip: 198.18.0.9}\n" + deafDB, "undisturbed"},
		"a label on the VPC":                   {"", red + redPods + probe + "- {update: vpc/red, labels: {x: y}}\n" + deafDB, "undisturbed"},
		"an application, for another drop":     {"", web + db + probe + firewall + "- {exec: pod/web, command: [iptables, -A, INPUT, -j, DROP]}\n", "undisturbed"},
		"allow: undisturbed":                   {twoNodes + "\nallow: [undisturbed]", web + db + probe + deafDB, "reachable"},
		"allow: reachable":                     {twoNodes + "\nallow: [reachable]", web + db + probe + deafDB, "undisturbed"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, "probe cluster", enginetest.Fails(t, parse(t, c.header, c.steps+probe), c.symptom).Title)
		})
	}
}

func TestAFailureNamesTheSortOfPacket(t *testing.T) {
	for command, want := range map[string]string{
		"iptables, -A, FORWARD, -p, tcp, -d, 10.0.1.1, --syn, -j, DROP": "pod/db -> pod/web over IPv4 by TCP",
		"ip, link, set, uplink, mtu, '1280'":                            "with a packet of the full MTU",
	} {
		failure := enginetest.Fails(t, parse(t, kernelOnly, web+db+"- {exec: node/a, command: ["+command+"]}"), "reachable")
		assert.Contains(t, failure.Problem, want)
	}
}

func TestAnUnnamedExcuseHasItsSystemsName(t *testing.T) {
	lenient := sim.System{Name: "lenient", Traffic: sim.Traffic{
		ExcuseDrop: func(_ sim.World, p *sim.Probe) bool { return p.Fate.Place == "pod/db" },
	}}
	run := enginetest.Passes(t, parse(t, "", web+db+deafDB, lenient))
	require.Positive(t, run.Tally.Excused)
	assert.Equal(t, map[string]int{"lenient": run.Tally.Excused}, run.Tally.Excuses)
}

func TestAnExcuseForOneDirectionCoversTheAnswersOfTCP(t *testing.T) {
	quarantine := sim.System{Name: "quarantine", Traffic: sim.Traffic{
		ExcuseDrop: func(_ sim.World, p *sim.Probe) bool { return p.To != nil && p.To.Name == "db" },
	}}
	run := enginetest.Passes(t, parse(t, "", web+db+deafDB, quarantine))
	assert.Positive(t, run.Tally.Excuses["quarantine"])
}

func TestEachProbeIsANewConnectionToAFirewall(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, kernelOnly, web+db+"- {exec: node/b, command: [iptables, -A, FORWARD, -m, conntrack, --ctstate, ESTABLISHED, -j, ACCEPT]}\n"+
		probe+"- {exec: node/b, command: [iptables, -A, FORWARD, -p, udp, -d, 198.51.100.1, -j, DROP]}\n"), "undisturbed")
	assert.ErrorContains(t, failure, "dropped at node/b: kernel/NETFILTER_DROP")
}

func TestAProbeKeepsOffThePortOfAFlow(t *testing.T) {
	enginetest.Passes(t, parse(t, "", web+db+"- {send: pod/web, to: pod/db, protocol: tcp, srcPort: 50000, flow: f}\n"+probe+"- {send: pod/web, flow: f}\n"))
}

func TestAnAnswerFromTheInternetIsRemembered(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, twoNodes+"\nallow: [reachable]", `- {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/out}]}
- {create: gateway/out, vpc: red, addresses: [203.0.113.0/24]}
- {create: pod/db, node: b, vpc: red, floatingIPs: [203.0.113.5]}
- {send: pod/db, to: internet, reply: true}
`+deafDB), "undisturbed")
	assert.ErrorContains(t, failure, "internet")
}

func TestAPodsFirstExternalAddressIsNotDueUntilItsAgentHears(t *testing.T) {
	run := enginetest.Passes(t, parse(t, "", `- {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/out}]}
- {create: gateway/out, vpc: red, addresses: [203.0.113.0/24]}
- {create: pod/web, node: a, vpc: red}
- stop: agent/a
- {update: pod/web, ephemeralIP: 203.0.113.2}
`+probe))
	assert.Positive(t, run.Tally.Excuses["process-behind"])
}

func TestConvergingOutwaitsTwoRotationsBehindATamperedNode(t *testing.T) {
	enginetest.Passes(t, parse(t, encrypted+"\nseed: 4302", red+"- {create: pod/db, node: b, vpc: red}\n- {update: key/ipsec, spi: 4}\n- {update: key/ipsec, spi: 1}\n"+
		"- {tamper: node/b, table: encrypt_keys, put: {id: 1, key: 1}}\n"))
}

func TestTallyCountsEveryPacketThatWasDue(t *testing.T) {
	// Two pods have four paths, with three packets each. Converging probes twice.
	assert.Equal(t, result.Tally{Judged: 24}, enginetest.Passes(t, parse(t, "", web+db)).Tally)
	assert.Equal(t, result.Tally{Judged: 24, Excused: 4, NotTried: 8, Excuses: map[string]int{"link-cut": 4}},
		enginetest.Passes(t, parse(t, "", web+db+"- cut: node/a\n"+probe)).Tally)
	assert.Equal(t, result.Tally{NotTried: 12}, enginetest.Passes(t, parse(t, "", web+"- {create: pod/db, node: b, pool: none}")).Tally)
}
