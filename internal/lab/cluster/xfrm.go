package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/internal/ipheader"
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

// isLeftToEngine reports whether a packet that the machine has taken in and freed is ESP of
// which a resident has read a copy.
func (m *Machine) isLeftToEngine(e *Event) bool {
	takes := func(r resident) bool {
		engine, ok := r.Resident.(probing.ESPEngine)
		return ok && engine.TakesESP()
	}
	if !slices.ContainsFunc(m.residents, takes) {
		return false
	}
	// The event may end before the ESP header, and a counter is named only for the first of several drops.
	var ip ipheader.Header
	return e.Counter == "XfrmInNoStates" || e.Counter == "XfrmInHdrError" ||
		ip.Decode(e.Packet, e.EtherType == unix.ETH_P_IPV6) && ip.Protocol == layers.IPProtocolESP && e.Drop.Reason == "NOT_SPECIFIED"
}
