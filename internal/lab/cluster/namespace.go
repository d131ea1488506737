package cluster

import (
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/vishvananda/netns"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/internal/nsenter"
)

const loopback = 1

type sysctl struct{ name, value string }

// week is in seconds.
const week = "604800"

// commonSettings make a namespace independent of the host's settings, which it
// inherits, and of the wall clock.
var commonSettings = []sysctl{
	{"ipv4/conf/all/rp_filter", "0"},
	{"ipv4/conf/default/rp_filter", "0"},
	{"ipv4/conf/all/send_redirects", "0"},
	{"ipv4/conf/default/send_redirects", "0"},
	{"ipv4/conf/all/arp_ignore", "0"},
	{"ipv4/conf/default/arp_ignore", "0"},
	{"ipv4/icmp_ratemask", "0"},
	{"ipv4/ipfrag_time", week},
	{"ipv4/ipfrag_max_dist", "0"},
	{"ipv4/tcp_no_metrics_save", "1"},
	{"ipv4/tcp_max_tw_buckets", "0"},
	{"ipv4/tcp_early_retrans", "0"},
	{"ipv4/tcp_ecn", "0"},
	{"ipv6/conf/default/disable_ipv6", "0"},
	{"ipv6/conf/default/accept_dad", "0"},
	{"ipv6/conf/default/accept_ra", "0"},
	{"ipv6/icmp/ratemask", "\n"},
	{"ipv6/ip6frag_time", week},
	{"ipv6/auto_flowlabels", "0"},
}

var (
	hostSettings   = []sysctl{{"ipv4/ip_forward", "0"}}
	routerSettings = []sysctl{{"ipv4/ip_forward", "1"}, {"ipv6/conf/all/forwarding", "1"}}
)

// namespace is an unnamed network namespace, which lives as long as its descriptors.
type namespace struct {
	cluster *Cluster
	fd      netns.NsHandle
	conn    *rtnl.Conn
	handle  *netlink.Handle
	// observer and injector are the sockets of observeBySocket and sendFrame, or -1.
	observer, injector int
	// id names the namespace in events, and owner is what it plays now.
	id     uint16
	cookie uint64
	owner  Endpoint
	// unready means that links or addresses may be new, and not yet working.
	unready bool
}

func (c *Cluster) newNamespace(settings []sysctl) (*namespace, error) {
	n := &namespace{cluster: c, fd: netns.None(), observer: -1, injector: -1}
	err := nsenter.DoInNew(func(created netns.NsHandle) error {
		n.fd = created
		return n.configure(settings)
	})
	if err == nil {
		err = c.tracer.register(n)
	} else if !n.fd.IsOpen() && errors.Is(err, unix.ENOSPC) {
		err = &limitError{err, "too many namespaces: raise the sysctl user.max_net_namespaces"}
	}
	if err != nil {
		return nil, errors.Join(ExplainLimit(err), n.close())
	}
	return n, nil
}

// configure runs inside the new namespace.
func (n *namespace) configure(settings []sysctl) (err error) {
	if n.conn, err = rtnl.Open(); err != nil {
		return err
	}
	if n.cookie, err = unix.GetsockoptUint64(n.conn.FD(), unix.SOL_SOCKET, unix.SO_NETNS_COOKIE); err != nil {
		return fmt.Errorf("read a namespace's cookie: %w", err)
	}
	for _, list := range [][]sysctl{settings, commonSettings} {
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
	if !n.fd.IsOpen() {
		return nil
	}
	delete(n.cluster.throttled, n)
	delete(n.cluster.reassembling, n)
	errs := []error{n.cluster.tracer.unregister(n), closeAll(&n.observer, &n.injector), n.fd.Close()}
	if n.conn != nil {
		errs = append(errs, n.conn.Close())
	}
	if n.handle != nil {
		n.handle.Close()
	}
	return errors.Join(errs...)
}

func (n *namespace) apply(requests ...rtnl.Request) error {
	return ExplainLimit(n.conn.Do(requests...))
}

func (n *namespace) Do(f func() error) error { return nsenter.Do(n.fd, f) }

// Socket opens a non-blocking socket. It is cheaper than Do, but must not be
// called inside one.
func (n *namespace) Socket(family, kind, protocol int) (fd int, err error) {
	err = nsenter.DoFrom(n.cluster.home, n.fd, func() error {
		fd, err = unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
		return err
	})
	if err != nil {
		return -1, ExplainLimit(fmt.Errorf("open a socket: %w", err))
	}
	return fd, nil
}

func (n *namespace) FD() int { return int(n.fd) }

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
