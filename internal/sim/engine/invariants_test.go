package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/sim/enginetest"
)

func TestEachInvariantFires(t *testing.T) {
	for name, c := range map[string]struct{ steps, bug, want string }{
		"unique-address": {steps: "- {create: pod/three, node: a, ip: 10.0.0.2}", want: "both have 10.0.0.2"},
		"tenant-isolation": {
			steps: "- {create: pod/three, node: a, ip: 10.0.0.3, network: red}\n- {send: pod/one, to: pod/three}",
			want:  "from pod/one, in the cluster network, reached pod/three, in red",
		},
		"undisturbed":         {steps: "- probe: cluster\n- advance: 5m\n- hold: agent/a\n- probe: cluster", bug: "prunes", want: "worked at line 6"},
		"reachable":           {steps: "- advance: 5m\n- probe: cluster", bug: "prunes", want: "pod/two -> pod/one"},
		"reachable, not run":  {steps: "- {create: pod/three, node: a}", want: "pod/three is Pending (NoAddress), with no excuse"},
		"reachable, tampered": {steps: "- probe: cluster\n- {tamper: node/a, table: routes, clear: true}\n- probe: cluster", want: "pod/one -> pod/two"},
		"no-leaks":            {steps: "- delete: pod/two", bug: "stuck", want: "links[two.1] outlives its pod"},
		"quiet":               {bug: "rewrites", want: "agent/a put routes[0 10.0.0.1/32]"},
		"livelock":            {steps: "- create: note/spin", want: "agent/a is still at work"},
		"panic":               {steps: "- create: note/panic", want: "agent/a panicked: a note"},
	} {
		t.Run(name, func(t *testing.T) {
			symptom, _, _ := strings.Cut(name, ",")
			failure := enginetest.Fails(t, parse(t, c.steps), symptom, c.bug)
			assert.Contains(t, failure.Error(), c.want)
		})
	}
}

func TestAllowWaivesAnInvariant(t *testing.T) {
	enginetest.Passes(t, parse(t, "allow: [quiet]"), "rewrites")
}
