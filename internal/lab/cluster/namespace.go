package cluster

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

const loopback = 1

type sysctl struct{ name, value string }

// everywhere makes a namespace independent of the host's settings, which it
// inherits, and of the wall clock.
var everywhere = []sysctl{
	{"ipv4/conf/all/rp_filter", "0"},
	{"ipv4/conf/default/rp_filter", "0"},
	{"ipv4/conf/all/send_redirects", "0"},
	{"ipv4/conf/default/send_redirects", "0"},
	{"ipv4/icmp_ratemask", "0"},
	{"ipv4/tcp_no_metrics_save", "1"},
	{"ipv4/tcp_max_tw_buckets", "0"},
	{"ipv4/tcp_early_retrans", "0"},
	{"ipv4/tcp_ecn", "0"},
	{"ipv6/conf/default/disable_ipv6", "0"},
	{"ipv6/conf/default/accept_dad", "0"},
	{"ipv6/conf/default/accept_ra", "0"},
	{"ipv6/icmp/ratemask", "\n"},
	{"ipv6/auto_flowlabels", "0"},
}

var (
	hostSettings   = []sysctl{{"ipv4/ip_forward", "0"}}
	routerSettings = []sysctl{{"ipv4/ip_forward", "1"}, {"ipv6/conf/all/forwarding", "1"}}
)

// namespace is an unnamed network namespace, which lives as long as its descriptors.
type namespace struct {
	cluster *Cluster
	fd      int
	conn    *rtnl.Conn
	handle  *netlink.Handle
	// id names the namespace in events, and owner is what it plays now.
	id     uint16
	cookie uint64
	owner  Endpoint
}

func openThreadNamespace() (int, error) {
	fd, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, ExplainLimit(fmt.Errorf("open a namespace: %w", err))
	}
	return fd, nil
}

// away calls f on a locked thread, and then moves the thread to home.
func away(home int, f func() error) error {
	runtime.LockOSThread()
	defer func() {
		if err := unix.Setns(home, unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("leave a namespace: %w", err))
		}
		runtime.UnlockOSThread()
	}()
	return f()
}

// andBack is away, for a thread that may itself be visiting a namespace.
func andBack(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := openThreadNamespace()
	if err != nil {
		return err
	}
	defer unix.Close(home)
	return away(home, f)
}

func (c *Cluster) newNamespace(settings []sysctl) (*namespace, error) {
	n := &namespace{cluster: c, fd: -1}
	err := andBack(func() error { return n.create(settings) })
	if err == nil {
		err = c.tracer.register(n)
	}
	if err != nil {
		return nil, errors.Join(ExplainLimit(err), n.close())
	}
	return n, nil
}

func (n *namespace) create(settings []sysctl) (err error) {
	if err = unix.Unshare(unix.CLONE_NEWNET); errors.Is(err, unix.ENOSPC) {
		err = &limitError{err, "too many namespaces: raise the sysctl user.max_net_namespaces"}
	}
	if err != nil {
		return fmt.Errorf("make a namespace: %w", err)
	}
	if n.fd, err = openThreadNamespace(); err != nil {
		return err
	}
	if n.conn, err = rtnl.Open(); err != nil {
		return err
	}
	if n.cookie, err = unix.GetsockoptUint64(n.conn.FD(), unix.SOL_SOCKET, unix.SO_NETNS_COOKIE); err != nil {
		return fmt.Errorf("read a namespace's cookie: %w", err)
	}
	for _, list := range [][]sysctl{settings, everywhere} {
		for _, s := range list {
			if err := s.write(); err != nil {
				return fmt.Errorf("set net/%s: %w", s.name, err)
			}
		}
	}
	return n.conn.Do(rtnl.Up(loopback))
}

func (s sysctl) write() error {
	fd, err := unix.Open("/proc/sys/net/"+s.name, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(s.value))
	return err
}

func (n *namespace) close() error {
	if n.fd < 0 {
		return nil
	}
	errs := []error{n.cluster.tracer.unregister(n), unix.Close(n.fd)}
	if n.conn != nil {
		errs = append(errs, n.conn.Close())
	}
	if n.handle != nil {
		n.handle.Close()
	}
	n.fd = -1
	return errors.Join(errs...)
}

func (n *namespace) apply(requests ...rtnl.Request) error {
	return ExplainLimit(n.conn.Do(requests...))
}

func (n *namespace) enter() error {
	if err := unix.Setns(n.fd, unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("enter a namespace: %w", err)
	}
	return nil
}

func (n *namespace) Do(f func() error) error {
	return andBack(func() error {
		if err := n.enter(); err != nil {
			return err
		}
		return f()
	})
}

// Socket opens a non-blocking socket. It is cheaper than Do, but must not be
// called inside one.
func (n *namespace) Socket(family, kind, protocol int) (fd int, err error) {
	err = away(n.cluster.home, func() error {
		if err := n.enter(); err != nil {
			return err
		}
		fd, err = unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
		return err
	})
	if err != nil {
		return -1, ExplainLimit(fmt.Errorf("open a socket: %w", err))
	}
	return fd, nil
}

func (n *namespace) FD() int { return n.fd }

func descriptorPath(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd) }

// Netlink panics if it cannot open a socket: a handle without one would speak
// to the host's namespace.
func (n *namespace) Netlink() *netlink.Handle {
	if err := n.openHandle(); err != nil {
		panic(err)
	}
	return n.handle
}

func (n *namespace) openHandle() error {
	if n.handle != nil {
		return nil
	}
	return n.Do(func() (err error) {
		if n.handle, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return ExplainLimit(fmt.Errorf("open a netlink socket: %w", err))
		}
		return nil
	})
}
