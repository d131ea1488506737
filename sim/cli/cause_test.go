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
	assert.Regexp(t, `^`+cause+`none\n  lead  no cause was found in 2 replays; --replays allows more\nnone\n`+cause+`.*--replays 0: want 1 or more`, out)
}
