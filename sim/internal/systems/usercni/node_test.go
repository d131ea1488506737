package usercni_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	gc           = "cni: node/a, command: GC"
	status       = "cni: node/a, command: STATUS"
	recentConfig = `{"cniVersion": "1.1.0", "name": "net", "type": "own"}`
)

func TestGCMakesUpForALostDELBeforeVersion11Too(t *testing.T) {
	var traced []string
	for _, e := range enginetest.Passes(t, parse(t, ptp, web, "reboot: node/a", gc)).Events {
		if e.Target.Kind == "GC" {
			traced = append(traced, e.Actor.String()+" "+string(e.Type)+" "+e.Detail)
		}
	}
	assert.Equal(t, []string{"agent/a call ", "agent/a return " + trace.Succeeded}, traced)
	enginetest.Passes(t, parse(t, ptp, web, "together: [{reboot: node/a}, {"+gc+"}]"))
}

func TestDisableGCLeavesTheLeak(t *testing.T) {
	config := filepath.Join(t.TempDir(), "net.conf")
	require.NoError(t, os.WriteFile(config, []byte(`{"cniVersion": "1.0.0", "name": "net", "disableGC": true, "type": "ptp", `+ipam+`}`), 0o644))
	settings := "cni: {config: " + config + "}"
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, settings, web, "reboot: node/a", gc), "no-leaks"), "reserved for the sandbox web.1")
}

func TestANodesCallIsHeldToItsExpectation(t *testing.T) {
	failing, sound := own(t, recentConfig, `echo '{"code": 50, "msg": "no daemon"}'; exit 1`)+"}", own(t, recentConfig, "")+"}"
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, failing, status), "expect"), "no daemon")
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, failing, gc), "expect"), "failed to GC plugin own: no daemon")
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, sound, status+", expect: error"), "expect"), "it succeeded")
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, sound, "stop: agent/a", gc), "expect"), "agent/a is stopped")
	enginetest.Passes(t, parse(t, failing, gc+", expect: any", "delete: node/a", status+", expect: any"))
}

func TestAGCThatHangs(t *testing.T) {
	f := enginetest.Fails(t, parse(t, own(t, recentConfig, "mkfifo /run/never; cat /run/never")+", timeout: 100ms}", gc+", expect: any"), "plugin-returns")
	assert.ErrorContains(t, f, "GC on node/a: the plugin own did not end")
}

func TestStepsThatNoPluginWouldSeeAreRefused(t *testing.T) {
	for _, c := range []struct{ settings, steps, want string }{
		{"", gc, "2:32: GC is for plugins of your own, and this cluster has no cni"},
		{ptp, status, `STATUS needs cniVersion 1.1.0, and ` + testdata + `ptp-small.conf has "1.0.0"`},
		{ptp, "cni: node/a, command: ADD", "want one of GC, STATUS"},
		{ptp, gc + ", sandbox: previous", `unknown field "sandbox"`},
		{ptp, web + "}, {cni: pod/web, command: GC", "want a node here, not pod/web"},
		{"", "crash: cni/web, write: plugin", "this cluster has no cni"},
		{ptp, "crash: agent/a, write: plugin", "only for a crash or a pause of cni/POD"},
		{ptp, "crash: cni/web, read: plugin", "only for a crash or a pause of cni/POD"},
		{ptp, "fail: cni/web, write: plugin", "only for a crash or a pause of cni/POD"},
	} {
		assert.ErrorContains(t, refusal(t, c.settings, c.steps), c.want)
	}
}
