package cause_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const scenarios = "../../../scenarios/"

// noCause is right where the faulty write is the same in every story.
const noCause = "none"

// causes has, for each bug and each scenario that reproduces it, a write that the faulty logic
// makes or leaves out, and the line of its step. They are model-labelled, from the code behind each switch.
var causes = map[string]map[string]string{
	"bpfapp-duplicate-after-crash": {"bpfapp/duplicate-after-crash": "11 agent/a put attachments[firewall/filter_tc uplink ingress (copy 1)]"},
	"bpfapp-reload-per-attach":     {"bpfapp/bpfapp-load-once": "14 agent/a put programs[firewall (copy 1)]"},
	"gateway-blind-resync": {
		"gateway/blind-resync": "9 agent/a put router[web 172.30.0.0/22]",
		"gateway/gateway-tags": "26 agent/a put router[one 172.30.0.0/22]",
	},
	"gateway-nat-untagged":    {"gateway/gateway-tags": "23 agent/a never wrote nat[one out 203.0.113.13 gateway/main]"},
	"gateway-router-untagged": {"gateway/gateway-tags": "16 cni/two put router[two 0.0.0.0/0]"},
	"ipam-forgets-orphans": {
		"ipam/ipam-pool-restored": "9 operator updated node/b: blocks={blue=[10.100.0.0/24]",
		"ipam/wrong-pod":          "12 operator updated node/b: blocks={blue=[10.100.0.0/24]",
	},
	"ipam-grants-before-restore": {
		"field/cilium-21526":           "11 operator updated node/a: blocks={default=[10.0.0.0/24",
		"ipam/restore-before-granting": "11 operator updated node/b: blocks={default=[10.0.0.0/24",
	},
	"ipam-orphan-stolen": {"ipam/ipam-no-stealing": "10 operator updated node/b: blocks={default=[10.0.1.0/24 fd00::100/120] green=[10.100.0.0/24]}"},
	"ipam-orphans-lost-on-restart": {
		"ipam/ipam-operator-restart": "12 operator updated node/b: blocks={blue=[10.100.0.0/24]",
		"ipam/shrunk-pool-restart":   "13 operator updated node/b: blocks={blue=[10.100.0.0/24]",
	},
	"ipam-shrink-skips-cidr": {"ipam/shrink-two-cidrs": "9 operator updated node/b: blocks={blue=[10.100.0.32/28]"},
	"ipsec-key-announced-early": {
		"ipsec/rotation":        "9 agent/b updated node/b: ipsec={epoch=1 ip=198.18.0.2 keyUID=u2 generations=[1 2]",
		"ipsec/rotation-paused": "10 agent/a updated node/a: ipsec={epoch=1 ip=198.18.0.1 keyUID=u2 generations=[1 2]",
	},
	"nodeid-from-pod-events": {
		"ipsec/readdressed-node": "8 agent/b put endpoints[10.0.0.1]: node=198.18.0.202 nodeID=2",
		"ipsec/recycled-node":    "9 agent/a put endpoints[10.0.2.1]: node=198.18.0.2 nodeID=1",
	},
	"nodeid-leak-on-address-change": {
		"ipsec/old-address":       "7 agent/a never deleted node_ids[198.18.0.2]",
		"ipsec/shared-id":         "7 agent/a put node_ids[198.18.0.3]: id=1",
		"ipsec/wrong-destination": "9 agent/a put xfrm_policies[id 1 spi 1]: action=encrypt src=198.18.0.1 dst=198.18.0.3",
	},
	"nodeid-missed-delete": {
		"field/cilium-44520":  "16 agent/a never deleted node_ids[198.18.0.3]",
		"ipsec/missed-delete": "9 agent/a never deleted node_ids[198.18.0.3]",
	},
	"usid-collision-fatal": {"srv6/srv6-racing-adds": "10 cni/red1 never wrote vrfinstance/a.red: argument=2"},
	"usid-collision-unchecked": {
		"srv6/collision-found-instance": "14 cni/red2 never wrote vrfinstance/a.red: argument=2",
		"srv6/srv6-racing-adds":         "10 cni/red1 never wrote vrfinstance/a.red: argument=2",
	},
	"usid-legacy-argument":         {"srv6/legacy-argument": "10 cni/red1 never wrote vrfinstance/a.red: argument=1"},
	"usid-locator-never-collected": {"srv6/node-renumbered": "8 agent/a never deleted locator_table[2001:db8:ff01::/48 1]"},
	"usid-node-id-wraps":           {"srv6/node-id-out-of-range": "7 agent/c put locator_table[2001:db8:ff01::/48 1]"},
	"usid-rollback-unguarded": {
		"srv6/rollback-spares-foreign-row": "11 cni/web deleted vrf_table[2001:db8:ff01::/48 1]",
		"srv6/rollback-spares-sibling":     "9 cni/second deleted vrf_table[2001:db8:ff01::/48 1]",
	},
	"usid-stale-seg6-route":     {"srv6/stale-seg6-route": "11 agent/a never deleted seg6_routes[2001:db8:ff01:1:e001::]"},
	"usid-tenant-tag-unchecked": {"srv6/srv6-argument-reuse": noCause},
}

// eachBug calls f with each scenario and each bug that it reproduces.
func eachBug(tb testing.TB, f func(sc *scenario.Scenario, name, bug string)) {
	all, err := enginetest.Registry(tb, enginetest.Systems()).Load(scenarios)
	require.NoError(tb, err)
	for _, sc := range all {
		for _, bug := range slices.Sorted(maps.Keys(sc.Reproduces)) {
			f(sc, strings.TrimSuffix(strings.TrimPrefix(sc.File, scenarios), ".yaml"), bug)
		}
	}
}

// accused is the first line of the report's cause, with the line of its step in front.
func accused(run *report.Run) string {
	if run.Cause() == nil {
		return noCause
	}
	text, _, _ := strings.Cut(run.CauseFacts()[0].Text, "\n")
	text, line, _ := strings.Cut(text, "  (step at line ")
	return strings.TrimSuffix(line, ")") + " " + text
}

func testBugs(t *testing.T, inGuest bool) {
	eachBug(t, func(sc *scenario.Scenario, name, bug string) {
		if slices.Contains(sc.Requires, "seg6") != inGuest {
			return
		}
		t.Run(bug+" in "+name, func(t *testing.T) {
			t.Parallel()
			run, want := enginetest.Explain(t, sc, bug), cmp.Or(causes[bug][name], "an entry in the table")
			require.Equal(t, sc.Reproduces[bug], run.Failure.Symptom)
			got := accused(run)
			assert.Equal(t, want, got[:min(len(got), len(want))], run.Text())
			assertChainsReachSteps(t, run.Events)
		})
	})
}

func TestCauseOfEachBug(t *testing.T)      { testBugs(t, false) }
func TestGuestCauseOfEachBug(t *testing.T) { testBugs(t, true) }

func TestTheTableHasEveryBug(t *testing.T) {
	assert.ElementsMatch(t, enginetest.Registry(t, enginetest.Systems()).All.BugNames(), slices.Collect(maps.Keys(causes)))
}

func assertChainsReachSteps(t *testing.T, events []trace.Event) {
	t.Helper()
	for _, e := range events {
		if (e.Cause == 0) != (e.Type == trace.Step) || e.Cause >= e.ID {
			t.Fatalf("event %d, %s %s, has the cause %d", e.ID, e.Actor, e.Text(), e.Cause)
		}
	}
}

// BenchmarkFind gives the time that the search adds to each failing scenario.
func BenchmarkFind(b *testing.B) {
	eachBug(b, func(sc *scenario.Scenario, name, bug string) {
		b.Run(fmt.Sprint(bug, " in ", name), func(b *testing.B) {
			failed, replays := enginetest.Execute(b, sc, bug), 0
			for b.Loop() {
				replays = cause.Find(b.Context(), sc, runner.Options{Bugs: seam.Bugs{bug: true}}, failed.Result, 0).Replays
			}
			b.ReportMetric(float64(replays), "replays")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/failed.Took.Seconds(), "x-the-run")
		})
	})
}
