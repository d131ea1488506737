package kube_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const probe = "probe: cluster"

func TestAgentExit(t *testing.T) {
	// The script counts its starts, and exits with the words that a step gives it.
	const script = `echo >>/run/starts; rm -f /run/last; mkfifo /run/last; echo up $(wc -l </run/starts); read words </run/last; echo $words; exit 3`
	const quit, startedAnew = `exec: node/a, command: [sh, -c, "echo my node is gone >/run/last"]`, "check: script/a, logged: [up 2]"
	playAll(t, map[string]story{
		"unasked": {
			cluster: shell(script, readyWhenUp+", exits: [goodbye]"), steps: []string{quit},
			symptom: scenario.AgentExit, message: "^script/a exited with status 3, and no step asked it to; it printed:\n  up 1\n  my node is gone$",
		},
		"announced": {cluster: shell(script, readyWhenUp+", exits: [node is gone]"), steps: []string{quit, startedAnew}},
		"allowed":   {cluster: shell(script, readyWhenUp), header: "allow: [agent-exit]", steps: []string{quit, startedAnew}},
		"asked for": {cluster: shell(script, readyWhenUp), steps: []string{"restart: script/a", startedAnew, "reboot: node/a"}},
		"announced without end": {
			cluster: shell("echo goodbye", readyWhenUp+", exits: [goodbye]"), steps: []string{probe},
			symptom: scenario.AgentExit, message: "exited with status 0, 3 times in one step",
		},
	})
}

func TestAnAgentThatNeverGetsReady(t *testing.T) {
	lacks := func(signs, message string) story {
		return story{
			cluster: shell(idle, "ready: {within: 100ms, "+signs+"}"), steps: []string{probe},
			symptom: result.SymptomError, message: "^script/a did not get ready within 100ms: " + message,
		}
	}
	playAll(t, map[string]story{
		"no watch": lacks("", "it has watched nothing"),
		"no line":  lacks("log: serving", `it has not printed "serving"`),
		"no file":  lacks("file: /run/ready", "there is no /run/ready"),
		"no page":  lacks("http: 'http://127.0.0.1:8080/'", ".*connection refused"),
		"only the file of its last start": {
			cluster: shell("touch /run/ready; "+idle, "ready: {file: /run/ready}"),
			steps:   []string{"restart: script/a", "restart: script/a, args: [-c, " + idle + "], ready: {within: 100ms}"},
			symptom: result.SymptomLivelock, message: "within 100ms: it has not written /run/ready since it started",
		},
	})
}

func TestAFaultThatNeverFiresIsAnError(t *testing.T) {
	story{
		cluster: shell(idle, readyWhenUp), steps: []string{"crash: script/a, write: table/routes"},
		symptom: result.SymptomError, message: "^this crash never fired, .* script/a made 0 writes",
	}.play(t)
}

func TestTheResultNamesEachProgram(t *testing.T) {
	res := story{
		cluster: shell(idle, readyWhenUp+", version: [-c, echo script 1.2; echo more]"),
		steps:   []string{`restart: script/a, binary: bash, version: []`},
	}.play(t)
	require.Len(t, res.Programs, 4)
	for i, want := range []string{"^kube-apiserver " + tools.Version("kube-apiserver") + " /", `^etcd 3\.\d+\.\d+ /`, "^script 1.2 /.*sh$", "^script sha256:[0-9a-f]{12} /.*bash$"} {
		p := res.Programs[i]
		assert.Regexp(t, want, p.Name+" "+p.Version+" "+p.Path)
	}
}

func TestAnInterruptEndsEveryWait(t *testing.T) {
	t.Parallel()
	const deaf = "trap 'echo ignored' TERM; echo up; while :; do sleep 3600 & wait; done"
	for name, c := range map[string]struct {
		story
		// The interrupt comes with the first event of this type that has the text.
		event trace.Type
		text  string
	}{
		"readiness": {story{cluster: shell("echo starting; exec sleep 3600", "ready: {within: 3m}"), steps: []string{probe}}, trace.Log, "starting"},
		"advance":   {story{cluster: shell(idle, readyWhenUp), steps: []string{"advance: 3m"}}, trace.Step, "advance"},
		"periods":   {story{cluster: shell(idle, readyWhenUp+", periods: {sync: 3m}"), steps: []string{probe}}, trace.Step, "the agents' periods"},
		"shutdown":  {story{cluster: shell(deaf, readyWhenUp+", periods: {shutdown: 3m}"), steps: []string{"stop: script/a"}}, trace.Stop, ""},
	} {
		t.Run(name, func(t *testing.T) {
			sc := c.prepare(t)
			ctx, interrupt := context.WithCancelCause(t.Context())
			defer interrupt(nil)
			res := runner.Execute(ctx, sc, runner.Options{OnEvent: func(e *trace.Event) {
				if e.Type == c.event && strings.Contains(e.Text(), c.text) {
					interrupt(errors.New("interrupted"))
				}
			}}, nil)
			require.Error(t, ctx.Err())
			assert.Equal(t, result.Error, res.Outcome)
			assert.Less(t, res.Took, 3*time.Minute, "the wait ran its course")
		})
	}
}
