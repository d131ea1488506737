package bpftests

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

func openSocket(tb testing.TB, in cluster.Endpoint, domain, kind int) int {
	fd, err := in.Socket(domain, kind, 0)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, unix.Close(fd)) })
	return fd
}

// inbox is a UDP socket on dstPort, for both families.
type inbox struct {
	fd     int
	buffer [2048]byte
}

func listen(tb testing.TB, in cluster.Endpoint) *inbox {
	fd := openSocket(tb, in, unix.AF_INET6, unix.SOCK_DGRAM)
	require.NoError(tb, unix.Bind(fd, &unix.SockaddrInet6{Port: dstPort}))
	return &inbox{fd: fd}
}

// await returns the next datagram, which is normally there already.
func (in *inbox) await(tb testing.TB) []byte {
	const patience = 10_000 // ms
	for {
		size, err := unix.Read(in.fd, in.buffer[:])
		if err == nil {
			return in.buffer[:size]
		}
		require.ErrorIs(tb, err, unix.EAGAIN)
		if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(in.fd), Events: unix.POLLIN}}, patience); err != unix.EINTR {
			require.Equal(tb, 1, ready, "no datagram arrived: %v", err)
		}
	}
}

// sendTo sends a datagram to dstPort at an address of the sandbox's network.
func sendTo(tb testing.TB, from cluster.Endpoint, to []byte, payload string) error {
	if len(to) == 4 {
		fd := openSocket(tb, from, unix.AF_INET, unix.SOCK_DGRAM)
		return unix.Sendto(fd, []byte(payload), 0, &unix.SockaddrInet4{Addr: [4]byte(to), Port: dstPort})
	}
	fd := openSocket(tb, from, unix.AF_INET6, unix.SOCK_DGRAM)
	return unix.Sendto(fd, []byte(payload), 0, &unix.SockaddrInet6{Addr: [16]byte(to), Port: dstPort})
}

// receivedAt returns the frames that reached a place.
func receivedAt(events []cluster.Event, place string) (packets [][]byte) {
	for _, event := range events {
		if event.Hop.Point == kernel.Received && event.Hop.Place == place {
			packets = append(packets, event.Packet)
		}
	}
	return packets
}
