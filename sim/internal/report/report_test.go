package report_test

import (
	"bytes"
	"encoding/xml"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func failure(t *testing.T, text string, bugs ...string) string {
	t.Helper()
	return enginetest.Execute(t, enginetest.Parse(t, systems.All(), text), bugs...).Text()
}

func TestTextOfRecycledNode(t *testing.T) {
	assert.Equal(t, `FAIL test.yaml:10  send pod/web -> pod/db
  want  delivered to pod/db via esp
  got   dropped at node/a: XfrmOutPolBlock
  path  pod/web > node/a from_pod (mark 0x00010e00: node ID 1, key 0) > xfrm out
  last  agent/a deleted encrypt_keys[1]  (step at line 9)
  stale agent/a put endpoints[10.0.2.1]: node=198.18.0.2 nodeID=1  (step at line 8)
        written while events of node/b, node/c were held from agent/a
  again sudo netchurn run test.yaml --seed 0 --bug nodeid-from-pod-events
`, failure(t, enginetest.RecycledNode, "nodeid-from-pod-events"))
}

func TestTextOfUntaggedNAT(t *testing.T) {
	assert.Contains(t, failure(t, enginetest.RestartedInstance, "gateway-nat-untagged"),
		"  last  cni/one put nat[one out 203.0.113.13]: action=ephemeral  (step at line 10)\n")
}

func TestTextOfMissingRow(t *testing.T) {
	assert.Contains(t, failure(t, `
cluster: {nodes: [a], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {hold: agent/a, kinds: [node]}
  - create: node/b
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db}`), `
  last  nothing has written node_ids[198.18.0.2] on node/a
  stale events of node/b are held from agent/a
`)
}

func TestTextNamesTheErrorBehindAWrite(t *testing.T) {
	assert.Contains(t, failure(t, `
cluster: {nodes: [a]}
steps:
  - {fail: cni/web, write: table/links, error: full}
  - {create: pod/web, node: a}
  - {check: pod/web, status: {phase: Running}}`), "  after cni/web return ADD web.1: ")
}

func ended(t *testing.T, name string, outcome result.Outcome, f *result.Failure) *report.Run {
	sc := enginetest.Parse(t, nil, "steps: []")
	sc.Name = name
	return &report.Run{Scenario: sc, Result: result.Result{Outcome: outcome, Failure: f, Took: time.Second, Skipped: "no seg6"}}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	assert.Equal(t, "PASS test.yaml  a [2J FAIL b (1.00s): 0 packets judged, 0 excused, 0 not tried\n", ended(t, "a\x1b[2J\nFAIL b", result.Pass, nil).Text())
}

func TestColourOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	written := func(far, near *os.File) string {
		require.NoError(t, ended(t, "x", result.Pass, nil).WriteText(near))
		text := make([]byte, 100)
		n, err := far.Read(text)
		require.NoError(t, err)
		return string(text[:n])
	}
	t.Setenv("NO_COLOR", "")
	assert.Contains(t, written(enginetest.Terminal(t)), "\x1b[32mPASS\x1b[0m")

	far, near, err := os.Pipe()
	require.NoError(t, err)
	defer far.Close()
	defer near.Close()
	assert.NotContains(t, written(far, near), "\x1b")

	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, written(enginetest.Terminal(t)), "\x1b")
}

func TestLogFields(t *testing.T) {
	var out strings.Builder
	report.Logger(&out)(&trace.Event{Actor: ref.Parse("agent/a"), Node: "a", Time: time.Minute, Type: trace.Crash, Target: ref.Parse("table/routes"), Key: "x"})
	assert.Equal(t, `level=warning msg="crash routes[x]" node=a process=agent/a vtime=1m0s`+"\n", out.String())
}

func TestJUnit(t *testing.T) {
	var junit report.JUnit
	junit.Add(ended(t, "passes", result.Pass, nil))
	junit.Add(ended(t, "<fails> & ]]> \x00", result.Fail, &result.Failure{Symptom: "check", Line: 7, Title: "check pod/a", Want: "1", Got: "2"}))
	junit.Add(ended(t, "errs", result.Error, &result.Failure{Symptom: result.SymptomError, Title: "crash operator", Problem: "never fired"}))
	junit.Add(ended(t, "skips", result.Skip, nil))
	var out bytes.Buffer
	require.NoError(t, junit.Write(&out))

	assert.Contains(t, out.String(), `<testsuites tests="4" failures="1" errors="1" skipped="1" time="4.000">`)
	assert.Contains(t, out.String(), `<failure message="check pod/a: want 1, got 2" type="check">FAIL test.yaml:7`)
	assert.Contains(t, out.String(), `<error message="crash operator: never fired" type="error">`)
	assert.Contains(t, out.String(), `<skipped message="no seg6">`)
	var read struct {
		Cases []struct {
			Name string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal(out.Bytes(), &read))
	require.Len(t, read.Cases, 4)
	assert.Equal(t, "<fails> & ]]> \uFFFD", read.Cases[1].Name)
}

func TestReportsNameTheProgramsAndTheWait(t *testing.T) {
	run := ended(t, "fails", result.Fail, &result.Failure{Symptom: "no-leaks", Problem: "a route"})
	run.Waited = 2100 * time.Millisecond
	run.Programs = []result.Program{{Name: "flannel", Version: "v0.28.11", Path: "/bin/flanneld"}, {Name: "mine", Path: "/bin/mine"}}
	assert.Contains(t, run.Text(), "  time  waited 2.1s for the agents' periods\n  ran   flannel v0.28.11, mine (/bin/mine)\n")

	var out bytes.Buffer
	var junit report.JUnit
	junit.Add(run)
	require.NoError(t, junit.Write(&out))
	require.NoError(t, run.WriteJSON(&out))
	assert.Contains(t, out.String(), `<property name="program.flannel" value="v0.28.11">`)
	assert.Contains(t, out.String(), `<property name="waited" value="2.100">`)
	assert.Contains(t, out.String(), `{"name":"mine","version":"","path":"/bin/mine"}],"waitedSeconds":2.1`)

	run.Outcome, run.Failure = result.Pass, nil
	assert.Contains(t, run.Text(), "periods\n  ran   flannel")
}

// The software engine reports its own rows, so only the kernel's needs Traffic.Rows.
func TestGuestReportNamesTheStateThatXFRMNeeded(t *testing.T) {
	testenv.Require(t, "esp")
	assert.Contains(t, failure(t, `cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {tamper: node/b, table: xfrm_states, delete: {id: 1, spi: 1, dir: in}}
  - {send: pod/web, to: pod/db, expect: {delivered: pod/db}}`), "last  scenario deleted xfrm_states[id 1 spi 1 in]")
}
