package guest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
)

// roleVariable makes the test binary play one of the programs below.
const roleVariable = "NETCHURN_GUEST_ROLE"

func TestMain(m *testing.M) {
	Init()
	if role := os.Getenv(roleVariable); role != "" && Inside() {
		map[string]func(){"work": work, "crash": crash}[role]()
	}
	os.Exit(m.Run())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// work copies its input to its outputs once it is interrupted.
func work() {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	must(useKernelFeatures())
	fmt.Printf("%q\n", os.Args[1:])
	<-interrupted
	data, err := os.ReadFile("in/data")
	must(err)
	must(os.MkdirAll("out/deep", 0o755))
	for _, path := range []string{"out/deep/copy", "single", "undeclared"} {
		must(os.WriteFile(path, data, 0o644))
	}
	fmt.Fprintln(os.Stderr, "interrupted")
	os.Exit(7)
}

func useKernelFeatures() error {
	for _, link := range []netlink.Link{
		&netlink.Vrf{LinkAttrs: netlink.LinkAttrs{Name: "vrf"}, Table: 10},
		&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "veth"}, PeerName: "peer"},
		&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "bridge"}},
		&netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: "tap"}, Mode: netlink.TUNTAP_MODE_TAP},
	} {
		if err := netlink.LinkAdd(link); err != nil {
			return fmt.Errorf("add %s: %w", link.Type(), err)
		}
	}
	for _, address := range []string{"192.0.2.1", "2001:db8::1"} {
		if err := netlink.XfrmStateAdd(&netlink.XfrmState{
			Src: net.ParseIP(address), Dst: net.ParseIP(address), Spi: 256,
			Proto: netlink.XFRM_PROTO_ESP, Mode: netlink.XFRM_MODE_TUNNEL,
			Aead: &netlink.XfrmStateAlgo{Name: "rfc4106(gcm(aes))", Key: make([]byte, 20), ICVLen: 128},
		}); err != nil {
			return fmt.Errorf("add an ESP state for %s: %w", address, err)
		}
	}
	_, err := os.Stat("/sys/kernel/tracing/events/skb/kfree_skb")
	return err
}

// crash panics the guest's kernel. Its argument is kernel.panic: -1 restarts, 0 hangs.
func crash() {
	must(os.WriteFile("/proc/sys/kernel/panic", []byte(os.Args[1]), 0))
	must(os.WriteFile("/proc/sysrq-trigger", []byte("c"), 0))
}

func bootOptions(t *testing.T, role string, args ...string) Options {
	t.Helper()
	if _, err := Status(); err != nil && os.Getenv("NETCHURN_NO_SKIP") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	return Options{Program: self, Args: args, Env: []string{roleVariable + "=" + role}, Dir: t.TempDir()}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestRunReturnsOutputFilesAndStatusAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	o := bootOptions(t, "work", "two words", "")
	data := strings.Repeat("\x00\r\n\xff", 1<<18)
	writeFiles(t, o.Dir, map[string]string{"in/data": data})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout, stderr strings.Builder
	o.Stdout, o.Stderr = io.MultiWriter(&stdout, writerFunc(cancel)), &stderr
	o.Inputs, o.Outputs = []string{"in"}, []string{"out", "single", "never"}
	// Fetching a kernel would write to stderr.
	_, err := Find(ctx, Auto, io.Discard)
	require.NoError(t, err)

	status, err := Run(ctx, o)

	require.NoError(t, err)
	require.Equal(t, "interrupted\n", stderr.String())
	assert.Equal(t, 7, status)
	assert.Equal(t, `["two words" ""]`+"\n", stdout.String())
	for _, path := range []string{"out/deep/copy", "single"} {
		got, err := os.ReadFile(filepath.Join(o.Dir, path))
		require.NoError(t, err)
		assert.Zero(t, strings.Compare(data, string(got)), "%s differs", path)
	}
	assert.NoFileExists(t, filepath.Join(o.Dir, "undeclared"))
	assert.NoFileExists(t, filepath.Join(o.Dir, "never"))
}

func TestRunShowsTheConsoleOfAPanic(t *testing.T) {
	t.Parallel()
	_, err := Run(t.Context(), bootOptions(t, "crash", "-1"))
	assert.ErrorContains(t, err, "the guest stopped")
	assert.ErrorContains(t, err, "Kernel panic")
}

func TestRunEndsAHungGuest(t *testing.T) {
	t.Parallel()
	o := bootOptions(t, "crash", "0")
	o.silence = 5 * time.Second
	_, err := Run(t.Context(), o)
	assert.ErrorContains(t, err, "the guest hung")
	assert.ErrorContains(t, err, "Kernel panic")
}

func TestRunRefusesBadPathsBeforeBooting(t *testing.T) {
	for want, o := range map[string]Options{
		"no-such-program":              {Program: "no-such-program"},
		"/bin/sh/out: not a directory": {Program: "sh", Outputs: []string{"/bin/sh/out"}},
		"no-such-input":                {Program: "sh", Inputs: []string{"no-such-input"}},
		"the guest has its own /dev":   {Program: "sh", Inputs: []string{"/dev/stdin"}},
		"the guest has its own /proc":  {Program: "sh", Outputs: []string{"/"}},
	} {
		_, err := Run(t.Context(), o)
		assert.ErrorAs(t, err, new(*PathError))
		assert.ErrorContains(t, err, want)
	}
	_, err := Run(t.Context(), Options{Program: "no-such-program"})
	assert.ErrorIs(t, err, exec.ErrNotFound)
}
