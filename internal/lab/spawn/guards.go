package spawn

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// machineWide are the parts of /proc that hold settings of the whole machine. The kernel
// hides most of those under /proc/sys/net from other network namespaces, or makes them
// read-only there, but any namespace can switch nf_hooks_lwtunnel on, and for good.
var machineWide = []string{
	"/proc/sys/net/netfilter/nf_hooks_lwtunnel",
	"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi", "/proc/mtrr", "/proc/dynamic_debug",
}

// guardSettings makes machine-wide settings read-only in the calling thread's mounts,
// which must be a daemon's own.
func guardSettings() error {
	// This mount stays writable when the folder around it does not.
	if err := bindPath("/proc/sys/net", "/proc/sys/net"); err != nil {
		return err
	}
	for _, path := range machineWide {
		err := bindPath(path, path)
		if err == nil {
			err = makeReadOnly(path)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return makeReadOnly("/sys")
}

func bindPath(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}

// makeReadOnly leaves the mounts below the path as they are.
func makeReadOnly(path string) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &readOnlyPrivate); err != nil {
		return fmt.Errorf("make %s read-only: %w", path, err)
	}
	return nil
}

// boundSockets finds the files of the Unix sockets in the calling thread's network namespace.
func boundSockets() (map[string]os.FileInfo, error) {
	table, err := os.ReadFile("/proc/thread-self/net/unix")
	sockets := map[string]os.FileInfo{}
	for line := range strings.Lines(string(table)) {
		_, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named {
			continue
		}
		if info, err := os.Stat("/" + path); err == nil && info.Mode().Type() == os.ModeSocket {
			sockets["/"+path] = info
		}
	}
	return sockets, err
}

// hideSockets covers those sockets of the host that show in the calling thread's mounts,
// since a read-only mount does not keep a program from connecting.
func hideSockets(sockets map[string]os.FileInfo) error {
	for path, onHost := range sockets {
		if info, err := os.Stat(path); err != nil || !os.SameFile(info, onHost) {
			continue
		}
		if err := bindPath(os.DevNull, path); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

// dropCapabilities takes the power to load modules, set the clock and reboot from the
// calling thread, and from all that it starts.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	err := unix.Capget(&header, &sets[0])
	for _, capability := range []uintptr{unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_BOOT} {
		err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
		sets[0].Inheritable &^= 1 << capability
	}
	if err == nil {
		err = unix.Capset(&header, &sets[0])
	}
	if err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}
