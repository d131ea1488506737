package userbpf

import (
	"fmt"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
)

// Install loads an object that no scenario describes into a machine that has none, and attaches
// it. It reads the object's File, unless spec is given. The machine owns the collection.
func Install(m kernel.Machine, o *Object, spec *ebpf.CollectionSpec) (_ *ebpf.Collection, err error) {
	var file elf
	if spec == nil {
		file, err = readELF(o.File.Text)
	} else {
		file, err = elfOf(spec, nil)
	}
	if err != nil {
		return nil, err
	}
	o.use(file)
	if err := o.checkAttachments(); err != nil {
		return nil, err
	}
	if o.record, err = o.Reasons.check(o); err != nil {
		return nil, err
	}
	r, err := kernel.Load(m, func(m kernel.Machine) (*resident, error) { return newResident(m, o, nil) })
	if err != nil {
		return nil, err
	} else if r.loaded.object != o {
		return nil, fmt.Errorf("node/%s has an object already", m.Name())
	}
	return r.loaded.collection, nil
}
