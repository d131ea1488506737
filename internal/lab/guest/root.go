package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A job's root is an overlay of three layers. From the top they are what the job has
// written, the initramfs, and the host's files.
const (
	scratchDir = "/.netchurn/scratch"
	writtenDir = scratchDir + "/written"
	hostDir    = "/.netchurn/host"
)

type mount struct{ fstype, target string }

// mounts are the folders that a guest has of its own.
var mounts = []mount{
	{"proc", "/proc"},
	{"sysfs", "/sys"},
	{"devtmpfs", "/dev"},
	{"devpts", "/dev/pts"},
	{"tmpfs", "/dev/shm"},
	{"tracefs", "/sys/kernel/tracing"},
}

func isGuestsOwn(path string) bool {
	return slices.ContainsFunc(mounts, func(m mount) bool { return within(m.target, path) })
}

func mountOwnFolders() error {
	for _, m := range mounts {
		_ = os.Mkdir(m.target, 0o755) // Most of them exist.
		err := unix.Mount(m.fstype, m.target, m.fstype, 0, "")
		// A kernel may be built without tracing, or without terminals.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	return nil
}

// canSeeHost reports whether the guest's kernel has the file systems for that root.
func canSeeHost() bool {
	known, _ := os.ReadFile("/proc/filesystems")
	return bytes.Contains(known, []byte("\tfuse\n")) && bytes.Contains(known, []byte("\toverlay\n"))
}

// enterRoot moves this process into the job's root, and leaves init in the initramfs.
// It returns the path at which the top layer can still be read.
func enterRoot() (written string, err error) {
	const workDir, rootDir = scratchDir + "/work", scratchDir + "/root"
	if err := unix.Mount("scratch", scratchDir, "tmpfs", 0, ""); err != nil {
		return "", fmt.Errorf("mount %s: %w", scratchDir, err)
	}
	if err := errors.Join(os.Mkdir(writtenDir, 0o755), os.Mkdir(workDir, 0o755), os.Mkdir(rootDir, 0o755)); err != nil {
		return "", err
	}
	layers := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=/:%s", writtenDir, workDir, hostDir)
	if err := unix.Mount("root", rootDir, "overlay", 0, layers); err != nil {
		return "", fmt.Errorf("mount the overlay: %w", err)
	}
	// A process that joins a mount namespace starts at what is mounted on top of /,
	// so a chroot alone would not hold for the programs of a node.
	if err := errors.Join(unix.Chdir(rootDir), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot(".")); err != nil {
		return "", fmt.Errorf("enter the overlay: %w", err)
	}
	return "/proc/1/root" + writtenDir, errors.Join(mountOwnFolders(), replaceModprobe())
}

// replaceModprobe serves scripts, since the host's modprobe knows only the host's kernel.
func replaceModprobe() error {
	const path = "/sbin/modprobe"
	_ = os.Remove(path) // The host may have none.
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(modprobePath, path))
}
