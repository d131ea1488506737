package userbpf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// logLines is how much of the end of the verifier's log is shown.
const logLines = 12

// loaded is an object in the kernel of one machine.
type loaded struct {
	object     *Object
	collection *ebpf.Collection
	maps       map[string]*liveMap
	// witnesses are those of the XDP programs, on the uplink and on pods.
	witnesses map[string]*xdpWitness
	// An object that records its reasons has a recorder, and any other has changes.
	recorder recorder
	changes  *changeWatch
}

// refusalError says why the object itself cannot be loaded, where the machine is not at fault.
type refusalError struct{ reason string }

func (e *refusalError) Error() string { return e.reason }

// load attaches nothing, and pins nothing.
func load(o *Object, env ctype.Env, pinned pins, replaced map[ebpf.ProgramID]string) (*loaded, error) {
	spec := o.spec.Copy()
	if err := initialize(spec, o.initial, env); err != nil {
		return nil, err
	}
	taken, err := pinned.takenBy(spec)
	if err != nil {
		return nil, err
	}
	options := ebpf.CollectionOptions{MapReplacements: map[string]*ebpf.Map{}}
	for name, m := range spec.Maps {
		// The machine's pins stand in for a BPF file system.
		m.Pinning = ebpf.PinNone
		if pin := taken[name]; pin != nil {
			options.MapReplacements[name] = pin.Map
		}
	}
	collection, err := ebpf.NewCollectionWithOptions(spec, options)
	if verdict, ok := errors.AsType[*ebpf.VerifierError](err); ok && !cluster.AtLimit(err) {
		return nil, &refusalError{err.Error() + "\n" + strings.Join(verdict.Log[max(len(verdict.Log)-logLines, 0):], "\n")}
	} else if err != nil {
		return nil, err
	}
	l := &loaded{object: o, collection: collection, maps: map[string]*liveMap{}, witnesses: map[string]*xdpWitness{}}
	for name, m := range collection.Maps {
		l.maps[name] = &liveMap{Map: m, layout: layoutOf(o.spec.Maps[name]), programs: collection.Programs, replaced: replaced, written: map[string][]byte{}}
		if pin := taken[name]; pin != nil {
			l.maps[name].written = pin.written
		}
	}
	for _, a := range o.Attach {
		if name := a.Program.Text; a.Hook == hookXDP {
			witness, err := newXDPWitness(collection.Programs[name], o.spec.Programs[name])
			if err != nil {
				return nil, errors.Join(err, l.close())
			}
			l.witnesses[a.To] = witness
		}
	}
	if o.record == nil {
		l.changes = newChangeWatch(l)
		return l, nil
	}
	recorder, err := newRecorder(l, o.record)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read reasons from %s: %w", o.record.name, err), l.close())
	}
	l.recorder = recorder
	return l, nil
}

func initialize(spec *ebpf.CollectionSpec, variables []assignment, env ctype.Env) error {
	for _, a := range variables {
		bits, err := a.Resolve(env)
		if err != nil {
			return fmt.Errorf("variable %s: %w", a.name, err)
		}
		v := spec.Variables[a.name]
		if err := v.Set(bits.Over(append(slices.Clip(v.Value), make([]byte, len(bits.Data)-len(v.Value))...))); err != nil {
			return fmt.Errorf("variable %s: %w", a.name, err)
		}
	}
	return nil
}

// programAt returns nil if l is nil, or has no program for the hook.
func (l *loaded) programAt(to, hook string) *ebpf.Program {
	if l == nil {
		return nil
	}
	return l.collection.Programs[l.object.attachedAt(to, hook)]
}

// witnessOn returns a witness without programs if l is nil, or has no XDP program there.
func (l *loaded) witnessOn(to string) *xdpWitness {
	if l == nil || l.witnesses[to] == nil {
		return &xdpWitness{}
	}
	return l.witnesses[to]
}

// retire closes an object that has been replaced, and notes the names of its programs.
func (l *loaded) retire(names map[ebpf.ProgramID]string) error {
	for name, program := range l.collection.Programs {
		info, err := program.Info()
		if err != nil {
			return errors.Join(err, l.close())
		}
		id, _ := info.ID()
		names[id] = name
	}
	return errors.Join(l.emptyUnpinnedArrays(), l.close())
}

// emptyUnpinnedArrays does at once what the kernel does some time after a program array is
// closed. An old program that stays in a pinned array then behaves the same in every run.
func (l *loaded) emptyUnpinnedArrays() error {
	for name, m := range l.maps {
		if !m.layout.programs || l.object.spec.Maps[name].Pinning == ebpf.PinByName {
			continue
		}
		for slot := range m.MaxEntries() {
			if err := m.Delete(slot); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
				return fmt.Errorf("empty %s: %w", name, err)
			}
		}
	}
	return nil
}

func (l *loaded) close() (err error) {
	for _, w := range l.witnesses {
		err = errors.Join(err, w.close())
	}
	if l.recorder != nil {
		err = errors.Join(err, l.recorder.close())
	}
	l.collection.Close()
	return err
}
