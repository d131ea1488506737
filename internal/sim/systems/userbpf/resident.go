package userbpf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// priority is that of the filters, which run ahead of the datapath's.
const priority = 100

// resident is the object on one machine. It is empty from a Reset to the next boot.
type resident struct {
	machine kernel.Machine
	// links are the pod links that have been plugged. Some may be gone.
	links []int

	object     *Object
	collection *ebpf.Collection
	maps       map[string]*liveMap
}

var _ interface {
	kernel.Plugger
	kernel.Explainer
} = (*resident)(nil)

func residentOf(m kernel.Machine) (*resident, error) {
	return kernel.Load(m, func(m kernel.Machine) (*resident, error) { return &resident{machine: m}, nil })
}

func (r *resident) load(o *Object, env env) (err error) {
	spec := o.spec.Copy()
	for _, a := range o.initial {
		bits, err := a.Resolve(env)
		if err != nil {
			return fmt.Errorf("variable %s: %w", a.name, err)
		}
		v := spec.Variables[a.name]
		if err := v.Set(bits.Over(append(slices.Clip(v.Value), make([]byte, len(bits.Data)-len(v.Value))...))); err != nil {
			return fmt.Errorf("variable %s: %w", a.name, err)
		}
	}
	if r.collection, err = ebpf.NewCollection(spec); err != nil {
		if refusal, ok := errors.AsType[*ebpf.VerifierError](err); ok {
			return fmt.Errorf("load %s: %w\n%-12v", o.File.Text, err, refusal)
		}
		return fmt.Errorf("load %s: %w", o.File.Text, err)
	}
	r.object, r.maps = o, map[string]*liveMap{}
	for name, m := range r.collection.Maps {
		r.maps[name] = &liveMap{Map: m, layout: layoutOf(o.spec.Maps[name]), programs: r.collection.Programs, written: map[string][]byte{}}
	}
	return r.everywhere(r.attach)
}

// everywhere applies each attachment to each of its interfaces.
func (r *resident) everywhere(apply func(a Attachment, index int) error) error {
	uplink, _ := r.machine.Interface(kernel.Uplink)
	var errs []error
	for _, index := range append([]int{uplink.Index}, r.links...) {
		for _, a := range r.attachments(index) {
			if err := apply(a, index); !errors.Is(err, unix.ENODEV) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func (r *resident) attachments(index int) (found []Attachment) {
	if r.object == nil {
		return nil
	}
	uplink, _ := r.machine.Interface(kernel.Uplink)
	for _, a := range r.object.Attach {
		if a.To == toUplink && index == uplink.Index || a.To == toPods && slices.Contains(r.links, index) {
			found = append(found, a)
		}
	}
	return found
}

func (r *resident) Plug(iface kernel.Interface) error {
	r.links = append(r.links, iface.Index)
	for _, a := range r.attachments(iface.Index) {
		if err := r.attach(a, iface.Index); err != nil {
			return err
		}
	}
	return nil
}

func filter(a Attachment, index, fd int) *netlink.BpfFilter {
	parent := uint32(netlink.HANDLE_MIN_INGRESS)
	if a.Hook == hookEgress {
		parent = netlink.HANDLE_MIN_EGRESS
	}
	return &netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: index, Parent: parent, Handle: 1, Priority: priority, Protocol: unix.ETH_P_ALL},
		Fd:          fd, Name: a.Program.Text, DirectAction: true,
	}
}

// setXDP uses generic XDP, which runs before the send returns and names its drops.
func (r *resident) setXDP(index, fd int) error {
	return r.machine.Do(func() error {
		return netlink.LinkSetXdpFdWithFlags(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}, fd, unix.XDP_FLAGS_SKB_MODE)
	})
}

func (r *resident) attach(a Attachment, index int) (err error) {
	if fd := r.collection.Programs[a.Program.Text].FD(); a.Hook == hookXDP {
		err = r.setXDP(index, fd)
	} else {
		err = r.machine.Netlink().FilterReplace(filter(a, index, fd))
	}
	if err != nil {
		return fmt.Errorf("attach %s to the hook %s of %s: %w", a.Program.Text, a.Hook, a.To, err)
	}
	return nil
}

func (r *resident) detach(a Attachment, index int) error {
	if a.Hook == hookXDP {
		return r.setXDP(index, -1)
	}
	return r.machine.Netlink().FilterDel(filter(a, index, -1))
}

func (r *resident) BeforeProbe() error { return nil }

func (r *resident) Explain(drop kernel.Drop) (reason string, ok bool) {
	hook := map[string]string{"TC_INGRESS": hookIngress, "TC_EGRESS": hookEgress, "XDP": hookXDP}[drop.Reason]
	for _, a := range r.attachments(drop.Index) {
		if drop.Sandbox == "" && a.Hook == hook {
			return reasonPrefix + a.Program.Text, true
		}
	}
	return "", false
}

func (r *resident) Reset() error { return errors.Join(r.everywhere(r.detach), r.Close()) }

func (r *resident) Close() error {
	if r.collection != nil {
		r.collection.Close()
	}
	r.object, r.collection, r.maps = nil, nil, nil
	return nil
}
