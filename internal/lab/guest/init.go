package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/guest/hostfs"
)

// Inside reports whether this process runs in a guest.
func Inside() bool {
	_, err := os.Stat(jobFile)
	return err == nil
}

// Init never returns in a guest's init, supervisor or modprobe, and does nothing in
// any other process. A binary that calls Run calls Init first thing in main.
func Init() {
	switch name := filepath.Base(os.Args[0]); {
	case !Inside():
	case name == filepath.Base(modprobePath):
		if err := modprobe(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "modprobe:", err)
			os.Exit(1)
		}
		os.Exit(0)
	case name == supervisorName:
		halt(supervise())
	case name == filepath.Base(initPath) && os.Getpid() == 1:
		halt(runInit())
	}
}

// halt leaves the error on the console, which the host shows.
func halt(err error) {
	fmt.Fprintln(os.Stderr, "netchurn init:", err)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART) // QEMU exits rather than restart.
	os.Exit(1)
}

// runInit gets modules and files from the host, for as long as the guest lives. It
// uses none of those files itself, and leaves the job to the supervisor.
func runInit() error {
	if err := mountOwnFolders(); err != nil {
		return err
	}
	if err := errors.Join(linkStandardStreams(), loadBootModules()); err != nil {
		return err
	}
	port, err := openPort(modulesPort)
	if err != nil {
		return err
	}
	if err := startLoader(port); err != nil {
		return fmt.Errorf("load modules on demand: %w", err)
	}
	var lostHost <-chan error
	if canSeeHost() {
		if port, err = openPort(filesPort); err != nil {
			return err
		}
		if lostHost, err = hostfs.Mount(port, hostDir); err != nil {
			return err
		}
	}
	supervisor, err := os.StartProcess(initPath, []string{supervisorName}, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	ended := make(chan error)
	go func() {
		status, err := reapUntil(supervisor.Pid)
		ended <- errors.Join(fmt.Errorf("the supervisor ended with status %d", status), err)
	}()
	select {
	case err = <-lostHost:
	case err = <-ended:
	}
	return err
}

func linkStandardStreams() error {
	return errors.Join(
		os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"),
		os.Symlink("fd/2", "/dev/stderr"),
	)
}

// loadBootModules relies on the files' names being in dependency order.
func loadBootModules() error {
	paths, _ := filepath.Glob(modulesDir + "/*")
	for _, path := range paths {
		image, err := os.ReadFile(path)
		if err == nil {
			err = module{filepath.Base(path), image}.load("")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openPort polls, since the driver learns of ports, their names and their far ends in the background.
func openPort(name string) (*os.File, error) {
	for end := time.Now().Add(maxSilence / 2); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		paths, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
		for _, path := range paths {
			if found, _ := os.ReadFile(path); strings.TrimSpace(string(found)) != name {
				continue
			}
			port, err := os.OpenFile("/dev/"+filepath.Base(filepath.Dir(path)), os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			if isConnected(port) {
				return port, nil
			}
			_ = port.Close()
		}
	}
	return nil, errors.New("find the port to the host: the kernel needs virtio_pci and virtio_console, built in or as modules")
}

// isConnected tells a port with a far end from one whose reads would give EOF.
func isConnected(port *os.File) (connected bool) {
	if raw, err := port.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, err := unix.Poll(state, 0)
			connected = err == nil && state[0].Revents == unix.POLLOUT
		})
	}
	return connected
}
