package bpftests

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// setUplinkOffload decides where a pod's large packets are cut up: at the
// sender's uplink, or not before they have been decapsulated.
func (n *node) setUplinkOffload(on bool) {
	value := &struct{ command, data uint32 }{command: unix.ETHTOOL_STXCSUM}
	if on {
		value.data = 1
	}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(value)}
	copy(request.name[:], n.iface(kernel.Uplink).Name)
	fd := openSocket(n.tb, n.machine, unix.AF_INET, unix.SOCK_DGRAM)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	require.Zero(n.tb, errno)
}

func (n *node) packetsIn(link string) uint64 {
	found, err := n.machine.Netlink().LinkByIndex(n.iface(link).Index)
	require.NoError(n.tb, err)
	return found.Attrs().Statistics.RxPackets
}

// pumpInBackground carries frames between taps until the test ends.
func pumpInBackground(t *testing.T, c *cluster.Cluster) {
	done := make(chan error)
	go func(ctx context.Context) {
		var err error
		for err == nil && ctx.Err() == nil {
			_, err = c.Pump(10 * time.Millisecond)
		}
		done <- err
	}(t.Context())
	t.Cleanup(func() { require.NoError(t, <-done) })
}

func connect(t *testing.T, from, to *cluster.Sandbox, addr netip.Addr) (client, server net.Conn) {
	deadline := time.Now().Add(time.Minute)
	var listener *net.TCPListener
	require.NoError(t, to.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: addr.AsSlice()})
		return err
	}))
	defer listener.Close()
	require.NoError(t, from.Do(func() (err error) {
		client, err = (&net.Dialer{Deadline: deadline}).Dial("tcp", listener.Addr().String())
		return err
	}))
	server, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, errors.Join(client.SetDeadline(deadline), server.SetDeadline(deadline)))
	return client, server
}

func transfer(t *testing.T, from, to *cluster.Sandbox, addr netip.Addr, size int64) {
	client, server := connect(t, from, to, addr)
	defer server.Close()
	sent, received, done := sha256.New(), sha256.New(), make(chan error)
	go func() {
		_, err := io.CopyN(io.MultiWriter(client, sent), rand.NewChaCha8([32]byte{}), size)
		done <- errors.Join(err, client.Close())
	}()
	got, err := io.Copy(received, server)
	require.NoError(t, errors.Join(err, <-done))
	assert.Equal(t, size, got)
	assert.Equal(t, sent.Sum(nil), received.Sum(nil))
}

func testTCP(t *testing.T, size int64) {
	a, b := twoNodes(t, packettest.Start(t))
	pumpInBackground(t, a.cluster)
	// TCP would size its packets by the round-trip time, and so by the machine's load.
	require.NoError(t, b.pods["red9"].Do(func() error {
		return os.WriteFile("/proc/sys/net/ipv4/tcp_min_tso_segs", []byte("32"), 0)
	}))
	// No segment carries a whole MTU, so only packets that are not cut up can be this few.
	fewPackets := uint64(size / kernel.PodMTU)
	for _, offload := range []bool{false, true} {
		b.setUplinkOffload(offload)
		for host, pod := range []string{"red1", "red2"} {
			for _, f := range families {
				t.Run(fmt.Sprintf("%s to %s, uplink offload %t", f, pod, offload), func(t *testing.T) {
					fromPod, onWire := b.packetsIn("red9"), a.packetsIn(kernel.Uplink)
					transfer(t, b.pods["red9"], a.pods[pod], f.host(host+1), size)
					assert.Less(t, b.packetsIn("red9")-fromPod, fewPackets, "packets encapsulated")
					assert.Equal(t, offload, a.packetsIn(kernel.Uplink)-onWire < fewPackets, "few packets decapsulated")
				})
			}
		}
	}
}

func TestTCPWithSegmentationOffload(t *testing.T) { testTCP(t, 10<<20) }

// Offload flags are handled differently by older kernels.
func TestGuestTCPWithSegmentationOffload(t *testing.T) { testTCP(t, 256<<10) }

func TestTCPLearnsTheTunnelsMTU(t *testing.T) {
	a, b := twoNodes(t, packettest.Start(t))
	put(a, a.machine.Links(), kernel.LinkKey{Name: "red1"}, kernel.Link{IP: ipv4.host(1), IPv6: ipv6.host(1), MTU: kernel.UplinkMTU})
	put(b, b.machine.Links(), kernel.LinkKey{Name: "red9"}, kernel.Link{IP: ipv4.host(9), IPv6: ipv6.host(9), MTU: kernel.UplinkMTU})
	for _, f := range families {
		transfer(t, a.pods["red1"], b.pods["red9"], f.host(9), 1<<20)
	}
}
