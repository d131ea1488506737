package spawn

import (
	"bytes"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// The states of a thread, as /proc gives them.
const (
	running         = 'R'
	sleeping        = 'S'
	uninterruptible = 'D'
	stopped         = 'T'
)

type thread struct {
	id    int
	state byte
	cpu   time.Duration
}

// threads lists the threads of every process in the tree but the first.
func (t *tree) threads() (all []thread) {
	withFD(t.proc, func(proc int) {
		buffer := make([]byte, 4096)
		for _, process := range listIDs(proc, ".", buffer) {
			if process == 1 {
				continue
			}
			tasks := strconv.Itoa(process) + "/task/"
			for _, id := range listIDs(proc, tasks, buffer) {
				all = append(all, readThread(proc, tasks, id, buffer))
			}
		}
	})
	return all
}

// readThread takes a thread that has just ended to be running.
func readThread(proc int, tasks string, id int, buffer []byte) thread {
	t, folder := thread{id: id, state: running}, tasks+strconv.Itoa(id)
	// The state follows the thread's name, which is in brackets and may hold any character.
	stat := readAt(proc, folder+"/stat", buffer)
	if i := bytes.LastIndexByte(stat, ')'); i >= 0 && i+2 < len(stat) {
		t.state = stat[i+2]
	}
	first, _, _ := bytes.Cut(readAt(proc, folder+"/schedstat", buffer), []byte(" "))
	nanoseconds, _ := strconv.ParseInt(string(first), 10, 64)
	t.cpu = time.Duration(nanoseconds)
	return t
}

// readAt returns the start of a file, or nothing if it is gone.
func readAt(folder int, path string, buffer []byte) []byte {
	fd, err := unix.Openat(folder, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// listIDs returns the names in a folder that are numbers.
func listIDs(folder int, path string, buffer []byte) (ids []int) {
	fd, err := unix.Openat(folder, path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	for {
		n, _ := unix.ReadDirent(fd, buffer)
		if n <= 0 {
			return ids
		}
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			if id, err := strconv.Atoi(name); err == nil {
				ids = append(ids, id)
			}
		}
	}
}
