package report_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
