package userbpf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
)

// priority is that of the user's filters, which run ahead of the datapath's.
// firstPriority is ahead of them.
const priority, firstPriority = 100, 1

// logLines is how much of the end of the verifier's log is shown.
const logLines = 12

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

	object     *Object
	collection *ebpf.Collection
	maps       map[string]*liveMap
	// witnesses are those of the XDP programs, on the uplink and on pods.
	witnesses map[string]*xdpWitness
}

var _ interface {
	kernel.Plugger
	kernel.Explainer
} = (*resident)(nil)

func residentOf(w sim.World, m kernel.Machine) (*resident, error) {
	return kernel.Load(m, func(m kernel.Machine) (*resident, error) {
		machine, ok := m.(Machine)
		if !ok {
			return nil, fmt.Errorf("a %T cannot load a BPF object", m)
		}
		machine.Taint()
		r := &resident{machine: machine, links: map[int]string{}, maps: map[string]*liveMap{}, witnesses: map[string]*xdpWitness{}}
		if err := r.load(objectOf(w.Settings()), env{w, m}); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	})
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
			return fmt.Errorf("load %s: %w\n%s", o.File.Text, err, strings.Join(refusal.Log[max(len(refusal.Log)-logLines, 0):], "\n"))
		}
		return fmt.Errorf("load %s: %w", o.File.Text, err)
	}
	r.object = o
	for name, m := range r.collection.Maps {
		r.maps[name] = &liveMap{Map: m, layout: layoutOf(o.spec.Maps[name]), programs: r.collection.Programs, written: map[string][]byte{}}
	}
	for _, a := range o.Attach {
		if name := a.Program.Text; a.Hook == hookXDP {
			witness, err := newXDPWitness(r.collection.Programs[name], o.spec.Programs[name])
			if err != nil {
				return err
			}
			r.witnesses[a.To] = witness
		}
	}
	uplink, _ := r.machine.Interface(kernel.Uplink)
	return r.plug(uplink.Index, toUplink)
}

func (r *resident) Plug(iface kernel.Interface) error { return r.plug(iface.Index, toPods) }

func (r *resident) plug(index int, to string) (err error) {
	r.links[index] = to
	for _, a := range r.object.Attach {
		switch program := r.collection.Programs[a.Program.Text]; {
		case a.To != to:
		case a.Hook == hookXDP:
			err = r.witnesses[to].attach(r.machine, index, to == toUplink)
		default:
			err = attachTC(r.machine, index, a.Hook, priority, program)
		}
		if err != nil {
			return fmt.Errorf("attach %s to the hook %s of %s: %w", a.Program.Text, a.Hook, a.To, err)
		}
	}
	return nil
}

func (r *resident) BeforeProbe() (err error) {
	for _, w := range r.witnesses {
		err = errors.Join(err, w.lower())
	}
	return err
}

func (r *resident) Explain(drop kernel.Drop) (reason string, ok bool) {
	to := r.links[drop.Index]
	hook := map[string]string{"TC_INGRESS": hookIngress, "TC_EGRESS": hookEgress}[drop.Reason]
	if w := r.witnesses[to]; hook == "" && w != nil && w.raised() {
		hook = hookXDP
	}
	for _, a := range r.object.Attach {
		if drop.Sandbox == "" && a.To == to && a.Hook == hook {
			return reasonPrefix + a.Program.Text, true
		}
	}
	return "", false
}

func (r *resident) Reset() error {
	return errors.New("a machine with a user's BPF object cannot be reused")
}

func (r *resident) Close() (err error) {
	for _, w := range r.witnesses {
		err = errors.Join(err, w.close())
	}
	if r.collection != nil {
		r.collection.Close()
	}
	return err
}
