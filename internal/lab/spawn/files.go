package spawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
)

// Files is a node's mount namespace. The host shows in it read-only. The node has
// its own /var, which outlasts a reboot, and /run, /tmp and /sys, which do not.
type Files struct {
	ctx       context.Context
	machine   kernel.Machine
	namespace int
	root      int
	// named are the sandboxes that have a path.
	named map[string]bool
}

// nodeFiles is the state of a run.
type nodeFiles map[sim.Node]*Files

func (all *nodeFiles) Close() error {
	var errs []error
	for _, f := range *all {
		errs = append(errs, f.close())
	}
	clear(*all)
	return errors.Join(errs...)
}

// FilesOf returns the node's files, for as long as it does not reboot.
func FilesOf(w sim.World, node sim.Node) (*Files, error) {
	all := sim.State[nodeFiles](w)
	if *all == nil {
		*all = nodeFiles{}
	}
	f := (*all)[node]
	if f == nil {
		for old, f := range *all {
			if w.Node(old.Name()) != old {
				_ = f.close() // Its machine is gone, so nothing is lost.
				delete(*all, old)
			}
		}
		f = &Files{ctx: context.Background(), namespace: -1, root: -1}
		if run, ok := w.(interface{ Context() context.Context }); ok {
			f.ctx = run.Context()
		}
		(*all)[node] = f
	}
	if f.machine == node.Machine() {
		return f, nil
	}
	// A tainted machine is replaced at a reboot, which is how one shows here.
	if m, ok := node.Machine().(interface{ Taint() }); ok {
		m.Taint()
	}
	if err := onSpareThread(func() error { return f.boot(node.Machine()) }); err != nil {
		return nil, fmt.Errorf("give node/%s folders of its own: %w", node.Name(), err)
	}
	f.machine, f.named = node.Machine(), map[string]bool{}
	return f, nil
}

// Path is where this process finds an absolute path of the node.
func (f *Files) Path(path string) string { return descriptorPath(f.root) + path }

func descriptorPath(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd) }

func (f *Files) close() (err error) {
	for _, fd := range []*int{&f.namespace, &f.root} {
		if *fd >= 0 {
			err = errors.Join(err, unix.Close(*fd))
			*fd = -1
		}
	}
	return err
}

// onSpareThread runs f on a thread that ends with it, since a thread cannot go
// back to sharing its mounts with the others.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread cannot end. Holding it makes the next try get another.
			defer runtime.UnlockOSThread()
			done <- onSpareThread(f)
			return
		}
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}

func (f *Files) boot(m kernel.Machine) error {
	if err := unix.Setns(m.FD(), unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("enter the network namespace: %w", err)
	}
	if f.namespace < 0 {
		if err := f.create(); err != nil {
			return errors.Join(err, f.close())
		}
	} else if err := f.powerOff(); err != nil {
		return err
	}
	return errors.Join(mount("sysfs", "/sys"), mount("bpf", "/sys/fs/bpf"), mount("tmpfs", "/tmp"), mount("tmpfs", "/run"),
		os.Mkdir(netnsFolder, 0o755), os.Mkdir("/run/lock", 0o755))
}

func (f *Files) powerOff() error {
	if err := f.enter(); err != nil {
		return err
	}
	for _, path := range []string{"/sys", "/tmp", "/run"} {
		if err := unix.Unmount(path, unix.MNT_DETACH); err != nil {
			return fmt.Errorf("unmount %s: %w", path, err)
		}
	}
	return nil
}

func mount(fstype, path string) error {
	if err := unix.Mount("netchurn", path, fstype, 0, ""); err != nil {
		return fmt.Errorf("mount %s: %w", path, err)
	}
	return nil
}

func (f *Files) enter() error {
	if err := unix.Setns(f.namespace, unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("enter the mount namespace: %w", err)
	}
	return nil
}

// sealed keeps writes, and later mounts, from reaching the host.
var sealed = unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}

func (f *Files) create() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &sealed); err != nil {
		return fmt.Errorf("make the host's files read-only: %w", err)
	}
	// Plugins set the sysctls of their network namespace.
	if err := unix.MountSetattr(unix.AT_FDCWD, "/proc", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("make /proc writable: %w", err)
	}
	if f.namespace, err = unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("open the mount namespace: %w", err)
	}
	if err := mount("tmpfs", "/var"); err != nil {
		return err
	}
	if f.root, err = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("open the root folder: %w", err)
	}
	return errors.Join(os.MkdirAll("/var/lib/cni", 0o755), os.Mkdir("/var/log", 0o755), os.Mkdir("/var/tmp", 0o777),
		os.Symlink("../run", "/var/run"), os.Symlink("../run/lock", "/var/lock"))
}
