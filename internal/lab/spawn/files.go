package spawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// Files is a node's mount namespace. The host shows in it read-only. The node has its own
// /var, which outlasts a reboot, and /run, /tmp, /sys, /proc and processes, which do not.
// From its first daemon on, it can also write to /etc and /opt, and those writes outlast a reboot.
type Files struct {
	ctx       context.Context
	processes atomic.Pointer[processes]

	// mu is held while the mounts change, so that daemons can be started from any goroutine.
	mu sync.Mutex
	// machine is nil on an island.
	machine   Machine
	namespace int
	root      int
	// writable are the folders of the host that have an overlay.
	writable []string
	// named are the sandboxes that have a path.
	named map[string]bool
}

// Machine is a kernel.Machine on which outside programs can run.
type Machine interface {
	kernel.Machine
	// Taint says that the machine may be changed in any way. It is then replaced
	// at a reboot, and never reused.
	Taint()
	// ProgramRan says that the machine's state must be read anew, and that the
	// program's drops are not to be blamed on the next probe.
	ProgramRan()
}

// NewFiles returns the files of a node that has not booted: call Use before Run.
// The end of ctx kills the programs that are running.
func NewFiles(ctx context.Context) *Files { return &Files{ctx: ctx, namespace: -1, root: -1} }

// Blank returns the files of another node, whose programs end when this one's do.
func (f *Files) Blank() *Files { return NewFiles(f.ctx) }

// Use names the node's present machine. A change of machine is a reboot.
func (f *Files) Use(m kernel.Machine) error {
	machine, ok := m.(Machine)
	if !ok {
		return fmt.Errorf("a %T cannot run programs", m)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.machine == machine {
		return nil
	}
	machine.Taint()
	resident := func() (*processes, error) {
		return kernel.Load(machine, func(kernel.Machine) (*processes, error) { return startProcesses() })
	}
	if err := onSpareThread(func() error { return machine.Do(func() error { return f.boot(resident) }) }); err != nil {
		return err
	}
	f.machine, f.named = machine, map[string]bool{}
	return nil
}

// Path is where this process finds an absolute path of the node.
func (f *Files) Path(path string) string { return fmt.Sprintf("/proc/self/fd/%d%s", f.root, path) }

// Close ends the node's processes, and lets go of the mount namespace with its files.
func (f *Files) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.release()
}

func (f *Files) release() error {
	f.writable = nil
	err := f.processes.Load().Close()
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

// boot must be called in the node's network namespace, since sysfs shows that of the
// thread that mounts it.
func (f *Files) boot(start func() (*processes, error)) error {
	if f.namespace < 0 {
		if err := f.create(); err != nil {
			return errors.Join(err, f.release())
		}
	} else if err := f.unmountVolatile(); err != nil {
		return err
	}
	started, err := start()
	if err != nil {
		return err
	}
	f.processes.Store(started)
	return errors.Join(mount("sysfs", "/sys"), mount("bpf", "/sys/fs/bpf"), mount("tmpfs", "/tmp"), mount("tmpfs", "/run"),
		os.Mkdir(netnsFolder, 0o755), os.Mkdir("/run/lock", 0o755))
}

func (f *Files) unmountVolatile() error {
	if err := f.enter(); err != nil {
		return err
	}
	for _, path := range []string{"/proc", "/sys", "/tmp", "/run"} {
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

// readOnlyPrivate keeps writes, and later mounts, from reaching the host.
var readOnlyPrivate = unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}

func (f *Files) create() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &readOnlyPrivate); err != nil {
		return fmt.Errorf("make the host's files read-only: %w", err)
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
