package bpfapp_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// counters are those of bpf/apps/callcounter/callcounter.c.
var counters = map[apps.Type]string{
	apps.Tracepoint: "0", apps.Kprobe: "1", apps.Kretprobe: "2", apps.Uprobe: "3", apps.Uretprobe: "4", apps.Fentry: "5", apps.Fexit: "6",
}

// fires shows that a program counts only once it is linked, and again after its link is made anew.
func fires(t *testing.T, l *enginetest.Live, kind apps.Type, link string, trigger func()) {
	t.Helper()
	programs := func(links string) string {
		return fmt.Sprintf("programs: [{name: count_%s, type: %s, links: [%s]}]", kind, kind, links)
	}
	count := func() uint64 { return loaded(t, l, "t").Maps["counts"][counters[kind]] }
	l.Do("create: bpfapp/t, bytecode: builtin:callcounter, " + programs(""))
	trigger()
	require.Zero(t, count(), kind)
	for range 2 {
		l.Do("update: bpfapp/t, "+programs(""), "update: bpfapp/t, "+programs(link), "restart: agent/a")
		require.Equal(t, bpfapp.Success, status(l, "t").Condition, status(l, "t").Reason)
		before := count()
		trigger()
		require.Greater(t, count(), before, kind)
	}
	l.Do("check: bpfapp/t, status: {loads: 1, links: 1}", "delete: bpfapp/t")
}

func TestTracepointFires(t *testing.T) {
	testenv.Require(t, "tracepoint")
	l := start(t)
	fires(t, l, apps.Tracepoint, "{tracepoint: skb/kfree_skb}", func() {
		l.Do("send: internet, to: node/a, expect: {dropped: kernel/NO_SOCKET}")
	})
	l.Finish()
}

func TestUprobesFire(t *testing.T) {
	testenv.Require(t, "uprobe")
	callee := filepath.Join(t.TempDir(), "callee")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", callee, "./testdata/callee").CombinedOutput()
	require.NoError(t, err, "%s", out)
	l := start(t)
	for _, kind := range []apps.Type{apps.Uprobe, apps.Uretprobe} {
		fires(t, l, kind, fmt.Sprintf("{target: %q, function: main.called}", callee), func() {
			run := exec.Command(callee)
			run.Env = []string{"GODEBUG=asyncpreemptoff=1"}
			require.NoError(t, run.Run())
		})
	}

	// A link to pods fires in the process that plays them, and in no other.
	fires(t, l, apps.Uprobe, fmt.Sprintf("{pods: {app: web}, target: /proc/self/exe, offset: %d}", offsetOf(t, probed)), probed)
	l.Do(fmt.Sprintf("create: bpfapp/t, namespace: default, bytecode: builtin:callcounter, "+
		"programs: [{name: count_uprobe, type: uprobe, links: [{pods: {}, target: %q, function: main.called}]}]", callee),
		"check: bpfapp/t, status: {condition: Success, links: 2}")
	require.NoError(t, exec.Command(callee).Run())
	require.Zero(t, loaded(t, l, "t").Maps["counts"][counters[apps.Uprobe]])
	l.Finish()
}

//go:noinline
func probed() {}

// offsetOf finds a function in the test's executable, which has no symbols.
func offsetOf(t *testing.T, f func()) uint64 {
	self, err := elf.Open("/proc/self/exe")
	require.NoError(t, err)
	defer self.Close()
	text := self.Section(".text")
	return uint64(reflect.ValueOf(f).Pointer()) - text.Addr + text.Offset
}

func TestGuestKernelProbesFire(t *testing.T) {
	testenv.Require(t, "kprobe", "fentry")
	l := start(t)
	// The kernel calls security_task_getsid only for a process that is named.
	getsid := func() {
		_, err := unix.Getsid(os.Getpid())
		require.NoError(t, err)
	}
	fires(t, l, apps.Kprobe, "{function: security_task_getsid}", getsid)
	fires(t, l, apps.Kretprobe, "{function: security_task_getsid}", getsid)
	fires(t, l, apps.Fentry, "{}", getsid)
	fires(t, l, apps.Fexit, "{}", getsid)

	l.Do("create: bpfapp/t, bytecode: builtin:callcounter, programs: [{name: count_kprobe, type: kprobe, links: [{function: nowhere}]}]")
	require.Contains(t, status(l, "t").Reason, "the kernel has no function nowhere")
	l.Do("update: bpfapp/t, programs: [{name: count_fentry, type: fentry, function: nowhere}]")
	require.Contains(t, status(l, "t").Reason, "nowhere")
	l.Finish()
}
