package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/internal/testenv"
)

// withFails is a shell function that copies a scenario with a line `fails` at its end.
const withFails = `fails() { { cat $1; printf '\nfails: %s\n' $2; } >$3; }
printf 'cluster: {nodes: [a]}\nsteps: [{check: node/a, exists: false}]' >check.yaml
`

func TestAKnownFailureHasStatus0InEveryReport(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, withFails+`fails check.yaml check known.yaml
		netchurn run known.yaml --strict --patience 90s --out out --junit junit.xml; echo "status $?"
		cat junit.xml out/index.html out/known/result.jsonl out/known/reproduce.sh; grep '<title>' out/known/timeline.html
		echo quit | out/known/reproduce.sh --break`))
	for _, want := range []string{
		`^KNOWN known.yaml:2  check node/a\n  want  no node/a\n  got   it exists\n`,
		`0 passed, 0 failed, 0 skipped, 1 known \(kernel .*\nstatus 0\n`,
		`<testsuites tests="1" failures="0" errors="0" skipped="1"`,
		`<skipped message="known failure: check node/a: want no node/a, got it exists" type="check">KNOWN`,
		`<h1>0 passed, 0 failed, 0 skipped, 1 known</h1>`,
		`"result":"known".*"failure":\{"line":2,"symptom":"check"`,
		`--strict --patience 1m30s "\$@"`,
		`<title>known: known</title>`,
		`The cluster is alive`,
	} {
		assert.Regexp(t, want, out)
	}
}

func TestAnyOtherResultOfAKnownFailureFails(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, withFails+`fails pass.yaml check passes.yaml; fails check.yaml no-leaks other.yaml
		printf 'fails: check\ncluster: {nodes: [a]}\nsteps: [{crash: agent/a, write: api/pod}]' >errs.yaml
		netchurn run passes.yaml other.yaml errs.yaml --strict; echo "status $?"
		netchurn run other.yaml --json; netchurn run pass.yaml --patience -1s; echo "status $?"`))
	for _, want := range []string{
		`FAIL passes.yaml:3  fails: check\n  want  a failure with the symptom check\n  got   a pass; if`,
		`FAIL other.yaml:2 .*\n.*\n.*\n  fails want the known symptom no-leaks, got check\n`,
		`ERROR errs.yaml:3 .*\n.*\n  fails want the known symptom check, got error\n`,
		`0 passed, 3 failed, 0 skipped \(.*\nstatus 1\n`,
		`"symptom":"check","wantedSymptom":"no-leaks"`,
		`--patience -1s: a time to wait cannot be negative\n(.*\n)?status 2`,
	} {
		assert.Regexp(t, want, out)
	}
}

func TestABugIsVerifiedBesideAKnownFailure(t *testing.T) {
	testenv.Privileged(t)
	out := outputOf(t, script(t, `printf '  - {check: node/a, exists: false}\nfails: check\nreproduces: {nodeid-from-pod-events: XfrmOutPolBlock}' >>node.yaml
		netchurn bugs --verify node.yaml`))
	assert.Regexp(t, `^ok   nodeid-from-pod-events +XfrmOutPolBlock +node.yaml:10\n`, out)
}
