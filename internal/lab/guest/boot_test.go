package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/testenv"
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
	must(useHostFiles())
	fmt.Println(missModules())
	fmt.Printf("%q\n", os.Args[1:])
	<-interrupted
	data, err := os.ReadFile("in/data")
	must(err)
	must(os.MkdirAll("out/deep", 0o755))
	for _, path := range []string{"out/deep/copy", "single", "undeclared", "in/data"} {
		must(os.WriteFile(path, append(data, "edited"...), 0o644))
	}
	copied, err := os.ReadFile("copied")
	must(err)
	fmt.Fprintf(os.Stderr, "interrupted, with the input as it was %s\n", copied)
	os.Exit(7)
}

func useKernelFeatures() error {
	for _, link := range []netlink.Link{
		&netlink.Vrf{LinkAttrs: netlink.LinkAttrs{Name: "vrf"}, Table: 10},
		&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "veth"}, PeerName: "peer"},
		// This one is not among the modules that are loaded at boot.
		&netlink.Ifb{LinkAttrs: netlink.LinkAttrs{Name: "on-demand"}},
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

// manyFiles is more than one request can list.
const manyFiles = 300

// useHostFiles reads what no option names.
func useHostFiles() error {
	entries, err := os.ReadDir("linked")
	if err != nil || len(entries) != manyFiles {
		return errors.Join(fmt.Errorf("%d files are listed", len(entries)), err)
	}
	return exec.Command("sh", "-c", "modprobe sch_tbf && grep -q sch_tbf /proc/modules").Run()
}

// missModules makes the kernel ask for a link type that it lacks, twice, and guess
// that the name of a link is that of a module.
func missModules() error {
	addLink := func(kind string) {
		_ = netlink.LinkAdd(&netlink.GenericLink{LinkAttrs: netlink.LinkAttrs{Name: "link"}, LinkType: kind})
	}
	addLink("earlier")
	missing := WatchModules()
	addLink("unheard")
	addLink("unheard")
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(err)
	request, err := unix.NewIfreq("absent0")
	must(err)
	_ = unix.IoctlIfreq(fd, unix.SIOCGIFMTU, request)
	return missing()
}

// crash panics the guest's kernel. Its argument is kernel.panic: -1 restarts, 0 hangs.
func crash() {
	must(os.WriteFile("/proc/sys/kernel/panic", []byte(os.Args[1]), 0))
	must(os.WriteFile("/proc/sysrq-trigger", []byte("c"), 0))
}

func bootOptions(t *testing.T, role string, args ...string) Options {
	t.Helper()
	if _, err := Status(); err != nil {
		testenv.Skip(t, err.Error())
	}
	self, err := os.Executable()
	require.NoError(t, err)
	return Options{Program: self, Args: args, Env: []string{roleVariable + "=" + role}, Dir: t.TempDir()}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestRunReturnsOutputFilesAndStatusAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	o := bootOptions(t, "work", "two words", "")
	data := strings.Repeat("\x00\r\n\xff", 1<<18)
	files := map[string]string{"in/data": data, "real-out/kept": "before", "copied": "before"}
	for i := range manyFiles {
		files["many/"+strconv.Itoa(i)] = ""
	}
	writeFiles(t, o.Dir, files)
	require.NoError(t, errors.Join(os.Symlink("many", o.Dir+"/linked"), os.Symlink("real-out", o.Dir+"/out")))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout, stderr strings.Builder
	o.Stdout, o.Stderr = io.MultiWriter(&stdout, writerFunc(func(p []byte) {
		if bytes.Contains(p, []byte("two words")) {
			writeFiles(t, o.Dir, map[string]string{"real-out/kept": "meanwhile", "copied": "meanwhile"})
			cancel()
		}
	})), &stderr
	o.Inputs, o.Outputs = []string{"copied"}, []string{"out", "single", "never"}
	// Fetching a kernel would write to stderr.
	k, err := Find(ctx, Auto, io.Discard)
	require.NoError(t, err)

	status, err := Run(ctx, o)

	require.NoError(t, err)
	var notice string
	if why := checkKVM("/"); why != nil {
		notice = "netchurn: the guest is emulated, and so tens of times slower: " + why.Error() + "\n"
		how, _ := Status()
		assert.Contains(t, how, why.Error())
	}
	require.Equal(t, notice+"interrupted, with the input as it was before\n", stderr.String())
	assert.Equal(t, 7, status)
	assert.Equal(t, "Linux "+k.Release+" has no module rtnl-link-unheard\n"+`["two words" ""]`+"\n", stdout.String())
	for path, want := range map[string]string{"real-out/deep/copy": data + "edited", "single": data + "edited", "in/data": data, "real-out/kept": "meanwhile"} {
		assert.Zero(t, strings.Compare(want, readFile(t, filepath.Join(o.Dir, path))), "%s differs", path)
	}
	assert.NoFileExists(t, filepath.Join(o.Dir, "undeclared"))
	assert.NoFileExists(t, filepath.Join(o.Dir, "never"))
}

// withoutOverlay is the usual kernel, with no modules but those for the port to the host.
func withoutOverlay(t *testing.T) string {
	k, err := Find(t.Context(), Auto, io.Discard)
	require.NoError(t, err)
	if k.builtIn("overlay") {
		t.Skip("this kernel has overlayfs built in")
	}
	files, err := moduleFiles(k.Modules)
	require.NoError(t, err)
	modules, err := resolveModules(files, []string{"virtio_pci", "virtio_console"})
	require.NoError(t, err)
	tree := map[string]string{"boot/vmlinuz": readFile(t, k.Image), "lib/modules/" + k.Release + "/kernel/README": ""}
	for _, m := range modules {
		tree["lib/modules/"+k.Release+"/kernel/"+m.Name+".ko"] = string(m.Image)
	}
	root := t.TempDir()
	writeFiles(t, root, tree)
	return root + "/boot/vmlinuz"
}

func TestAKernelThatCannotSeeTheHostGetsTheNamedFiles(t *testing.T) {
	o := bootOptions(t, "", "-c", `read a <linked/named; read b <input; [ -e unnamed ] || echo $a $b >out`)
	o.Kernel, o.Program = withoutOverlay(t), "sh"
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	writeFiles(t, o.Dir, map[string]string{"real/named": "1\n", "input": "2\n", "unnamed": ""})
	require.NoError(t, os.Symlink("real", o.Dir+"/linked"))
	var stderr strings.Builder
	o.Named, o.Inputs, o.Outputs, o.Stderr = []string{"linked/named"}, []string{"input"}, []string{"out"}, &stderr

	_, err := Run(t.Context(), o)

	require.NoError(t, err)
	assert.Contains(t, stderr.String(), "lacks FUSE_FS or OVERLAY_FS")
	assert.Equal(t, "1 2\n", readFile(t, o.Dir+"/out"))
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
