package kube_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func balanced(flaw string) string {
	return "nodes: [a], datapath: false, agents: [" + described("balancer", "flaw: '"+flaw+"'", "needs: [iptables-nft], ready: {log: synced}") + "]"
}

// withService returns the steps, after some that give service/dns the one backend pod/one.
func withService(steps ...string) []string {
	return slices.Concat([]string{
		"create: pod/client, node: a",
		"create: pod/one, node: a, labels: {app: dns}",
		"create: service/dns, selector: {app: dns}, ports: [{port: 53, protocol: udp, targetPort: 5353}]",
	}, steps)
}

const (
	openFlow   = "send: pod/client, to: service/dns, flow: f, expect: {delivered: pod/one}"
	addBackend = "create: pod/two, node: a, labels: {app: dns}"
	unready    = "update: pod/one, ready: false"
)

func TestServiceBackend(t *testing.T) {
	broken := func(flaw, message string, steps ...string) story {
		return story{cluster: balanced(flaw), steps: withService(steps...), symptom: scenario.ServiceBackend, message: message}
	}
	playAll(t, map[string]story{
		"a sound balancer": {cluster: balanced(""), steps: withService(
			openFlow, addBackend, unready,
			"create: service/web, selector: {app: dns}, ports: [{port: 80, targetPort: 8080}]",
			"create: service/empty, selector: {app: none}, ports: [{port: 80}]",
			"create: service/gone, selector: {app: dns}, ports: [{port: 80}]",
			"send: pod/client, to: service/gone, reply: true",
			"delete: service/gone",
		)},
		"a label that an agent takes away": {
			cluster: strings.Replace(balanced(""), "agents: [", "agents: ["+described("drainer", "", "runs: once")+", ", 1),
			steps:   withService("send: pod/client, to: service/dns, expect: dropped"),
		},
		"a stale backend beside a good one": broken(forgetsNothing,
			`^a new flow from pod/\w+ to service/dns at 10.96.1.1:53/udp: want delivered to pod/two on port 5353, and answered, got delivered to pod/one`, addBackend, unready),
		"no backend":     broken(forgetsNothing, "want delivered to nobody, since it has no ready backend, got delivered to pod/one", unready),
		"a gone Service": broken(forgetsNothing, "since no Service has that address and port now, got delivered to pod/one", "delete: service/dns"),
		"a gone port": broken(forgetsNothing, "at 10.96.1.1:53/udp: want delivered to nobody",
			"update: service/dns, ports: [{port: 54, protocol: udp}]"),
		"the wrong port":                         broken(ignoresTargetPort, "want delivered to pod/one on port 5353, .*, on port 53$"),
		"a lost reply":                           broken(dropsReplies, "but the reply was dropped at node/a"),
		"a reply from the backend's own address": broken(leavesReplies, `but the reply came from 10\.0\.1\.\d+:5353`),
		"an open flow":                           broken(keepsFlows, "^the open flow f from pod/client .* got delivered to pod/one", openFlow, addBackend, unready),
		"allowed":                                {cluster: balanced(ignoresTargetPort), header: "allow: [service-backend]", steps: withService()},
		"a step's packet to the wrong port": {
			cluster: balanced(ignoresTargetPort), steps: withService("send: pod/client, to: service/dns"),
			symptom: result.SymptomExpect, message: "on port 53$",
		},
		"a step's packet to a stale backend": {
			cluster: balanced(forgetsNothing), steps: withService(unready, "send: pod/client, to: service/dns"),
			symptom: result.SymptomExpect, message: "want delivered to a ready backend of service/dns, got delivered to pod/one",
		},
	})
}
