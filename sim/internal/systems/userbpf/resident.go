package userbpf

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// priority is that of the user's filters, which run ahead of the datapath's.
// firstPriority is ahead of them.
const priority, firstPriority = 100, 1

// Machine is a kernel.Machine that can take a user's object.
type Machine interface {
	kernel.Machine
	// Taint says that the machine may be changed in any way. It is then replaced
	// at a reboot, and never reused.
	Taint()
	// AcceptXDPFrames lets a program on the uplink send with XDP_TX.
	AcceptXDPFrames() error
}

// resident is the object on one machine, which is replaced at a reboot.
type resident struct {
	machine Machine
	// links says of each interface whether it is the uplink or a pod's.
	links map[int]string

	loaded *loaded
	pins   pins
	// replaced names the programs that upgrades have taken off the hooks.
	replaced map[ebpf.ProgramID]string
	// unread is why the reason of a drop could not be read, until AfterProbe returns it.
	unread error
}

var _ interface {
	kernel.Plugger
	cluster.Witness
} = (*resident)(nil)

func residentOf(w sim.World, m kernel.Machine) (*resident, error) {
	return kernel.Load(m, func(m kernel.Machine) (*resident, error) {
		return newResident(m, installedOn(w, w.Node(m.Name())), env{w, m})
	})
}

func newResident(m kernel.Machine, object *Object, env ctype.Env) (*resident, error) {
	machine, ok := m.(Machine)
	if !ok {
		return nil, fmt.Errorf("a %T cannot load a BPF object", m)
	}
	machine.Taint()
	uplink, _ := m.Interface(kernel.Uplink)
	r := &resident{machine: machine, links: map[int]string{uplink.Index: toUplink}, pins: pins{}, replaced: map[ebpf.ProgramID]string{}}
	first, err := load(object, env, r.pins, r.replaced)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", object.File.Text, err)
	}
	if err := r.switchTo(first); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// switchTo gives every hook to an object, and unloads the one before it.
func (r *resident) switchTo(next *loaded) (err error) {
	old := r.loaded
	r.loaded = next
	if old != nil {
		defer func() { err = errors.Join(err, old.retire(r.replaced)) }()
	}
	if err := r.pins.add(next); err != nil {
		return err
	}
	for _, index := range slices.Sorted(maps.Keys(r.links)) {
		if err := r.swapHooks(index, old); err != nil {
			if !r.isGone(index) {
				return err
			}
			delete(r.links, index)
		}
	}
	return nil
}

// isGone reports whether a link has been deleted, which a Plugger is not told.
func (r *resident) isGone(index int) bool {
	_, err := r.machine.Netlink().LinkByIndex(index)
	_, gone := errors.AsType[netlink.LinkNotFoundError](err)
	return gone
}

func (r *resident) Plug(iface kernel.Interface) error {
	r.links[iface.Index] = toPods
	return r.swapHooks(iface.Index, nil)
}

// swapHooks puts the loaded object's programs on an interface, in the place of those of old,
// which may be nil. A hook that only old uses is cleared last.
func (r *resident) swapHooks(index int, old *loaded) error {
	to := r.links[index]
	for _, a := range r.loaded.object.Attach {
		if a.To != to {
			continue
		}
		if err := r.swapHook(index, a.Hook, old); err != nil {
			return fmt.Errorf("attach %s to the hook %s of %s: %w", a.Program.Text, a.Hook, to, err)
		}
	}
	if old == nil {
		return nil
	}
	for _, a := range old.object.Attach {
		if a.To != to || r.loaded.object.attachedAt(to, a.Hook) != "" {
			continue
		}
		if err := r.swapHook(index, a.Hook, old); err != nil {
			return fmt.Errorf("detach %s from the hook %s of %s: %w", a.Program.Text, a.Hook, to, err)
		}
	}
	return nil
}

func (r *resident) swapHook(index int, hook string, old *loaded) error {
	to := r.links[index]
	if hook != hookXDP {
		return swapTC(r.machine, index, hook, priority, old.programAt(to, hook), r.loaded.programAt(to, hook))
	}
	was, now := old.witnessOn(to), r.loaded.witnessOn(to)
	if err := swapTC(r.machine, index, hookIngress, firstPriority, was.leave, now.leave); err != nil {
		return err
	}
	return setXDP(r.machine, index, to == toUplink, now.enter)
}

func (r *resident) Reset() error {
	return errors.New("a machine with a user's BPF object cannot be reused")
}

func (r *resident) Close() error { return errors.Join(r.loaded.close(), r.pins.close()) }
