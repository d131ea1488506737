package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// memoryMiB is what the guest has besides its files. The host pays only for
// the pages that are used.
const memoryMiB = 2048

const commandLine = "console=ttyS0 quiet" +
	// A broken kernel ends the guest at once.
	" panic=-1 oops=panic sysctl.kernel.hung_task_panic=1" +
	// These cut the time to boot, and to tear namespaces down.
	" mitigations=off cryptomgr.notests=1 rcupdate.rcu_expedited=1 init_on_alloc=0" +
	// The timer check fails by chance when the host is busy.
	" no_timer_check tsc=reliable" +
	// Neighbours are counted across all namespaces.
	" sysctl.net.ipv4.neigh.default.gc_thresh3=262144 sysctl.net.ipv6.neigh.default.gc_thresh3=262144"

func findQEMU() (string, error) {
	if runtime.GOARCH != "amd64" {
		return "", fmt.Errorf("guests need an x86-64 host, not %s: run on a kernel that has the features", runtime.GOARCH)
	}
	path, err := exec.LookPath("qemu-system-x86_64")
	if err != nil {
		return "", errors.New("qemu-system-x86_64 is not in PATH: install QEMU (on Debian and Ubuntu, apt-get install qemu-system-x86)")
	}
	return path, nil
}

// hasKVM asks the CPU too: some micro-VMs have a /dev/kvm that cannot run a stock kernel.
func hasKVM() bool {
	cpu, _ := os.ReadFile("/proc/cpuinfo")
	if !regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)( |$)`).Match(cpu) {
		return false
	}
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	return err == nil && kvm.Close() == nil
}

// qemuArgs expects the port as descriptor 3 and the initramfs as 4.
func qemuArgs(image string, initramfsSize int64, kvm bool) []string {
	// Emulation gets one CPU, because before QEMU 8.1 a second can run stale code
	// while the kernel patches itself for a probe. Without ERMS the kernel
	// copies by words, which is far cheaper to emulate than by bytes.
	accel, cpu, cpus := "tcg", "max,la57=off,erms=off,fsrm=off", 1
	if kvm {
		accel, cpu, cpus = "kvm", "host", min(runtime.NumCPU(), 8)
	}
	return []string{
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		"-accel", accel, "-cpu", cpu, "-smp", strconv.Itoa(cpus),
		"-m", strconv.FormatInt(memoryMiB+2*(initramfsSize>>20), 10),
		"-kernel", image, "-initrd", "/proc/self/fd/4", "-append", commandLine,
		"-serial", "stdio",
		"-chardev", "socket,id=port,fd=3",
		"-device", "virtio-serial-pci,max_ports=2",
		"-device", "virtserialport,chardev=port,name=" + portName,
	}
}

// machine is a running QEMU.
type machine struct {
	qemu *exec.Cmd
	port *os.File
	// console may be read once exited is closed.
	console tail
	exited  chan struct{}
}

func boot(qemu string, k Kernel, initramfs *os.File) (*machine, error) {
	info, err := initramfs.Stat()
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "port")
	defer theirs.Close()
	m := &machine{
		qemu:   exec.Command(qemu, qemuArgs(k.Image, info.Size(), hasKVM())...),
		port:   os.NewFile(uintptr(pair[0]), "port"),
		exited: make(chan struct{}),
	}
	m.qemu.ExtraFiles = []*os.File{theirs, initramfs}
	m.qemu.Stdout, m.qemu.Stderr = &m.console, &m.console
	// In a process group of its own, QEMU does not hear the terminal's Ctrl-C.
	m.qemu.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}

	started := make(chan error)
	go func() {
		defer close(m.exited)
		// Pdeathsig follows the thread, which therefore has to outlive QEMU.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := m.qemu.Start()
		started <- err
		if err == nil {
			_ = m.qemu.Wait() // The port tells whether the guest did its job.
		}
	}()
	if err := <-started; err != nil {
		return nil, errors.Join(err, m.port.Close())
	}
	return m, nil
}

// stop may be called more than once.
func (m *machine) stop() {
	_ = m.qemu.Process.Kill()
	<-m.exited
	_ = m.port.Close()
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	const limit = 32 << 10
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-limit):]
	return len(p), nil
}

func (t *tail) String() string {
	return strings.TrimSpace(strings.ReplaceAll(string(t.kept), "\r", ""))
}
