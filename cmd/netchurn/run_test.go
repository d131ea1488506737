package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/testenv"
)

// unprivileged runs the command as a user who could make no namespace.
func unprivileged(t *testing.T, args ...string) outcome {
	t.Helper()
	cmd := command(t, args...)
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return begin(t, cmd)()
}

func TestBadInputIsRefusedBeforePrivilegesMatter(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"verb":      {"steps:\n  - craete: node/a\n", `:2:5: .*"craete".*create`},
		"field":     {"steps:\n  - {create: node/a, routerIp: 10.0.0.1}\n", `:2:22: .*"routerIp".*routerIP`},
		"object":    {"cluster: {nodes: [alpha]}\nsteps:\n  - reboot: node/alpah\n", `:3:13: .*node/alpah.*alpha`},
		"duplicate": {"steps: []\nsteps: []\n", `:2:1: .*steps`},
		"address":   {"steps:\n  - {create: node/a, ip: 10.0.0.256}\n", `:2:26: .*10.0.0.256`},
		"empty":     {"", `:1:1: .*empty`},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, c.text)
			for _, verb := range []string{"run", "validate"} {
				got := unprivileged(t, verb, path)
				assert.Equal(t, 2, got.status)
				assert.Regexp(t, "^"+path+c.want, got.stderr)
				assert.Empty(t, got.stdout)
			}
		})
	}
}

func TestBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"nodeid-from-pod-events": {"run", firstRun, "--bug", "nodeid-from-pod-event"},
		"kernel or software":     {"run", firstRun, "--esp", "hardware"},
		"missing.yaml":           {"run", "missing.yaml"},
		"name a scenario file":   {"run"},
		"unknown command":        {"walk"},
	} {
		got := netchurn(t, args...)
		assert.Equal(t, 2, got.status, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestWithoutRoot(t *testing.T) {
	path := write(t, "cluster: {nodes: 2}\nsteps:\n  - probe: cluster\n")
	assert.Equal(t, outcome{0, "ok: 1 scenario\n", ""}, unprivileged(t, "validate", path))
	assert.Equal(t, outcome{3, "", "netchurn: network namespaces and BPF need root: use sudo, or --kernel auto to run in a guest\n"},
		unprivileged(t, "run", path))
	doctor := unprivileged(t, "doctor")
	assert.Equal(t, 3, doctor.status)
	assert.Contains(t, doctor.stdout, "use sudo")
}

func TestChangingAnyExpectationFails(t *testing.T) {
	testenv.Privileged(t)
	original, err := os.ReadFile(firstRun)
	require.NoError(t, err)
	for _, c := range []struct {
		from, to, symptom string
		line              int
	}{
		{"phase: Running", "phase: Pending", "check", 9},
		{"1:e001::", "1:e002::", "check", 9},
		{"ttl: 63", "ttl: 64", "expect", 12},
		{"unknown_argument", "no_node_id", "unknown_argument", 18},
		{"unknown_argument, at: node/a", "unknown_argument, at: node/b", "expect", 18},
		{"{delivered: pod/web}", "{delivered: pod/db}", "expect", 25},
		{"    expect: {dropped: no_node_id, at: node/a}", "    expect: delivered", "no_node_id", 32},
		{"cache, expect: {dropped: no_node_id, at: node/a}", "cache", "no_node_id", 43},
		{"via: esp", "via: plain", "expect", 45},
		{"pod/web, reply: true", "pod/web, expect: dropped", "expect", 49},
		{"pod/db, reply: true", "pod/db, expect: dropped", "expect", 52},
	} {
		got := netchurn(t, "run", "--json", write(t, strings.Replace(string(original), c.from, c.to, 1)))
		r := got.results(t)[0]
		require.NotNil(t, r.Failure, c.to)
		assert.Equal(t, 1, got.status, c.to)
		assert.Equal(t, "fail", r.Result, c.to)
		assert.Equal(t, c.symptom, r.Failure.Symptom, c.to)
		assert.Equal(t, c.line, r.Failure.Line, c.to)
	}
}

func TestFaultThatNeverFiresIsAnError(t *testing.T) {
	testenv.Privileged(t)
	got := netchurn(t, "run", "--json", write(t, "steps:\n  - {crash: operator, write: api/pod, nth: 50}\n"))
	assert.Equal(t, 1, got.status)
	assert.Equal(t, "error", got.results(t)[0].Result)
}

func TestEightRunsAtOnceGiveOneTrace(t *testing.T) {
	testenv.Privileged(t)
	alone := netchurn(t, "run", "--json", firstRun).results(t)[0]
	require.Equal(t, "pass", alone.Result)
	assert.Equal(t, features.Release(), alone.Kernel)
	assert.Contains(t, []string{"kernel", "software"}, alone.ESP)

	var waits []func() outcome
	for range 8 {
		waits = append(waits, begin(t, command(t, "run", "--json", firstRun)))
	}
	for _, wait := range waits {
		got := wait()
		assert.Equal(t, 0, got.status, got.stdout)
		assert.Equal(t, alone.Trace, got.results(t)[0].Trace)
	}
	assert.NotEqual(t, alone.Trace, netchurn(t, "run", "--json", "--seed", "7", firstRun).results(t)[0].Trace)
}
