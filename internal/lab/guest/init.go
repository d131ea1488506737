package guest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Inside reports whether this process runs in a guest.
func Inside() bool {
	_, err := os.Stat(jobFile)
	return err == nil
}

// Init never returns in a guest's first process, and does nothing in any other.
// A binary that calls Run calls Init first thing in main.
func Init() {
	if os.Getpid() != 1 || !Inside() {
		return
	}
	fmt.Fprintln(os.Stderr, "netchurn init:", serve())
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART) // QEMU exits rather than restart.
	os.Exit(1)
}

// serve returns only if the host cannot be reached: otherwise the host ends
// the guest once it has read the last message.
func serve() error {
	if err := mountAll(); err != nil {
		return err
	}
	if err := loadModules(); err != nil {
		return err
	}
	port, err := openPort()
	if err != nil {
		return err
	}
	host := &sender{encoder: gob.NewEncoder(port)}
	go func() {
		status, err := runJob(host, port)
		last := message{Kind: msgExit, Status: status}
		if err != nil {
			last = message{Kind: msgFailure, Data: []byte(err.Error())}
		}
		_ = host.send(last) // The next heartbeat fails too.
	}()
	for beat := time.Tick(heartbeatEvery); ; <-beat {
		if err := host.send(message{Kind: msgHeartbeat}); err != nil {
			return err
		}
	}
}

// The root is a tmpfs already. Another on /tmp would hide the inputs there.
var mounts = []struct{ fstype, target string }{
	{"proc", "/proc"},
	{"sysfs", "/sys"},
	{"devtmpfs", "/dev"},
	{"tracefs", "/sys/kernel/tracing"},
}

func mountAll() error {
	for _, m := range mounts {
		err := unix.Mount(m.fstype, m.target, m.fstype, 0, "")
		// A kernel may be built without tracing, and then has no such folder.
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	return errors.Join(
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
	)
}

// loadModules relies on the files' names being in dependency order.
func loadModules() error {
	paths, _ := filepath.Glob(modulesDir + "/*")
	for _, path := range paths {
		image, err := os.ReadFile(path)
		if err == nil {
			err = unix.InitModule(image, "")
		}
		if err != nil && !errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("load module %s: %w", filepath.Base(path), err)
		}
	}
	return nil
}

// openPort polls, since the driver learns of ports and their names in the background.
func openPort() (*os.File, error) {
	for end := time.Now().Add(maxSilence / 2); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		paths, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
		for _, path := range paths {
			if name, _ := os.ReadFile(path); strings.TrimSpace(string(name)) == portName {
				return os.OpenFile("/dev/"+filepath.Base(filepath.Dir(path)), os.O_RDWR, 0)
			}
		}
	}
	return nil, errors.New("find the port to the host: the kernel needs virtio_pci and virtio_console, built in or as modules")
}

// prepare gives the guest what a booted distribution would have, and room for
// a large cluster.
func prepare() error {
	const descriptors = 1 << 20
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: descriptors}); err != nil {
		return fmt.Errorf("raise the descriptor limit: %w", err)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}); err != nil {
		return fmt.Errorf("set lo up: %w", err)
	}
	return nil
}
