package cluster

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// xfrmStat watches a namespace's XFRM counters.
type xfrmStat struct {
	fd int
	// last is the file as it was last read; current means that no drop can have
	// gone unseen since.
	last    []byte
	current bool
}

func (x *xfrmStat) open() (err error) {
	x.fd, err = unix.Open("/proc/thread-self/net/xfrm_stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("open xfrm_stat: %w", err)
	}
	return nil
}

func (x *xfrmStat) forget() { x.current = false }

// risen names the first counter that rose since the last call, if any did.
func (x *xfrmStat) risen() (string, error) {
	if x.fd < 0 {
		return "", nil
	}
	now := make([]byte, 2048)
	n, err := unix.Pread(x.fd, now, 0)
	if err != nil {
		return "", fmt.Errorf("read xfrm_stat: %w", err)
	}
	before := x.last
	x.last, x.current = now[:n], true
	for line := range bytes.Lines(x.last) {
		var same bool
		if before, same = bytes.CutPrefix(before, line); !same {
			return string(bytes.Fields(line)[0]), nil
		}
	}
	return "", nil
}
