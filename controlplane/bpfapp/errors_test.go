package bpfapp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
)

const fixture = "../../scenarios/bpfapp/testdata/fixture.o"

func TestErrorsNameTheirCause(t *testing.T) {
	object, err := os.ReadFile(fixture)
	require.NoError(t, err)
	cut := filepath.Join(t.TempDir(), "cut.o")
	require.NoError(t, os.WriteFile(cut, object[:len(object)/2], 0o600))
	expand := strings.NewReplacer(
		"FILTER", "bytecode: builtin:portfilter", "COUNTER", "bytecode: builtin:callcounter", "FIXTURE", "bytecode: "+fixture,
		"PROGRAM", "programs: [{name: filter_tc, type: tc}]", "CUT", cut,
		"TC_LINK", "bytecode: builtin:portfilter, programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], ").Replace

	l := start(t)
	for _, c := range []struct {
		spec, cause string
		loads       int
	}{
		{"bytecode: errors_test.go, PROGRAM", "load errors_test.go: not an ELF file", 0},
		{"bytecode: CUT, PROGRAM", "EOF", 0},
		{"bytecode: testdata, PROGRAM", "not a regular file", 0},
		{"bytecode: builtin:nothing, PROGRAM", "no such built-in: want callcounter, portfilter", 0},
		{"PROGRAM", "it names no bytecode", 0},
		{"FILTER, programs: []", "it names no program", 0},
		{"FILTER, programs: [{name: filter_tc, type: tc}, {name: filter_tc, type: tcx}]", "program filter_tc is listed twice", 0},
		{"FILTER, programs: [{name: filter_tc, type: tc}, {name: nope, type: tc}]", "no program nope: it has filter_tc, filter_tcx, filter_xdp", 0},
		{"FILTER, programs: [{name: filter_xdp, type: tcx}]", "program filter_xdp is not of type tcx: its section is xdp", 0},
		{"COUNTER, programs: [{name: count_fentry, type: fexit}]", "program count_fentry is not of type fexit", 0},
		{"FILTER, globals: {port: 1}, PROGRAM", "no global port: it has blocked_port", 0},
		{"FILTER, globals: {blocked_port: 70000}, PROGRAM", "global blocked_port: 70000 does not fit its size, an unsigned integer of 2 bytes", 0},
		{"FIXTURE, globals: {cookie: c0ffee}, programs: [{name: give_verdict, type: tc}]", "global cookie: its size is 4 bytes, not 3", 0},
		{"FIXTURE, programs: [{name: give_verdict, type: tc}, {name: unchecked, type: tc}]", "the verifier rejects program unchecked", 0},
		{"FIXTURE, programs: [{name: unchecked, type: tc}]", "invalid mem access 'map_value_or_null'", 0},

		{"TC_LINK priority: 1}]}]", "program filter_tc, link 1: type tc needs direction", 1},
		{"TC_LINK direction: egress, priority: 1001}]}]", "priority 1001 is outside 0 to 1000", 1},
		{"TC_LINK direction: egress, proceedOn: [tx]}]}]", `tc has no verdict "tx"`, 1},
		{"TC_LINK direction: egress, function: f}]}]", "type tc takes no function", 1},
		{"COUNTER, programs: [{name: count_tracepoint, type: tracepoint, links: [{tracepoint: skb/nothing}]}]", "no such tracepoint", 1},
		{"COUNTER, programs: [{name: count_tracepoint, type: tracepoint, links: [{tracepoint: kfree_skb}]}]", "want GROUP/NAME", 1},
		{"COUNTER, programs: [{name: count_uprobe, type: uprobe, links: [{target: nothing, function: f}]}]", "no such file", 1},
	} {
		l.Do("create: bpfapp/bad, " + expand(c.spec))
		got := status(l, "bad")
		require.Equal(t, bpfapp.Error, got.Condition, c.spec)
		require.Contains(t, got.Reason, c.cause)
		require.Equal(t, c.loads, got.Loads, c.spec)
		l.Do("delete: bpfapp/bad", "check: bpfapp/bad, exists: false", "check: node/a, table: programs, rows: 0")
	}
	l.Finish()
}

func TestASweepTriesRefusedBytecodeAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "late.o")
	l := start(t)
	l.Do("create: bpfapp/late, programs: [{name: give_verdict, type: tc}], bytecode: "+path, "check: bpfapp/late, status: {condition: Error}")
	object, err := os.ReadFile(fixture)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, object, 0o600))
	l.Do("advance: 5m", "check: bpfapp/late, status: {condition: Success, loads: 1}")
}
