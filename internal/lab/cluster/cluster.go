// Package cluster builds machines, sandboxes, an underlay and an internet out of
// unnamed network namespaces. Descriptors hold all of it, so nothing outlives
// the process. A cluster is for one goroutine at a time.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/vishvananda/netns"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/nsenter"
	"github.com/netchurn/netchurn/kernel"
)

const defaultCapacity = 256

// Options configure a cluster. The zero value is usable.
type Options struct {
	// Capacity is an upper bound on nodes plus pods, for sizing maps.
	Capacity int
	// Reuse keeps namespaces, links and residents in pools, since deleting them
	// is far dearer than emptying them.
	Reuse bool
}

// Endpoint is somewhere that sends and receives: a sandbox, a machine or the internet.
type Endpoint interface {
	kernel.Netns
	// Place is pod/NAME, node/NAME or kernel.Internet.
	Place() string
	// Addrs returns the zero Addr for a family that the endpoint lacks.
	Addrs() (ip, ipv6 netip.Addr)
	// Cookie is the kernel's name for the namespace.
	Cookie() uint64
	// Socket opens a non-blocking socket. It must not be called inside a Do.
	Socket(family, kind, protocol int) (int, error)
}

// Cluster is an underlay, an internet and any number of machines.
type Cluster struct {
	options  Options
	home     netns.NsHandle
	bpffs    int
	tracer   *tracer
	pumps    *pumps
	underlay *underlay
	internet *internet
	talk     talk

	machines []*Machine
	spare    []*Machine
	// lastIndex numbers all interfaces, so that none need be read back.
	lastIndex int
	// throttled has the namespaces with queues, and how often those had held a packet back when last read.
	throttled map[*namespace]uint32
	// reassembling has the namespaces that have queued a fragment, and the bytes that they held when last measured.
	reassembling      map[*namespace]int
	fragmentsMeasured bool
	// onRelease are told of an endpoint that is about to go.
	onRelease []func(Endpoint)
	closed    bool
	// pending is the failure of a call that returns no error. The next Arm returns it.
	pending error
}

// New builds a cluster with no machines.
func New(options Options) (*Cluster, error) {
	if err := features.Privileges(); err != nil {
		return nil, err
	}
	if options.Capacity <= 0 {
		options.Capacity = defaultCapacity
	}
	// Low numbers are left to interfaces that others make.
	c := &Cluster{
		options: options, home: netns.None(), bpffs: -1, lastIndex: 1000,
		throttled: map[*namespace]uint32{}, reassembling: map[*namespace]int{},
	}
	if err := c.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("build the cluster: %w", ExplainLimit(err)), c.Close())
	}
	return c, nil
}

func (c *Cluster) build() (err error) {
	if err = raiseDescriptorLimit(); err != nil {
		return err
	}
	if c.home, err = nsenter.Current(); err != nil {
		return err
	}
	if err = c.CheckHeadroom(); err != nil {
		return err
	}
	if c.bpffs, err = detachedBPFFS(); err != nil {
		return fmt.Errorf("mount a BPF file system: %w", err)
	}
	if c.tracer, err = newTracer(); err != nil {
		return err
	}
	if c.pumps, err = newPumps(); err != nil {
		return err
	}
	if c.underlay, err = c.newUnderlay(); err != nil {
		return err
	}
	return c.buildInternet()
}

func detachedBPFFS() (int, error) {
	config, err := unix.Fsopen("bpf", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
}

func (c *Cluster) failLater(err error) { c.pending = cmp.Or(c.pending, err) }

func (c *Cluster) nextIndex() int {
	c.lastIndex++
	return c.lastIndex
}

// Internet is the endpoint at InternetIP and InternetIPv6.
func (c *Cluster) Internet() Endpoint { return c.internet }

// Machines lists the machines, oldest first.
func (c *Cluster) Machines() []*Machine { return slices.Clone(c.machines) }

// SetTime sets the virtual time that BPF programs see.
func (c *Cluster) SetTime(now time.Duration) { c.tracer.state.Now = uint64(now) }

// OnRelease has f called for each endpoint that is about to be removed, rebooted
// or reset, so that sockets in it can be closed.
func (c *Cluster) OnRelease(f func(Endpoint)) { c.onRelease = append(c.onRelease, f) }

func (c *Cluster) release(e Endpoint) {
	for _, f := range c.onRelease {
		f(e)
	}
}

// Reset removes all machines and routes, and leaves the cluster as good as new.
func (c *Cluster) Reset() error {
	c.talk = talk{}
	var errs []error
	// Newest first, so that each machine is likely to play the same node again.
	for _, m := range slices.Backward(c.machines) {
		errs = append(errs, c.retire(m))
	}
	c.machines = nil
	c.underlay.claims, c.underlay.routes, c.underlay.arp, c.pending = nil, nil, false, nil
	c.release(c.internet)
	c.SetTime(0)
	errs = append(errs, c.renewInternet(), c.internet.uplink.forgetPaths(), c.syncUnderlay())
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("reset the cluster: %w", err)
	}
	return nil
}

// Close lets go of everything. The kernel tears it down in the background.
func (c *Cluster) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	var errs []error
	for _, m := range slices.Concat(c.machines, c.spare) {
		errs = append(errs, m.close())
	}
	c.machines, c.spare = nil, nil
	if c.internet != nil {
		c.release(c.internet)
		errs = append(errs, c.internet.close())
	}
	if c.underlay != nil {
		errs = append(errs, c.underlay.close())
	}
	if c.pumps != nil {
		errs = append(errs, c.pumps.close())
	}
	if c.tracer != nil {
		errs = append(errs, c.tracer.close())
	}
	return errors.Join(append(errs, closeAll(&c.bpffs, (*int)(&c.home)))...)
}

// closeAll closes those descriptors that are open, and marks them closed.
func closeAll(fds ...*int) error {
	var errs []error
	for _, fd := range fds {
		if *fd >= 0 {
			errs = append(errs, unix.Close(*fd))
			*fd = -1
		}
	}
	return errors.Join(errs...)
}

// NumberedAddresses are those that the nth machine has by default, from 1.
func NumberedAddresses(n int) kernel.Addresses {
	hi, lo := byte(n>>8), byte(n)
	return kernel.Addresses{
		IP:       netip.AddrFrom4([4]byte{198, 18, hi, lo}),
		IPv6:     netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: hi, 15: lo}),
		RouterIP: netip.AddrFrom4([4]byte{198, 19, hi, lo}),
	}
}

// AddMachine adds a machine. It takes over any of its addresses that another
// machine has, for as long as it holds them.
func (c *Cluster) AddMachine(name string, a kernel.Addresses) (*Machine, error) {
	m, err := c.addMachine(name, a)
	if err != nil {
		return nil, fmt.Errorf("add node/%s: %w", name, err)
	}
	return m, nil
}

func (c *Cluster) addMachine(name string, a kernel.Addresses) (m *Machine, err error) {
	if err := cmp.Or(c.checkNameIsFree(name), checkAddresses(a)); err != nil {
		return nil, err
	}
	if last := len(c.spare) - 1; last >= 0 {
		m, c.spare = c.spare[last], c.spare[:last]
	} else if m, err = c.newMachine(); err != nil {
		return nil, err
	}
	m.name, m.place, m.owner, m.resolves = name, "node/"+name, m, false
	c.machines = append(c.machines, m)
	m.xfrm.forget()
	if err := errors.Join(m.SetCut(false), m.setAddresses(a), m.followARP()); err != nil {
		return nil, errors.Join(err, c.RemoveMachine(m))
	}
	return m, nil
}

func (c *Cluster) checkNameIsFree(name string) error {
	if slices.ContainsFunc(c.machines, func(m *Machine) bool { return m.name == name }) {
		return errors.New("there is a machine of that name already")
	}
	return nil
}

// RemoveMachine removes a machine and its sandboxes. With Reuse, a later
// AddMachine may return the same pointer.
func (c *Cluster) RemoveMachine(m *Machine) error {
	i := slices.Index(c.machines, m)
	if i < 0 {
		return fmt.Errorf("remove %s: it is not in the cluster", m.place)
	}
	c.machines = slices.Delete(c.machines, i, i+1)
	c.underlay.claim(m, nil)
	if err := errors.Join(c.retire(m), c.syncUnderlay()); err != nil {
		return fmt.Errorf("remove %s: %w", m.place, err)
	}
	return nil
}

// retire pools a machine, unless it cannot be trusted to be clean.
func (c *Cluster) retire(m *Machine) error {
	err := c.underlay.unplug(m.uplink)
	if c.options.Reuse && !m.tainted && !m.uplink.arp {
		if err = errors.Join(err, m.wipe(), m.uplink.resetMTU()); err == nil {
			m.owner = nil
			c.spare = append(c.spare, m)
			return nil
		}
	}
	return errors.Join(err, m.close())
}
