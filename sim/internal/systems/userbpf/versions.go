package userbpf

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
)

// versions are the objects that a scenario has named so far: the cluster's, and those
// of its upgrades. Runs of one scenario share it.
type versions struct {
	mu sync.Mutex
	// files are read once, however many steps name them.
	files map[string]elf
	// objects are in the order in which they were last named.
	objects []*Object
}

func (v *versions) read(path string) (file elf, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	file, known := v.files[path]
	if !known {
		if file, err = readELF(path); err == nil {
			v.files[path] = file
		}
	}
	return file, err
}

// add puts an object in the place of any that offers steps the same maps, programs and reasons.
func (v *versions) add(o *Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	same := func(other *Object) bool {
		return other.File.Text == o.File.Text && reflect.DeepEqual(other.record, o.record) &&
			slices.EqualFunc(other.Attach, o.Attach, func(a, b Attachment) bool { return a.Program.Text == b.Program.Text }) &&
			maps.EqualFunc(other.spec.Programs, o.spec.Programs, func(a, b *ebpf.ProgramSpec) bool { return a.Type == b.Type })
	}
	v.objects = append(slices.DeleteFunc(v.objects, same), o)
}

func (v *versions) all() []*Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.objects)
}
