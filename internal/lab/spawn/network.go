package spawn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// NewIsland returns files that belong to no machine. They have a network namespace of
// their own, whose only interface is the loopback. Do not call Use on them.
func NewIsland(ctx context.Context) (*Files, error) {
	f := NewFiles(ctx)
	err := onSpareThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("make a network namespace: %w", err)
		}
		if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
			return fmt.Errorf("set the loopback up: %w", err)
		}
		return f.boot(startProcesses)
	})
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Listen listens for TCP in the node's network namespace, at IP:PORT or :PORT. It is safe
// from any goroutine. The listener is the caller's to close, even after a reboot.
func (f *Files) Listen(address string) (listener net.Listener, err error) {
	if strings.HasPrefix(address, ":") {
		address = "0.0.0.0" + address // Package net takes this for every address, IPv6 too.
	}
	if err := checkLiteral(address); err != nil {
		return nil, err
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	err = f.inNetwork(func() (err error) {
		listener, err = config.Listen(f.ctx, "tcp", address)
		return err
	})
	return listener, err
}

// Dial connects by TCP or UDP from the node's network namespace to IP:PORT. It is safe
// from any goroutine.
func (f *Files) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if !slices.Contains([]string{"tcp", "tcp4", "tcp6", "udp", "udp4", "udp6"}, network) {
		return nil, fmt.Errorf("dial %s: the network is %q, and must be TCP or UDP", address, network)
	}
	if err := checkLiteral(address); err != nil {
		return nil, err
	}
	// Without the fallback, package net makes every socket on the calling goroutine.
	dialer := net.Dialer{FallbackDelay: -1}
	err = f.inNetwork(func() (err error) {
		conn, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// checkLiteral refuses names and zones, which package net would look up on the host.
func checkLiteral(address string) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || parsed.Addr().Zone() != "" {
		return fmt.Errorf("%q is not an IP address with a port, such as 127.0.0.1:80", address)
	}
	return nil
}

// inNetwork calls do on a spare thread in the node's network namespace. It does not touch the machine.
func (f *Files) inNetwork(do func() error) error {
	return onSpareThread(func() error {
		if err := f.processes.Load().enterNetwork(); err != nil {
			return err
		}
		return do()
	})
}
