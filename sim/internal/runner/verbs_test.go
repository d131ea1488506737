package runner_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func TestVerbs(t *testing.T) {
	for name, steps := range map[string]string{
		"a call waits for a stopped agent": `
- stop: agent/a
- {create: pod/three, node: a, ip: 10.0.0.3}
- delete: pod/two
- {check: pod/three, status: {phase: Pending, reason: AgentDown}}
- {check: node/a, table: links, rows: [{name: one.1}, {name: two.1}]}
- start: agent/a
- {check: node/a, table: links, rows: [{name: one.1}, {name: three.1}]}`,
		"a hold outlasts a restart": `
- create: note/early
- {hold: agent/a, kinds: [note]}
- restart: agent/a
- check: agent/a
- create: note/late
- {release: agent/a, only: [note/late]}
- {check: agent/a, logged: saw late}
- {release: agent/a, count: 1}
- {check: agent/a, logged: saw early}`,
		"coalescing makes one update of a delete and a create": `
- create: note/n
- hold: agent/a
- delete: note/n
- create: note/n
- {release: agent/a, as: coalesced}
- {check: agent/a, logged: saw n new=true old=true}`,
		"a crash leaves half the work and frees the lock": `
- {crash: cni/three, write: table/routes}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {check: node/a, table: links, has: {name: three.1}}
- {check: node/a, table: routes, lacks: {link: three.1}}
- {create: pod/four, node: a, ip: 10.0.0.4}
- {send: pod/one, to: pod/four}
- start: cni/three
- {send: pod/one, to: pod/three}`,
		"a paused call keeps the lock": `
- {pause: cni/three, nth: 2}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {create: pod/four, node: a, ip: 10.0.0.4}
- {check: pod/four, status: {phase: Pending}}
- resume: cni/three
- {check: pod/four, status: {phase: Running}}`,
		"a call dies with its agent": `
- {pause: cni/three, nth: 2}
- {create: pod/three, node: a, ip: 10.0.0.3}
- restart: agent/a
- check: cni/three
- resume: cni/three
- {check: cni/three, tableWrites: 2}`,
		"failed writes back off": `
- {fail: cni/three, write: table/links, times: 2, error: full}
- {create: pod/three, node: a, ip: 10.0.0.3}
- advance: 2999ms
- {check: pod/three, status: {phase: Pending, reason: CNIFailed}}
- advance: 1ms
- {check: pod/three, status: {phase: Running}}`,
		"a lost reply hides a write that happened": `
- {fail: cni/three, write: table/links, error: lost-reply}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {check: pod/three, status: {phase: Pending}}
- {check: node/a, table: links, has: {name: three.1}}`,
		"a queue retries": `
- {fail: agent/a, write: api/note}
- create: note/touch
- {check: agent/a, logged: "note touch: write api/note touch: timed out"}
- {crash: agent/a, read: api/note}
- advance: 1s`,
		"a reboot gives new sandboxes": `
- {cni: pod/two, command: DEL, sandbox: previous, expect: any}
- reboot: node/a
- {check: node/a, table: links, rows: [{name: one.2}, {name: two.2}]}
- {cni: pod/one, command: CHECK, sandbox: previous, expect: error}
- {cni: pod/one, command: DEL, sandbox: previous}
- {send: pod/one, to: pod/two, protocol: tcp, reply: true, expect: {via: local, src: pod/one, ttl: 63}}`,
		"the kubelet mends a pod after a stray DEL": `
- {cni: pod/one, command: DEL}
- {check: pod/one, status: {phase: Pending}}
- advance: 1s
- {cni: pod/one, command: CHECK}`,
		"finalizers keep a node and its pods": `
- {update: node/a, finalizers: [test]}
- delete: node/a
- {send: pod/one, to: pod/two}
- {update: node/a, finalizers: []}
- {check: pod/one, exists: false}`,
		"a kept machine is adopted": `
- {tamper: node/a, table: routes, put: {to: 192.0.2.0/24, link: uplink, via: 198.18.0.9}}
- {delete: node/a, keepMachine: true}
- create: node/a
- {check: node/a, table: routes, rows: [{to: 192.0.2.0/24}]}
- delete: node/a
- create: node/a
- {check: node/a, table: routes, rows: 0}`,
		"a cut link drops": `
- cut: node/a
- {send: pod/one, to: internet, expect: {dropped: link_cut}}
- heal: node/a
- {send: pod/one, to: internet, expect: {via: plain}}`,
		"a flow of datagrams can turn elsewhere": `
- {create: pod/three, node: a, ip: 10.0.0.3}
- {send: pod/one, to: pod/two, flow: f, srcPort: 99}
- {send: pod/one, to: pod/three, flow: f, expect: {delivered: pod/three, srcPort: 99}}
- {send: pod/three, flow: f, port: 99, expect: {delivered: pod/one}}`,
		"the far end of a flow outlives its opener": `
- {send: pod/one, to: pod/two, flow: f}
- delete: pod/one
- {send: pod/two, flow: f, expect: {dropped: no_route}}`,
		"a log line has its level": `
- {check: note/touch, exists: false}
- {fail: agent/a, write: api/note}
- create: note/touch
- {check: agent/a, logged: ["info: saw touch", error]}`,
		"a bare read is any read": `
- {crash: agent/a, read: }
- advance: 5m`,
		"each write in turn": `
- {crash: cni/three, nth: each}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {check: pod/three, status: {phase: Pending}}
- start: cni/three
- {send: pod/one, to: pod/three}`,
	} {
		t.Run(name, func(t *testing.T) { enginetest.Passes(t, parse(t, steps)) })
	}
}

func TestWrongExpectationsFail(t *testing.T) {
	for step, symptom := range map[string]string{
		"{send: pod/one, to: pod/two, expect: dropped}":                                         "expect",
		"{send: pod/one, to: pod/two, expect: {delivered: pod/one}}":                            "expect",
		"{send: pod/one, to: pod/two, expect: {via: plain}}":                                    "expect",
		"{send: pod/one, to: pod/two, expect: {src: pod/two}}":                                  "expect",
		"{send: pod/one, to: pod/two, expect: {ttl: 64}}":                                       "expect",
		"{send: pod/one, to: pod/two, expect: {ecn: ce}}":                                       "expect",
		"{send: pod/one, to: pod/two, srcPort: 5, expect: {srcPort: 6}}":                        "expect",
		"{send: pod/one, to: pod/two, family: 6}":                                               "expect",
		"{send: pod/one, to: 192.0.2.1}":                                                        "no_route",
		"{send: pod/one, to: 192.0.2.1, expect: {dropped: link_cut}}":                           "no_route",
		"{send: pod/one, to: 192.0.2.1, expect: {dropped: no_route, at: node/a}}":               "expect",
		"{send: pod/one, to: 192.0.2.1, expect: {dropped: no_route, icmp: {type: 3, code: 9}}}": "expect",
		"{send: pod/one, to: internet, reply: true}":                                            "no_route",
		"{cni: pod/one, command: CHECK, expect: error}":                                         "expect",
		"{check: pod/one, status: {ip: 10.0.0.2}}":                                              "check",
		"{check: pod/one, exists: false}":                                                       "check",
		"{check: node/a, table: links, rows: 3}":                                                "check",
		"{check: node/a, table: links, rows: [{name: two.1}, {name: one.1}]}":                   "check",
		"{check: node/a, table: links, has: {name: one.2}}":                                     "check",
		"{check: node/a, table: links, lacks: {name: one.1}}":                                   "check",
		"{check: cni/one, tableWrites: 2, table: links}":                                        "check",
		"{check: cni/one, apiLists: 1}":                                                         "check",
		"{check: agent/a, logged: anything}":                                                    "check",
		"{crash: agent/a}":                                                                      "error",
		"{fail: operator, nth: each}":                                                           "error",
		"{tamper: node/a, table: links, delete: {name: nobody}}":                                "error",
	} {
		t.Run(step, func(t *testing.T) {
			assert.Equal(t, 6, enginetest.Fails(t, parse(t, "- "+step), symptom).Line)
		})
	}
}

func TestEachReportsTheRoundThatFailed(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, `
- {crash: cni/three, nth: each}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {check: node/a, table: links, rows: 2}`), result.SymptomCheck)
	assert.Contains(t, failure.Title, "nth: 2")
}

func TestEachKeepsAFailureThatComesBeforeItsFault(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, `
- {crash: cni/three, nth: each}
- {create: pod/three, node: a, ip: 10.0.0.3}
- {check: pod/three, status: {phase: Pending}}
- delete: pod/three`), result.SymptomCheck)
	assert.Equal(t, 9, failure.Line)
}

func TestAFlowRefusesWhatContradictsIt(t *testing.T) {
	for step, want := range map[string]string{
		"send: pod/one, protocol: udp": "flow f is tcp over IPv4, from port 99 to port 7777",
		"send: pod/one, family: 6":     "flow f is tcp over IPv4",
		"send: pod/two, port: 80":      "from port 7777 to port 99",
		"send: pod/one, to: internet":  "flow f leads from pod/one to 10.0.0.2, not to internet",
		"send: internet":               "flow f runs between pod/one and pod/two",
	} {
		failure := enginetest.Fails(t, parse(t, `
- {send: pod/one, to: pod/two, flow: f, protocol: tcp, srcPort: 99}
- {`+step+`, flow: f}`), result.SymptomExpect)
		assert.Contains(t, failure.Got, want)
	}
}

func TestEverySocketHasItsOwnSourcePort(t *testing.T) {
	const rounds = 300
	ports := map[uint16]bool{}
	for _, e := range enginetest.Start(t, parse(t, `
- repeat: `+strconv.Itoa(rounds)+`
  steps:
  - {send: pod/one, to: pod/two}
  - {send: pod/one, to: pod/two, flow: f${i}}`)).Result().Events {
		if e.Type == trace.Packet {
			ports[e.Fate.Src.Port()] = true
		}
	}
	assert.Len(t, ports, 2*rounds)
}

func TestAnyDeliveryMakesAPairOneThatWorked(t *testing.T) {
	// The sweep prunes the route to pod/one, and the hold keeps the cluster from being calm.
	for _, send := range []string{"send: pod/two, to: pod/one, protocol: tcp, port: 80", "send: pod/one, to: pod/two, reply: true"} {
		failure := enginetest.Fails(t, parse(t, "- {"+send+"}\n- hold: operator\n- advance: 5m\n- probe: cluster"), "undisturbed", "prunes")
		assert.Equal(t, 9, failure.Line)
	}
}

func TestTheSeedAloneDecidesTheTrace(t *testing.T) {
	sc := parse(t, `
- together:
  - {create: pod/three, node: a, ip: 10.0.0.3}
  - {create: pod/four, node: a, ip: 10.0.0.4}
  - delete: pod/one
  - restart: agent/a`)
	hashes := map[string]bool{}
	for sc.Seed = range 4 {
		hash := trace.Hash(enginetest.Passes(t, sc).Events)
		assert.Equal(t, hash, trace.Hash(enginetest.Passes(t, sc).Events))
		hashes[hash] = true
	}
	assert.Greater(t, len(hashes), 1)
}

func TestSpellingDoesNotChangeTheInterleaving(t *testing.T) {
	writes := func(steps string) (writes []string) {
		for _, e := range enginetest.Passes(t, parse(t, steps+"\nseed: 5")).Events {
			if e.IsWrite() {
				writes = append(writes, e.Actor.String()+" "+e.Text())
			}
		}
		return writes
	}
	assert.Equal(t, writes(`
- together:
  - {create: pod/three, node: a, ip: 10.0.0.3}
  - {create: pod/four, node: a, ip: 10.0.0.4}
  - {create: pod/five, node: a, ip: 10.0.0.5}`), writes(`
- together:
  - {"create": "pod/three", "ip": "10.0.0.3", "node": "a"}
  - {"create": "pod/four", "ip": "10.0.0.4", "node": "a"}
  - {"create": "pod/five", "ip": "10.0.0.5", "node": "a"}`))
}
