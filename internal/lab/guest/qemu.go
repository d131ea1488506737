package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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

// qemuArgs expects the initramfs as descriptor 3, and the ports after it.
func qemuArgs(image string, initramfsSize int64, kvm bool) []string {
	// Emulation gets one CPU, because before QEMU 8.1 a second can run stale code
	// while the kernel patches itself for a probe. Without ERMS the kernel
	// copies by words, which is far cheaper to emulate than by bytes.
	accel, cpu, cpus := "tcg", "max,la57=off,erms=off,fsrm=off", 1
	if kvm {
		accel, cpu, cpus = "kvm", "host", min(runtime.NumCPU(), 8)
	}
	args := []string{
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		"-accel", accel, "-cpu", cpu, "-smp", strconv.Itoa(cpus),
		"-m", strconv.FormatInt(memoryMiB+2*(initramfsSize>>20), 10),
		"-kernel", image, "-initrd", "/proc/self/fd/3", "-append", commandLine,
		"-serial", "stdio",
		// The first port is kept for a console.
		"-device", "virtio-serial-pci,max_ports=" + strconv.Itoa(1+len(ports)),
	}
	for i, name := range ports {
		args = append(args,
			"-chardev", fmt.Sprintf("socket,id=%s,fd=%d", name, 4+i),
			"-device", fmt.Sprintf("virtserialport,chardev=%s,name=%[1]s", name))
	}
	return args
}

// machine is a running QEMU.
type machine struct {
	qemu  *exec.Cmd
	ports map[string]*os.File
	// console may be read once exited is closed.
	console tail
	exited  chan struct{}
}

func boot(qemu string, k Kernel, initramfs *os.File, kvm bool) (*machine, error) {
	info, err := initramfs.Stat()
	if err != nil {
		return nil, err
	}
	m := &machine{
		qemu:   exec.Command(qemu, qemuArgs(k.Image, info.Size(), kvm)...),
		ports:  map[string]*os.File{},
		exited: make(chan struct{}),
	}
	m.qemu.ExtraFiles = []*os.File{initramfs}
	for _, name := range ports {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			m.closePorts()
			return nil, err
		}
		theirs := os.NewFile(uintptr(pair[1]), name)
		defer theirs.Close()
		m.ports[name], m.qemu.ExtraFiles = os.NewFile(uintptr(pair[0]), name), append(m.qemu.ExtraFiles, theirs)
	}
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
		m.closePorts()
		return nil, err
	}
	return m, nil
}

// stop may be called more than once.
func (m *machine) stop() {
	_ = m.qemu.Process.Kill()
	<-m.exited
	m.closePorts()
}

func (m *machine) closePorts() {
	for _, port := range m.ports {
		_ = port.Close()
	}
}

// serve answers the guest on a port, in the background, until the machine stops. If the
// server fails earlier, the guest finds the port closed and says so.
func (m *machine) serve(name string, server func(io.ReadWriter) error) {
	go func() {
		defer m.ports[name].Close()
		_ = server(m.ports[name])
	}()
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
