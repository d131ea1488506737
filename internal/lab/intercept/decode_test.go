package intercept

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func TestMalformedMessagesAreDescribed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Small bytes make attributes with likely lengths and types.
		body := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 2, 4, 5, 8, 10, 255}), 0, 80).Draw(t, "body")
		for _, c := range []struct {
			protocol int
			kind     uint16
			table    string
		}{
			{unix.NETLINK_ROUTE, unix.RTM_SETLINK, Links}, {unix.NETLINK_ROUTE, unix.RTM_NEWADDR, Addresses},
			{unix.NETLINK_ROUTE, unix.RTM_NEWROUTE, Routes}, {unix.NETLINK_ROUTE, unix.RTM_DELNEIGH, Neighbors},
			{unix.NETLINK_ROUTE, unix.RTM_NEWRULE, Rules}, {unix.NETLINK_ROUTE, unix.RTM_NEWTFILTER, TC},
			{unix.NETLINK_XFRM, 0x10, XFRM}, {unix.NETLINK_XFRM, 0x13, XFRM}, {unix.NETLINK_NETFILTER, 0x102, Conntrack},
		} {
			o, _ := describe(c.protocol, append([]message{{kind: c.kind, body: body}}, data(body).messages()...), socketLinks(-1))
			require.Equal(t, c.table, o.Table)
		}
	})
}

// Kernels before 6.9 take this path for every call.
func TestAThreadLeadsToItsProcess(t *testing.T) {
	// This goroutine keeps its thread, so the other has a second, and one of them is not the main thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	other := make(chan int)
	go func() { other <- unix.Gettid() }()
	thread := <-other
	if thread == os.Getpid() {
		thread = unix.Gettid()
	}
	pidfd, err := openProcessOf(thread)
	require.NoError(t, err)
	defer unix.Close(pidfd)
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", pidfd))
	require.NoError(t, err)
	require.Contains(t, string(info), fmt.Sprintf("Pid:\t%d\n", os.Getpid()))
}
