package intercept_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const agentVariable = "INTERCEPT_TEST_AGENT"

// agents are the programs that this binary can play on an island.
var agents = map[string]func(){"maps": useMaps, "library": useLibrary, "raw": useRawSocket, "threads": useThreads}

// Locking keeps TestMain on the main thread, which is the one that gets a process's signals.
func init() {
	if os.Getenv(agentVariable) != "" {
		runtime.LockOSThread()
	}
}

func TestMain(m *testing.M) {
	if os.Getenv(agentVariable) != "" {
		agents[os.Args[1]]()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// report prints "ok", or the name of an errno.
func report(err error) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		fmt.Println(unix.ErrnoName(errno))
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("ok")
	}
}

func second[T any](_ T, err error) error { return err }

func route(third byte) *netlink.Route {
	return &netlink.Route{Dst: &net.IPNet{IP: net.IP{10, 1, third, 0}, Mask: net.CIDRMask(24, 32)}, Gw: net.IP{10, 0, 0, 2}}
}

// useMaps writes to the maps that the test has pinned.
func useMaps() {
	open := func(name string) *ebpf.Map { return must(ebpf.LoadPinnedMap("/sys/fs/bpf/"+name, nil)) }
	peers := open("peers")
	report(peers.Put(uint8(1), uint16(0xbbaa)))
	report(second(peers.BatchUpdate([]uint8{2, 3, 4, 5}, []uint16{2, 3, 4, 5}, nil)))
	report(peers.Delete(uint8(2)))
	report(peers.LookupAndDelete(uint8(3), new(uint16)))
	report(second(peers.BatchDelete([]uint8{4}, nil)))
	_ = peers.Lookup(uint8(9), new(uint16))
	_ = peers.NextKey(nil, new(uint8))
	report(open("outer").Put(uint32(0), peers))
	counts := make([]uint32, ebpf.MustPossibleCPU())
	counts[len(counts)-1] = 7
	report(open("counts").Put(uint32(0), counts))
	report(open("devices").Put(uint32(0), uint32(must(netlink.LinkByName("v0")).Attrs().Index)))
	_, _ = open("drained").BatchLookupAndDelete(new(ebpf.MapBatchCursor), make([]uint8, 8), make([]uint16, 8), nil)
}

func useLibrary() {
	report(netlink.RouteAdd(route(1)))
	flow := &netlink.ConntrackFlow{
		FamilyType: unix.AF_INET, TimeOut: 100,
		Forward: netlink.IPTuple{SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{10, 0, 0, 2}, SrcPort: 4000, DstPort: 53, Protocol: unix.IPPROTO_UDP},
		Reverse: netlink.IPTuple{SrcIP: net.IP{10, 0, 0, 2}, DstIP: net.IP{10, 0, 0, 1}, SrcPort: 53, DstPort: 4000, Protocol: unix.IPPROTO_UDP},
	}
	report(netlink.ConntrackCreate(netlink.ConntrackTable, unix.AF_INET, flow))
	filter := &netlink.ConntrackFilter{}
	_ = filter.AddProtocol(unix.IPPROTO_UDP)
	fmt.Println(must(netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, filter)))
	report(netlink.ConntrackTableFlush(netlink.ConntrackTable))
	report(netlink.IpsetCreate("peers", "hash:ip", netlink.IpsetCreateOptions{}))
	report(netlink.IpsetDestroy("peers"))

	// These are no operations.
	report(second(netlink.GenlFamilyGet("nlctrl")))
	report(unix.Sendto(must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), []byte("hello"), 0, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 9}))
}

// useRawSocket sends a read and two writes in one sendmmsg, and counts the answers.
func useRawSocket() {
	read := nl.NewNetlinkRequest(unix.RTM_GETLINK, 0)
	read.AddData(&nl.IfInfomsg{IfInfomsg: unix.IfInfomsg{Index: 1}})
	blackhole := func(third byte) []byte {
		request := nl.NewNetlinkRequest(unix.RTM_NEWROUTE, unix.NLM_F_CREATE|unix.NLM_F_ACK)
		request.AddData(&nl.RtMsg{RtMsg: unix.RtMsg{Family: unix.AF_INET, Dst_len: 24, Table: unix.RT_TABLE_MAIN, Type: unix.RTN_BLACKHOLE}})
		request.AddData(nl.NewRtAttr(unix.RTA_DST, []byte{10, 1, third, 0}))
		return request.Serialize()
	}
	var headers [2]struct {
		unix.Msghdr
		_ uint32
	}
	for i, datagram := range [][]byte{read.Serialize(), append(blackhole(1), blackhole(2)...)} {
		vector := []unix.Iovec{{Base: &datagram[0], Len: 5}, {Base: &datagram[5], Len: uint64(len(datagram) - 5)}}
		headers[i].Iov, headers[i].Iovlen = &vector[0], 2
	}
	socket := must(unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE))
	_, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(socket), uintptr(unsafe.Pointer(&headers)), 2, 0, 0, 0)
	answers := 0
	for second(unix.Read(socket, make([]byte, 1<<14))) == nil {
		answers++
	}
	fmt.Println(int(errno), answers)
}

// useThreads adds a route on the main thread. Once /run/go has been opened, another thread
// adds a second route, and then sends the main thread the runtime's preemption signal.
func useThreads() {
	go func() {
		must(os.ReadFile("/run/go"))
		report(netlink.RouteAdd(route(2)))
		_ = unix.Tgkill(os.Getpid(), os.Getpid(), unix.SIGURG)
		fmt.Println("signalled")
	}()
	report(netlink.RouteAdd(route(1)))
}
