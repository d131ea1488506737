package cluster

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

// tapPair plays a hypervisor, between a node's tap and the one that a VM's stack uses.
type tapPair struct {
	pumps    *pumps
	node, vm int
}

func newTapPair(node *namespace, near rtnl.End, vm *namespace, far rtnl.End) (t *tapPair, err error) {
	t = &tapPair{pumps: node.cluster.pumps, node: -1, vm: -1}
	if err = node.addTap(near, &t.node); err == nil {
		err = vm.addTap(far, &t.vm)
	}
	if err == nil {
		err = t.pumps.add(t.carry, t.node, t.vm)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("add a tap: %w", err), t.close())
	}
	return t, nil
}

func (n *namespace) addTap(end rtnl.End, fd *int) error {
	request, err := unix.NewIfreq(end.Name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	err = n.Do(func() (err error) {
		if *fd, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
			return fmt.Errorf("open /dev/net/tun: %w", err)
		}
		if err := unix.IoctlSetPointerInt(*fd, unix.TUNSETIFINDEX, end.Index); err != nil {
			return err
		}
		if err := unix.IoctlIfreq(*fd, unix.TUNSETIFF, request); err != nil {
			return err
		}
		// A persistent tap goes with its namespace, so closing it does not wait.
		return unix.IoctlSetInt(*fd, unix.TUNSETPERSIST, 1)
	})
	if err != nil {
		return err
	}
	return n.apply(rtnl.SetMAC(end.Index, end.MAC), rtnl.SetMTU(end.Index, end.MTU), rtnl.NoQueue(end.Index))
}

func (t *tapPair) carry() error {
	return errors.Join(t.copyFrames(t.node, t.vm), t.copyFrames(t.vm, t.node))
}

func (t *tapPair) copyFrames(from, to int) error {
	frame := t.pumps.frame[:]
	for {
		n, err := unix.Read(from, frame)
		if err == unix.EAGAIN {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from a tap: %w", err)
		}
		// EIO means that the tap is down.
		if _, err := unix.Write(to, frame[:n]); err != nil && err != unix.EIO {
			return fmt.Errorf("write to a tap: %w", err)
		}
	}
}

func (t *tapPair) close() error {
	t.pumps.remove(t.node, t.vm)
	return closeAll(&t.node, &t.vm)
}
