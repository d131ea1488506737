package userbpf_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

const (
	fixture  = "object: testdata/fixture.o, attach: "
	balancer = "object: ../../../../scenarios/own/testdata/balancer.o, attach: [{program: balance}]"
	toWeb    = "inject: node/a, packet: [ipv4: {dst: pod/web}, udp]"
)

func text(bpf string, steps ...string) string {
	s := "cluster: {nodes: [a], datapath: false, bpf: {" + bpf + "}}\nsteps:\n- {create: pod/web, node: a}\n"
	for _, step := range steps {
		s += "- {" + step + "}\n"
	}
	return s
}

func parse(t *testing.T, bpf string, steps ...string) *scenario.Scenario {
	return enginetest.Parse(t, systems.All(), text(bpf, steps...))
}

func TestEachHookNamesItsDrops(t *testing.T) {
	for _, to := range []string{"uplink", "pods"} {
		for _, hook := range []string{"ingress", "egress"} {
			blocked, open := "send: internet, to: pod/web", "send: pod/web, to: internet"
			if (to == "pods") == (hook == "ingress") {
				blocked, open = open, blocked
			}
			enginetest.Start(t, parse(t, fixture+"[{program: shoot, to: "+to+", hook: "+hook+"}]",
				blocked+", expect: {dropped: bpf/shoot, at: node/a}", open))
		}
	}
}

func TestAProgramThatDropsARPAndNDCutsItsPodsOff(t *testing.T) {
	// The kernel gives no reason when neighbour discovery fails.
	for family, reason := range map[string]string{"4": "NEIGH_FAILED", "6": "NOT_SPECIFIED"} {
		enginetest.Start(t, parse(t, fixture+"[{program: stage, to: pods, hook: egress}]",
			"send: pod/web, to: internet, family: "+family+", expect: {dropped: kernel/"+reason+", at: pod/web}"))
	}
}

func TestXDPVerdicts(t *testing.T) {
	enginetest.Start(t, parse(t, fixture+"[{program: decide}]",
		// Not every drop on its interface is the program's.
		"inject: node/a, packet: [ipv4: {dst: pod/web, ttl: 1}, udp], expect: {dropped: kernel/IP_INHDR}",
		"bpf: node/a, set: {verdict: XDP_DROP}",
		"send: internet, to: pod/web, expect: {dropped: bpf/decide, at: node/a}",
		"bpf: node/a, set: {verdict: XDP_TX}",
		"inject: node/a, packet: [ipv4: {dst: 192.0.2.1}, udp], expect: dropped",
		"frame: node/a, packet: [ipv4: {dst: 192.0.2.1}, udp]"))
	enginetest.Start(t, parse(t, fixture+"[{program: decide, to: pods}]",
		"send: pod/web, to: internet",
		"bpf: node/a, set: {verdict: XDP_DROP}",
		"send: pod/web, to: internet, expect: {dropped: bpf/decide, at: node/a}"))
}

func TestTailCallsAndRedirects(t *testing.T) {
	enginetest.Start(t, parse(t, fixture+"[{program: enter}]",
		"bpf: node/a, map: stages, put: {key: 0, value: stage}, has: {value: stage}, lacks: {value: enter}, rows: 1",
		toWeb+", expect: {dropped: bpf/enter}",
		"bpf: node/a, map: stages, clear: true, rows: 0, set: {mirror: ifindex/web}",
		// The frame keeps the node's MAC, and its TTL.
		toWeb+", expect: {dropped: kernel/OTHERHOST, at: pod/web}",
		"frame: pod/web, packet: [ipv4: {dst: pod/web, ttl: 64}, udp]"))
}

func TestSRHNeedsNoDatapath(t *testing.T) {
	const layers = "srh: {segments: [pod/web]}, udp]"
	enginetest.Start(t, parse(t, balancer, "inject: node/a, expect: any, packet: [ipv6: {dst: pod/web}, "+layers,
		"frame: pod/web, packet: [ipv6: {dst: pod/web, ttl: 63}, "+layers))
}

func TestServiceWithAnotherPort(t *testing.T) {
	enginetest.Start(t, parse(t, balancer,
		"bpf: node/a, map: services, put: {key: {address: node/a, port: 53}, value: {address: pod/web, port: 54}}",
		"send: internet, to: node/a, port: 53, expect: {delivered: pod/web, port: 54}",
		"send: internet, to: node/a, port: 53, expect: {delivered: pod/web}",
		// What a step put counts once, however many CPUs there are.
		"bpf: node/a, map: counters, put: {key: BALANCED, value: {packets: 10}}",
		"send: internet, to: node/a, port: 53",
		"bpf: node/a, map: counters, has: {key: 0, value: {packets: 11}}"))
}

func TestStepsFail(t *testing.T) {
	const peer = "bpf: node/a, map: peers, put: {key: pod/web, value: 7}"
	for _, c := range []struct{ step, symptom, message string }{
		{"bpf: node/a, map: peers, has: {key: pod/web, value: 8}", "check", `in peers, got [{key: fd00:0:0:1::1, value: 7}]`},
		{"bpf: node/a, map: peers, lacks: {value: 7}", "check", "want no entry {value: 7}"},
		{"bpf: node/a, map: peers, rows: 2", "check", "want 2 entries in peers"},
		{"bpf: node/a, map: peers, delete: {key: node/a}", "check", "to delete from peers"},
		{"bpf: node/a, variables: {verdict: XDP_TX}", "check", "want verdict = XDP_TX, got XDP_PASS"},
		{"bpf: node/a, map: peers, put: {key: node/a, value: 1}", "error", "the map has room for 1"},
		{"bpf: node/a, set: {mirror: ifindex/db}", "error", "node/a has no link to a pod of that name"},
		{"frame: pod/web, packet: [ipv4: {dst: pod/web}, udp]", "check", "from offset 22: [40 11"},
		{"frame: pod/web, offset: 22, bytes: 4?11", "check", "want 4?11 at offset 22, got 3f11"},
		{"frame: pod/web, offset: 500, bytes: '??'", "check", "at offset 500"},
		{"frame: pod/web, size: 51", "check", "50 bytes"},
		{"frame: node/a, size: 50", "check", "only received by node/a, received by pod/web"},
	} {
		f := enginetest.Fails(t, parse(t, fixture+"[{program: enter}]", peer, toWeb, c.step), c.symptom)
		assert.ErrorContains(t, f, c.message)
	}
}

func TestVerifierRefusalIsShown(t *testing.T) {
	f := enginetest.Fails(t, parse(t, fixture+"[{program: enter}], variables: {unsafe: 1}"), "error")
	assert.ErrorContains(t, f, "program enter")
	assert.ErrorContains(t, f, "invalid access to packet")
	assert.ErrorContains(t, f, "skb->data", "the line of C")
}

func TestBadFiles(t *testing.T) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	for file, message := range map[string]string{
		text("object: nowhere.o, attach: []"):                                   "1:54: open nowhere.o: no such file",
		text("object: userbpf_test.go, attach: []"):                             "1:54: not a BPF object",
		text(fixture + "[{program: entre}]"):                                    `unknown program "entre" (did you mean "enter"?)`,
		text(fixture + "[{program: decide, hook: egress}]"):                     "cannot go on the hook egress",
		text(fixture + "[{program: elsewhere}]"):                                `in the section "fentry/tcp_connect"`,
		text(fixture + "[{program: enter}, {program: shoot}]"):                  "enter has the hook ingress of uplink already",
		text(fixture + "[], variables: {mirror: -1}"):                           "from 0 to 4294967295",
		text(fixture+"[]", "bpf: node/a, set: {unsafe: 1}"):                     "unsafe is const",
		text(fixture+"[]", "bpf: node/a, map: events, rows: 0"):                 "events is a RingBuf",
		text(fixture+"[]", "bpf: node/a, map: stages, has: {value: x}"):         `unknown program "x"`,
		text(balancer, "bpf: node/a, map: service, rows: 0"):                    `4:22: unknown map "service" (did you mean "services"?)`,
		text(balancer, "bpf: node/a, map: services, has: {key: {prot: 1}}"):     `4:44: unknown field "prot" (did you mean "port"?)`,
		text(balancer, "bpf: node/a, map: services, has: {key: {port: 65536}}"): "4:50: port: want a whole number from 0 to 65535",
		text(balancer, "bpf: node/a, map: services, put: {key: {port: 1}}"):     "both a key and a value",
		text(balancer, "bpf: node/a, map: services, has: []"):                   "would do nothing",
		text(balancer, "bpf: node/a, map: services"):                            "map needs put",
		text(balancer, "bpf: node/a, rows: 1"):                                  "need a map",
		text(balancer, "frame: pod/web"):                                        "frame needs packet, bytes or size",
		text(balancer, "frame: pod/web, bytes: 4"):                              "pairs of hex digits",
		"{cluster: {nodes: [a]}, steps: [{bpf: node/a, map: x, rows: 0}]}":      "needs an object",
		"{cluster: {datapath: false, ipsec: true}, steps: []}":                  "ipsec needs the datapath",
		"{cluster: {datapath: false}, steps: [{create: pool/p}]}":               `unknown kind "pool"`,
	} {
		_, err := registry.Read("test.yaml", []byte(file))
		assert.ErrorContains(t, err, message, file)
	}
}
