package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/testenv"
)

func TestWhichRunsSeekACause(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, withFails+`mkdir known; fails node.yaml XfrmOutPolBlock known/node.yaml
		run() { netchurn run --bug nodeid-from-pod-events "$@" 2>&1 | grep -E '^  (cause|lead) |replays' || echo none; }
		run node.yaml; run node.yaml --no-cause; run node.yaml --replays 2; run known; run ./known/node.yaml; run node.yaml --replays 0`))
	const cause = `  cause agent/a put endpoints\[10.0.2.1\].*\n`
	assert.Regexp(t, `^`+cause+`none\n  lead  no cause was found in 2 replays; netchurn run --replays allows more\nnone\n`+cause+`.*--replays 0: want 1 or more`, out)
}

func TestAnInterruptedSearchKeepsTheVerdict(t *testing.T) {
	testenv.Privileged(t)
	// The command is let through its gate in the run, and not in the first replay.
	out := outputOf(t, script(t, `mkfifo started gate
		echo '{cluster: {nodes: [a]}, steps: [{exec: node/a, timeout: 5m, command: [sh, -c, "echo >started; read x <gate; false"]}]}' >x.yaml
		netchurn run x.yaml --junit junit.xml &
		cat started; echo >gate; cat started; kill $!; wait $!; echo "status $?"; grep -c '<failure' junit.xml`))
	assert.Regexp(t, `(?s)FAIL x.yaml:1 .*lead  no cause was found before the replays were cut short\n.*status 130\n1\n`, out)
}
