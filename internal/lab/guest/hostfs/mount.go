package hostfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Mount shows at target what Serve offers at the other end of the port, for as long
// as this process lives. The channel gets an error if the two lose touch.
//
// The process must not start a program from those files: Go holds up other
// goroutines until an exec is done, and the exec would wait for them.
func Mount(port io.ReadWriter, target string) (<-chan error, error) {
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/fuse: %w", err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other,default_permissions", fd, unix.S_IFDIR)
	if err := unix.Mount("host", target, "fuse", unix.MS_RDONLY, options); err != nil {
		return nil, errors.Join(fmt.Errorf("mount FUSE: %w", err), unix.Close(fd))
	}
	// Only a device that is mounted can be polled, so it becomes a File now.
	device := os.NewFile(uintptr(fd), "/dev/fuse")
	failed := make(chan error, 2)
	go func() { failed <- passRequests(port, device) }()
	go func() { failed <- passReplies(device, bufio.NewReaderSize(port, maxMessage)) }()
	return failed, nil
}

func passRequests(port io.Writer, device io.Reader) error {
	for buffer := make([]byte, maxMessage); ; {
		size, err := device.Read(buffer)
		if err == nil {
			_, err = port.Write(buffer[:size])
		}
		if err != nil {
			return fmt.Errorf("ask the host for a file: %w", err)
		}
	}
}

// passReplies gives the kernel each reply in one write, as it demands.
func passReplies(device io.Writer, port io.Reader) error {
	for buffer := make([]byte, maxMessage); ; {
		reply, err := readMessage(port, buffer)
		if err == nil {
			_, err = device.Write(reply)
		}
		// The kernel has forgotten the request of a process that was killed.
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("receive a file from the host: %w", err)
		}
	}
}
