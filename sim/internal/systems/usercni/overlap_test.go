package usercni_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
)

const (
	// meet is a shell function at which two calls wait for each other, once a step has made the pipe.
	meet     = "meet() { [ -p /run/meet ] || return 0; if mkdir /run/first 2>/dev/null; then cat /run/meet; else rmdir /run/first; : >/run/meet; fi; }\n"
	makePipe = "exec: node/a, command: [mkfifo, /run/meet]"
	dropPipe = "exec: node/a, command: [rm, /run/meet]"
)

func together(steps ...string) string { return "together: [{" + strings.Join(steps, "}, {") + "}]" }

// overlapping works as ptp does. It runs one command before each DEL, and one after each ADD.
func overlapping(t *testing.T, del, add string) string {
	return with(chain(t, meet+"[ $CNI_COMMAND != DEL ] || { "+del+"; }\n"+afterPTP(add), wrapper), "overlap: true")
}

func TestCallsOverlapOnlyIfAsked(t *testing.T) {
	steps := []string{makePipe, together(web, db)}
	settings := chain(t, meet+afterPTP("meet"), wrapper)
	enginetest.Passes(t, parse(t, with(settings, "overlap: true"), steps...))
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, with(settings, "timeout: 1s"), steps...), "plugin-returns"), "ADD for pod/web")
}

func TestAnOverlappingPluginThatHangsIsKilled(t *testing.T) {
	f := enginetest.Fails(t, parse(t, with(overlapping(t, ":", "meet"), "timeout: 1s"), makePipe, web), "plugin-returns")
	assert.ErrorContains(t, f, "ADD for pod/web on node/a: the plugin own did not end")
}

func TestAPluginDiesWithItsCaller(t *testing.T) {
	needs(t, "flock")
	// The ADD of web.2 holds a lock for as long as it lives. The DEL of web.1 then returns, and cni/web crashes.
	settings := overlapping(t, "meet", "[ ! -p /run/meet ] || { exec 9>/run/alive; flock 9; mkfifo /run/never; meet; cat /run/never; }")
	enginetest.Passes(t, parse(t, settings, web, makePipe, "crash: cni/web, write: table/sandboxes", together("delete: pod/web", web),
		"exec: node/a, command: [test, -p, /run/never]", "exec: node/a, command: [flock, /run/alive, 'true'], timeout: 10s",
		dropPipe, "start: cni/web", "send: internet, to: pod/web"))
}

func TestOverlapRaisesNoFalseLeak(t *testing.T) {
	const remove, add = "ip link del $(cat /run/of-$CNI_CONTAINERID)", "echo $name >/run/of-$CNI_CONTAINERID; ip link add $name type bridge"
	for name, link := range map[string]string{"by hash": "x$hash", "by ID": "x-$CNI_CONTAINERID"} {
		t.Run(name, func(t *testing.T) {
			enginetest.Passes(t, parse(t, overlapping(t, remove, "meet; name="+link+"; "+add+"; meet"),
				makePipe, together(web, "create: pod/my-web, node: a"), dropPipe, "delete: pod/web"))
		})
	}
	t.Run("a name that passes from one pod to the next", func(t *testing.T) {
		const lowestFree = "n=1; while [ -e /sys/class/net/slot$n ]; do n=$((n+1)); done; name=slot$n; "
		enginetest.Passes(t, parse(t, overlapping(t, remove+"; meet", "meet; "+lowestFree+add),
			db, web, makePipe, together("delete: pod/web", "create: pod/job, node: a"), dropPipe, "check: node/a, table: links, has: {name: slot2}"))
	})
}

func TestOverlapStillFindsLeaks(t *testing.T) {
	for _, c := range []struct{ command, then, want string }{
		{"ip link add x-$CNI_CONTAINERID type bridge", "delete: pod/web", "web.1, which is gone: link x-web.1"},
		{"ip route add blackhole $ip table 7", "delete: pod/db", "db.1, which is gone: route 10.0.1."},
		{"ip link add x$hash type bridge", together("delete: pod/web", "delete: pod/db"), "db.1 or web.1, which is gone: link x"},
	} {
		f := enginetest.Fails(t, parse(t, overlapping(t, ":", "meet; "+c.command+"; meet"), makePipe, together(web, db), dropPipe, c.then), "no-leaks")
		assert.ErrorContains(t, f, "for the sandbox "+c.want)
	}
}

func TestTheReferencePluginsBearOverlap(t *testing.T) {
	needs(t, "iptables")
	settings := with(chain(t, "", `{"type": "ptp", "ipMasq": true, `+ipam+`}`, portmap), "overlap: true")
	const create = `repeat: 3, steps: [{create: "pod/NAME${i}", node: a, hostPorts: [{port: "PORT${i}"}]}]`
	enginetest.Passes(t, parse(t, settings, web+", hostPorts: [{port: 80}]", together(strings.NewReplacer("NAME", "p", "PORT", "100").Replace(create)),
		together(`repeat: 3, steps: [{delete: "pod/p${i}"}]`, strings.NewReplacer("NAME", "q", "PORT", "200").Replace(create))))
}

func TestWhatAStepMakesDuringAPauseIsNoLeak(t *testing.T) {
	enginetest.Passes(t, parse(t, chain(t, "", stockBridge, `{"type": "tuning"}`), "pause: cni/web, write: plugin, nth: 2", web,
		"exec: node/a, command: [ip, link, add, x-web.1, type, bridge]", "resume: cni/web", "delete: pod/web"))
}

func TestAFaultOnAnyWriteCountsNoPlugin(t *testing.T) {
	enginetest.Passes(t, parse(t, ptp, "pause: cni/web, write: plugin", "crash: cni/web", web, "resume: cni/web",
		"check: node/a, table: reservations, rows: 1", "check: pod/web, status: {phase: Pending}"))
}
