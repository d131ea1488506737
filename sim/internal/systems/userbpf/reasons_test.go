package userbpf_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

const (
	reasonsFile = "object: ../../../../scenarios/own/testdata/reasons.o"
	filter      = reasonsFile + ", attach: [{program: filter}]"
	inSlots     = filter + ", reasons: {counter: slots, enum: reason, ignore: [SEEN]}"
)

func toPort(port int, expect string) string {
	return fmt.Sprintf("inject: node/a, packet: [ipv4: {dst: pod/web}, udp: {port: %d}], expect: %s", port, expect)
}

func TestEveryPlaceGivesTheReason(t *testing.T) {
	for _, reasons := range []string{
		"counter: slots, enum: reason, ignore: [SEEN]",
		"counter: slots, names: [SEEN, BLOCKED, EXPIRED, REASONS], ignore: SEEN",
		"counter: totals, names: {EXPIRED: 2, BLOCKED: 1, SEEN: 0, REASONS: 3}, ignore: [SEEN]",
		"counter: metrics, field: reason, where: {kind: DROP}, enum: reason",
		"events: ring, type: event, field: detail.reason, where: {kind: DROP}, enum: reason",
		"events: perf, type: struct event, field: detail.reason, where: {kind: DROP}, enum: enum reason",
		"events: ring, offset: 6, size: 1, enum: reason, ignore: [SEEN]",
		"variable: last",
	} {
		for _, program := range []string{"filter", "early"} {
			t.Run(program+" "+reasons, func(t *testing.T) {
				live := enginetest.Start(t, parse(t, fmt.Sprintf("%s, attach: [{program: %s}], reasons: {%s}", reasonsFile, program, reasons)))
				both := "/BLOCKED+EXPIRED"
				if reasons == "variable: last" {
					both = "/EXPIRED"
				}
				// A reason comes twice in a row, and a drop that records none follows one that did.
				for _, c := range []struct {
					port   int
					reason string
				}{{1, "/BLOCKED"}, {1, "/BLOCKED"}, {2, "/EXPIRED"}, {4, ""}, {5, both}} {
					live.Do(toPort(9, "delivered"), toPort(c.port, "{dropped: bpf/"+program+c.reason+"}"))
					assert.Equal(t, "bpf/"+program+c.reason, live.Probe().Fate.Reason)
				}
			})
		}
	}
}

func TestAProgramStandsForAllItsReasons(t *testing.T) {
	enginetest.Start(t, parse(t, inSlots, toPort(1, "{dropped: bpf/filter}")))
	f := enginetest.Fails(t, parse(t, inSlots, toPort(1, "{dropped: bpf/filter/EXPIRED}")), "bpf/filter/BLOCKED")
	assert.Empty(t, f.Fate.Changes)
}

func TestAProgramDoesNotGetTheReasonThatAnotherRecorded(t *testing.T) {
	for _, counter := range []string{"slots", "totals"} {
		live := enginetest.Start(t, parse(t, reasonsFile+
			", attach: [{program: filter}, {program: silent, hook: egress}], reasons: {enum: reason, counter: "+counter+"}",
			"inject: node/a, packet: [ipv4: {dst: 192.0.2.9}, udp], expect: {dropped: bpf/silent}"))
		assert.Equal(t, "bpf/silent", live.Probe().Fate.Reason)
	}
}

func TestANumberWithoutANameIsItsOwnName(t *testing.T) {
	enginetest.Start(t, parse(t, filter+", reasons: {variable: last, names: [none, blocked]}", toPort(3, "{dropped: bpf/filter/3}")))
}

func TestAVariableIsAsTheProgramLeftItBetweenPackets(t *testing.T) {
	enginetest.Start(t, parse(t, filter+", reasons: {variable: last}",
		toPort(2, "dropped"), toPort(9, "delivered"), "send: internet, to: pod/web, protocol: tcp", "bpf: node/a, variables: {last: EXPIRED}"))
}

func TestNamesWorkAsKeys(t *testing.T) {
	enginetest.Start(t, parse(t, filter+", reasons: {counter: slots, names: [seen, blocked]}",
		toPort(1, "dropped"), "bpf: node/a, map: slots, has: [{key: blocked, value: 1}, {key: EXPIRED, value: 0}]"))
}

func TestAnEnumThatOnlyDWARFHas(t *testing.T) {
	enginetest.Start(t, parse(t, "object: testdata/unstripped.o, attach: [{program: refuse}], reasons: {counter: drops, enum: drop_reason}",
		toPort(1, "{dropped: bpf/refuse/DROP_ALWAYS}"), "bpf: node/a, map: drops, has: {key: DROP_NEVER, value: 0}"))
}

func TestWithNoReasonsAReportShowsWhatChanged(t *testing.T) {
	run := enginetest.Execute(t, parse(t, filter, toPort(9, "delivered"), toPort(2, "delivered")))
	assert.Contains(t, run.Text(), `
  maps  metrics[{kind: 0, reason: 0}]: 1 > 2
        metrics[{kind: 1, reason: 2}]: none > 1
        slots[0]: 1 > 2
        slots[2]: 0 > 1
        last: SEEN > EXPIRED
        totals: [1, 0, 0, 0] > [2, 0, 1, 0]
`)
}

func TestReachableExcusesOnlyTheDropsThatAreMeant(t *testing.T) {
	// This program drops the internet's replies.
	const object = "object: testdata/unstripped.o, attach: [{program: refuse}], reasons: {counter: drops, enum: drop_reason}"
	for _, meant := range []string{"", ", meant: [bpf/refuse]", ", meant: [bpf/refuse/DROP_NEVER, bpf/refuse/DROP_ALWAYS]"} {
		assert.Contains(t, enginetest.Passes(t, parse(t, object+meant)).Tally.Excuses, "own-program")
	}
	for _, meant := range []string{", meant: []", ", meant: [bpf/refuse/DROP_NEVER]"} {
		assert.ErrorContains(t, enginetest.Fails(t, parse(t, object+meant), "reachable"), "bpf/refuse/DROP_ALWAYS")
	}
}

func TestAnUpgradeKeepsOrReplacesTheReasons(t *testing.T) {
	enginetest.Start(t, parse(t, filter+", reasons: {events: perf, offset: 6, size: 1, enum: reason, ignore: SEEN}",
		"bpf: node/a, upgrade: {"+reasonsFile+"}", toPort(1, "{dropped: bpf/filter/BLOCKED}"),
		"bpf: node/a, upgrade: {"+reasonsFile+", reasons: {variable: last, names: [none, refused]}}", toPort(1, "{dropped: bpf/filter/refused}")))
}

func TestBadReasons(t *testing.T) {
	with := func(reasons string, steps ...string) string { return text(filter+", reasons: {"+reasons+"}", steps...) }
	registry := enginetest.Registry(t, systems.All())
	for _, c := range [][2]string{
		{with(""), "needs one of counter, variable and events"},
		{with("counter: slots, variable: last"), "needs one of counter, variable and events"},
		{with("counter: slot"), `1:148: unknown map "slot" (did you mean "slots"?)`},
		{with("counter: slots"), "are plain numbers, so they need enum or names"},
		{with("counter: slots, enum: reasons"), `no enum "reasons" (did you mean "reason"?)`},
		{with("counter: slots, enum: reason, names: [a]"), "enum or names, not both"},
		{with("counter: slots, names: [a, a]"), `"a" names two reasons`},
		{with("counter: slots, names: [a/b]"), "cannot name a reason"},
		{with("counter: slots, names: []"), "want a list of names"},
		{with("counter: slots, enum: reason, ignore: [SEN]"), `unknown reason "SEN"`},
		{with("counter: slots, enum: reason, offset: 1"), "go with events"},
		{with("counter: metrics, enum: reason"), "the key of metrics is a struct, so field must name one of kind, reason"},
		{with("counter: metrics, field: why"), `unknown field "why"`},
		{with("counter: ring"), "ring is a RingBuf, which holds no counters"},
		{with("counter: last"), "write variable: last"},
		{with("variable: totals"), "totals is not a number"},
		{with("events: slots"), "not a ring buffer or a perf event array"},
		{with("events: ring"), "needs either the event's type, or the reason's offset"},
		{with("events: ring, type: evnt"), `no type "evnt" (did you mean "event"?)`},
		{with("events: ring, offset: 0, size: 3"), "size is 1, 2, 4 or 8"},
		{with("events: ring, offset: 0, field: kind"), "need the event's type"},
		{text(inSlots, toPort(1, "{dropped: bpf/filter/BLOKED}")), `4:86: unknown reason "BLOKED" (did you mean "BLOCKED"?)`},
		{text(inSlots, toPort(1, "{dropped: bpf/filter/SEEN}")), "SEEN is ignored"},
		{text(inSlots, toPort(1, "{dropped: bpf/filter/1}")), "goes by the name BLOCKED"},
		{text(inSlots, toPort(1, "{dropped: bpf/early/BLOCKED}")), `unknown attached program "early"`},
		{text(filter, toPort(1, "{dropped: bpf/filter/BLOCKED}")), "needs the object's `reasons`"},
		{text(inSlots + ", meant: [BLOCKED]"), "want bpf/PROGRAM or bpf/PROGRAM/REASON"},
		{text(inSlots + ", meant: "), "meant is blank"},
		{text(inSlots, "bpf: node/a, upgrade: {object: testdata/fixture.o, attach: []}"), "does not fit the cluster's `reasons`"},
	} {
		_, err := registry.Read("test.yaml", []byte(c[0]))
		assert.ErrorContains(t, err, c[1], c[0])
	}
}
