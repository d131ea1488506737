package kube_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// story is a scenario with the verdict that it should get.
type story struct {
	// cluster, header and each of the steps are the inside of a flow map.
	cluster, header string
	steps           []string
	options         runner.Options
	// symptom is empty for a pass. message is a regular expression for the failure.
	symptom, message string
}

// servers bounds the API servers of these tests, since each takes seconds to start.
var servers = make(chan struct{}, 2)

// prepare makes the test a parallel one, and waits for its turn.
func (s story) prepare(t *testing.T) *scenario.Scenario {
	t.Helper()
	t.Parallel()
	testenv.Privileged(t)
	text := fmt.Sprintf("version: 2\ncluster: {%s}\n%s\nsteps:\n", s.cluster, s.header)
	for _, step := range s.steps {
		text += "- {" + step + "}\n"
	}
	sc := enginetest.Parse(t, enginetest.Systems(), text)
	if err := sc.Unmet(); err != nil {
		testenv.Skip(t, err.Error())
	}
	servers <- struct{}{}
	t.Cleanup(func() { <-servers })
	return sc
}

func (s story) play(t *testing.T) result.Result {
	t.Helper()
	sc := s.prepare(t)
	run := &report.Run{Scenario: sc, Result: runner.Execute(t.Context(), sc, s.options, nil)}
	if s.symptom == "" {
		require.Equal(t, result.Pass, run.Outcome, run.Text())
		return run.Result
	}
	require.NotNil(t, run.Failure, "it passed")
	assert.Equal(t, s.symptom, run.Failure.Symptom, run.Text())
	assert.Regexp(t, s.message, run.Failure.Error())
	return run.Result
}

func playAll(t *testing.T, stories map[string]story) {
	t.Parallel()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) { s.play(t) })
	}
}

// described is the description of a toy agent, with more flags and more fields.
func described(role, flags, fields string) string {
	self, _ := os.Executable() // The description is refused without it.
	return fmt.Sprintf("{name: %s, binary: %q, env: {%s: %[1]s}, flags: {api: '${api}', %[4]s}, %[5]s}", role, self, roleVariable, flags, fields)
}

// routed is a cluster of two nodes whose pod network is the toy router's.
func routed(flags, fields string) string {
	return "nodes: [a, b], agents: [" + described("router", "node: '${node}', "+flags, "cni: {written: "+writtenConfig+"}, "+fields) + "]"
}

// shell is a cluster of one node, whose only agent is named script.
func shell(script, fields string) string {
	return fmt.Sprintf("nodes: [a], datapath: false, agents: [{name: script, binary: sh, args: [-c, %q], %s}]", script, fields)
}

const (
	readyWhenUp = "ready: {log: up}"
	idle        = "echo up; exec sleep 3600"
)
