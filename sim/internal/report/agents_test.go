package report_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
)

func TestTextNamesTheRealAgentBehindARow(t *testing.T) {
	run := enginetest.AgentsRun(t, 0)
	assert.Contains(t, run.Text(), "last  flannel/a put neighbors[vx 0e:00:00:00:00:02]: dst 198.18.0.2")
	for key, want := range map[string]string{
		"ip nat OUTPUT: -j X": "last  flannel/a put netfilter[ip filter, ip nat]",
		"ip natty OUTPUT":     "last  no agent has written netfilter[ip natty OUTPUT] on node/a\n  stale events of node/b are held from flannel/a\n",
	} {
		run.Failure.Rows = []result.Row{{Node: "a", Table: "netfilter", Key: key}}
		assert.Contains(t, run.Text(), want)
	}
	run.Failure.Rows = []result.Row{{Node: "a", Table: "fdb"}}
	assert.Contains(t, run.Text(), "last  flannel/a put neighbors[vx 0e:00:00:00:00:02]")
}

func TestWhatAProgramPrintsStaysText(t *testing.T) {
	run := enginetest.AgentsRun(t, 1)
	var junit report.JUnit
	junit.Add(run)
	var xml, log strings.Builder
	require.NoError(t, junit.Write(&xml))
	logger := report.Logger(&log)
	for i := range run.Events {
		logger(&run.Events[i])
	}
	for _, text := range []string{run.Text(), xml.String(), log.String()} {
		assert.Regexp(t, `\\x1b\[2J\\+xff`, text)
		assert.NotContains(t, text, "\x1b")
		assert.True(t, utf8.ValidString(text))
	}
	assert.NotContains(t, xml.String(), "<img")
	assert.Regexp(t, `(?s)level=warning msg="log output: E0101.*level=info msg="log output: I0101`, log.String())
}

func TestPatienceIsSuggestedWhereItCanHelp(t *testing.T) {
	for _, c := range []struct {
		title, symptom string
		waited         time.Duration
		suggested      bool
	}{
		{result.ConvergeTitle, "no-leaks", 0, true},
		{result.ConvergeTitle, "reachable", time.Second, true},
		{result.ConvergeTitle, result.SymptomError, time.Second, false},
		{"probe cluster", "reachable", 0, false},
	} {
		run := enginetest.AgentsRun(t, 0)
		run.Failure.Title, run.Failure.Symptom, run.Waited = c.title, c.symptom, c.waited
		assert.Equal(t, c.suggested, strings.Contains(run.Text(), "--patience waits longer"), "%+v", c)
	}
}

func TestTheCommandRepeatsARunWithTheSamePrograms(t *testing.T) {
	t.Chdir("/bin")
	for _, name := range tools.Names() {
		t.Setenv(tools.Variable(name), "")
	}
	for _, name := range []string{"flanneld", "sh", "unused"} {
		t.Setenv(tools.Variable(name), "./true")
	}
	run := enginetest.AgentsRun(t, 0)
	assert.Equal(t, "--seed 0 --program flanneld=/bin/true --program sh=/bin/true", run.Flags())
	run.Scenario = enginetest.Parse(t, enginetest.Systems(), "steps: []")
	assert.Equal(t, "--seed 0", run.Flags())
}
