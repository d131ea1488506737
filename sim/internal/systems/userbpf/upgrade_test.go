package userbpf_test

import (
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// The objects v1.o to v3.o are built from bpf/own/versions/versions.c.
const (
	v1       = "object: testdata/v1.o, attach: "
	toV1     = "bpf: node/a, upgrade: {object: testdata/v1.o}"
	toV2     = "bpf: node/a, upgrade: {object: testdata/v2.o}"
	toV3     = "bpf: node/a, upgrade: {object: testdata/v3.o}"
	reload   = "bpf: node/a, upgrade: {object: testdata/fixture.o}"
	openRule = "bpf: node/a, map: rules, put: {key: 0, value: {open: 1}}"
	createDB = "create: pod/db, node: a"
)

func upgradeTo(fields string) string { return "bpf: node/a, upgrade: {" + fields + "}" }

func TestOnlyPinnedMapsAreTakenOver(t *testing.T) {
	const put, has = ", put: {key: 1, value: 2}", ", has: {key: 1, value: 2}"
	enginetest.Start(t, parse(t, v1+"[]", openRule, "bpf: node/a, set: {slot: 1}",
		"bpf: node/a, map: scratch"+put, "bpf: node/a, map: removed"+put, "bpf: node/a, map: unpinned"+put,
		toV2,
		// The same bytes are read by the new layout.
		"bpf: node/a, map: rules, has: {key: 0, value: {owner: 1, open: 0}}",
		"bpf: node/a, map: scratch, rows: 0, variables: {slot: 0}",
		"bpf: node/a, map: unpinned, rows: 0",
		"bpf: node/a, map: added, rows: 0", "bpf: node/a, map: added"+put,
		// A pin outlasts the object that made it.
		toV1, "bpf: node/a, map: removed"+has, "bpf: node/a, map: unpinned"+has,
		toV2, "bpf: node/a, map: added"+has))
}

func TestAPinnedPerCPUValueStillCountsOnce(t *testing.T) {
	enginetest.Start(t, parse(t, fixture+"[]", "bpf: node/a, map: peers, put: {key: pod/web, value: 7}",
		reload, "bpf: node/a, map: peers, has: {key: pod/web, value: 7}"))
}

func TestAPinnedProgramArrayKeepsTheSlotsThatNothingFills(t *testing.T) {
	const dropped = toWeb + ", expect: {dropped: bpf/dispatch}"
	steps := []string{"bpf: node/a, map: calls, put: {key: 1, value: judge}", toWeb, toV2, dropped, "bpf: node/a, set: {slot: 1}", toWeb}
	enginetest.Start(t, parse(t, v1+"[{program: dispatch}]", append(steps, "bpf: node/a, map: calls, put: {key: 1, value: judge}", dropped)...))

	f := enginetest.Fails(t, parse(t, v1+"[{program: dispatch}]", append(steps, "bpf: node/a, map: calls, has: {key: 1, value: judge}")...), "check")
	assert.ErrorContains(t, f, "got [{key: 1, value: old/judge}]")
}

func TestAnOldProgramLosesItsUnpinnedProgramArray(t *testing.T) {
	enginetest.Start(t, parse(t, v1+"[{program: dispatch}], variables: {slot: 1}", "bpf: node/a, map: calls, put: {key: 1, value: relay}",
		toWeb, toV1, toWeb+", expect: {dropped: bpf/dispatch}"))
}

func TestAnIncompatibleMapFailsTheScenario(t *testing.T) {
	run := enginetest.Execute(t, parse(t, v1+"[]", toV3))
	require.Equal(t, result.Fail, run.Outcome, run.Text())
	assert.Equal(t, "a refusal: the pinned map calls is incompatible: max_entries changes from 2 to 3; "+
		"the pinned map rules is incompatible: type changes from Hash to LRUHash, key_size changes from 4 to 8, "+
		"value_size changes from 8 to 16, max_entries changes from 4 to 8, map_flags changes from 1 to 0", run.Failure.Got)
}

func TestAnUpgradeThatTheVerifierRefusesFailsTheScenario(t *testing.T) {
	f := enginetest.Fails(t, parse(t, fixture+"[{program: enter}]", upgradeTo("object: testdata/fixture.o, variables: {unsafe: 1}")), "check")
	assert.ErrorContains(t, f, "program enter")
	assert.ErrorContains(t, f, "skb->data", "the line of C")
}

func TestARefusedUpgradeChangesNothing(t *testing.T) {
	enginetest.Passes(t, parse(t, v1+"[{program: dispatch}]", openRule, "bpf: node/a, map: scratch, put: {key: 1, value: 2}",
		toV3+", refused: max_entries", toWeb,
		upgradeTo(fixture+"[{program: enter}], variables: {unsafe: 1}")+", refused: invalid access to packet", toWeb,
		"bpf: node/a, map: rules, has: {value: {open: 1}}", "bpf: node/a, map: scratch, rows: 1",
		"reboot: node/a", toWeb))
}

func TestAnExpectedRefusalMustHappen(t *testing.T) {
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, v1+"[]", toV2+", refused: rules"), "check"), `with "rules", got an upgrade`)
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, v1+"[]", toV3+", refused: scratch"), "check"), `with "scratch", got a refusal: the pinned map calls`)
}

func TestARebootLoadsTheNewObjectAndANewNodeTheClusters(t *testing.T) {
	enginetest.Start(t, parse(t, v1+"[{program: judge}]", openRule, toV2,
		"reboot: node/a", toWeb+", expect: {dropped: bpf/judge}", "bpf: node/a, map: rules, rows: 0",
		"delete: node/a", "create: node/a", "create: pod/web, node: a", toWeb))
}

func TestEachRoundStartsFromTheClustersObject(t *testing.T) {
	const file = `
cluster: {nodes: [a], bpf: {` + v1 + `[]}}
steps:
  - {bpf: node/a, map: removed, rows: 0}
  - {bpf: node/a, map: removed, put: {key: 1, value: 1}}
  - {` + toV2 + `}
  - {crash: cni/web, nth: each}
  - {create: pod/web, node: a}`
	enginetest.Passes(t, enginetest.Parse(t, systems.All(), file))
}

func TestAStepIsHeldToTheObjectOfItsNode(t *testing.T) {
	f := enginetest.Fails(t, parse(t, v1+"[]", "create: node/b", toV2, "bpf: node/b, map: removed, rows: 0", "bpf: node/b, map: added, rows: 0"), "error")
	assert.ErrorContains(t, f, `node/b runs testdata/v1.o: test.yaml:7:22: unknown map "added"`)
}

func TestUndisturbedCatchesLostState(t *testing.T) {
	const probe = "probe: cluster"
	for name, c := range map[string]struct {
		to    string
		steps []string
	}{
		"after a probe":       {"pods", []string{openRule, createDB, probe, toV2}},
		"after a send":        {"pods", []string{openRule, createDB, "send: pod/web, to: pod/db", toV2}},
		"in a reply":          {"uplink", []string{openRule, probe, toV2}},
		"after a check":       {"uplink", []string{openRule, probe, toV2, "bpf: node/a, map: rules, rows: 1"}},
		"after another write": {"uplink", []string{openRule, "create: node/b", probe, toV2, "bpf: node/b, set: {slot: 1}"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := enginetest.Fails(t, parse(t, v1+"[{program: guard, to: "+c.to+"}]", c.steps...), "undisturbed")
			assert.ErrorContains(t, f, "dropped at node/a: bpf/guard")
		})
	}
}

func TestDropsThatNoUpgradeCausedStayExcused(t *testing.T) {
	const guard, probe, closeRule = v1 + "[{program: guard}]", "probe: cluster", "bpf: node/a, map: rules, clear: true"
	for name, file := range map[string]string{
		"never delivered": text(v1+"[]", upgradeTo(v1+"[{program: guard}]")),
		"written before":  text(guard, openRule, probe, closeRule, toV1),
		"written after":   text(guard, openRule, probe, toV1, closeRule),
		"rebooted":        text(guard, openRule, probe, toV1, "reboot: node/a"),
		"allowed":         "allow: [undisturbed]\n" + text(guard, openRule, probe, toV2),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, enginetest.Passes(t, enginetest.Parse(t, systems.All(), file)).Text(), "own-program")
		})
	}
}

func TestUpgradesLeaveNoDescriptor(t *testing.T) {
	sc := parse(t, fixture+"[{program: decide}]", reload, upgradeTo(v1+"[]"), upgradeTo("object: testdata/v3.o, attach: []")+", refused: rules", reload)
	count := func() int {
		enginetest.Passes(t, sc)
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(open)
	}
	// A finalizer would hide a leak.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	first := count()
	assert.LessOrEqual(t, count(), first)
}

func TestTheNewObjectIsANamedFile(t *testing.T) {
	sc := parse(t, v1+"[]", "repeat: 2, steps: [{"+upgradeTo(`object: "testdata/v${i}.o"`)+"}]")
	assert.Contains(t, sc.NamedFiles(), "testdata/v2.o")
}

func TestBadUpgrades(t *testing.T) {
	const judge = v1 + "[{program: judge}]"
	registry := enginetest.Registry(t, systems.All())
	for file, message := range map[string]string{
		text(judge, upgradeTo("object: nowhere.o")):                          "4:35: open nowhere.o: no such file",
		text(judge, upgradeTo("object: upgrade_test.go")):                    "4:35: not a BPF object",
		text(judge, upgradeTo("")):                                           `"object" is required`,
		text(judge, upgradeTo(v1+"[{program: jugde}]")):                      `4:69: unknown program "jugde"`,
		text(judge, reload):                                                  "4:35: testdata/fixture.o does not fit the cluster's `attach`",
		text(v1+"[], variables: {slot: 1}", reload):                          "4:35: testdata/fixture.o does not fit the cluster's `variables`",
		text(judge, upgradeTo(v1+"[], variables: {slot: pod/db}")):           "unknown object pod/db",
		text(judge, toV2+", map: rules, rows: 0"):                            "upgrade takes no other option",
		text(judge, toV2+", refused: ''"):                                    "would check nothing",
		text(judge, "bpf: node/a, refused: rules"):                           "refused needs an upgrade",
		text(judge, "bpf: node/a, map: added, rows: 0", toV2):                `4:22: unknown map "added"`,
		text(judge, toV2+", refused: x", "bpf: node/a, map: added, rows: 0"): `5:22: unknown map "added"`,
		text(judge, toV2, "bpf: node/a, map: addde, rows: 0"):                `5:22: unknown map "addde" (did you mean "added"?)`,
	} {
		_, err := registry.Read("test.yaml", []byte(file))
		assert.ErrorContains(t, err, message, file)
	}
}
