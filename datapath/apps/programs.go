package apps

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// load is a row of Programs.
type load struct {
	Load
	serial  uint32
	objects *ebpf.Collection
	pins    pins
}

type loadTable struct{ *Node }

func (t loadTable) Get(key LoadKey) (Load, error) {
	if l := t.loads[key]; l != nil {
		return l.read()
	}
	return Load{}, seam.ErrNotFound
}

func (t loadTable) List() (rows []seam.Row[LoadKey, Load], _ error) {
	if len(t.loads) == 0 {
		return nil, nil
	}
	for _, key := range sortedKeys(t.loads) {
		value, err := t.loads[key].read()
		if err != nil {
			return nil, err
		}
		rows = append(rows, seam.Row[LoadKey, Load]{Key: key, Value: value})
	}
	return rows, nil
}

func (t loadTable) Put(key LoadKey, value Load) error {
	l, err := t.load(value)
	if err != nil {
		err = RefusedError{fmt.Errorf("load %s: %w", value.Bytecode, err)}
	} else {
		err = t.unload(key)
		t.loads[key] = l
	}
	if t.observer != nil {
		t.observer.Loaded(key, value, err)
	}
	return err
}

func (t loadTable) Delete(key LoadKey) error { return t.unload(key) }

func (n *Node) load(value Load) (*load, error) {
	spec, err := n.readObject(value.Bytecode)
	if err != nil {
		return nil, err
	}
	if err := choose(spec, value.Programs); err != nil {
		return nil, err
	}
	if err := setGlobals(spec, value.Globals); err != nil {
		return nil, err
	}
	if err := n.openWitness(); err != nil {
		return nil, err
	}
	l := &load{Load: value, pins: n.newPins("load")}
	l.serial = n.serial
	for _, p := range spec.Programs {
		signDrops(p, n.witness, l.serial)
	}
	if err := fitDispatcher(spec, value.Programs); err != nil {
		return nil, err
	}
	if l.objects, err = loadInOrder(spec, ebpf.CollectionOptions{Cache: n.types}); err != nil {
		return nil, explainLoad(err, value.Programs)
	}
	if err := l.pin(); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

// loadInOrder fails with the error of the first bad program by name. Left to
// itself, the library would pick one at random.
func loadInOrder(spec *ebpf.CollectionSpec, options ebpf.CollectionOptions) (*ebpf.Collection, error) {
	objects, err := ebpf.NewCollectionWithOptions(spec, options)
	if err == nil || len(spec.Programs) == 1 {
		return objects, err
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Programs)) {
		alone := spec.Copy()
		alone.Programs = map[string]*ebpf.ProgramSpec{name: alone.Programs[name]}
		for _, m := range alone.Maps {
			if m.Type == ebpf.ProgramArray {
				m.Contents = nil
			}
		}
		objects, first := ebpf.NewCollectionWithOptions(alone, options)
		if first != nil {
			return nil, first
		}
		objects.Close()
	}
	return nil, err
}

const logLines = 6

var kernelAddress = regexp.MustCompile(`0xff[0-9a-f]{14}`)

func explainLoad(err error, programs []Program) error {
	if verifier, ok := errors.AsType[*ebpf.VerifierError](err); ok && len(verifier.Log) > 0 {
		program, _, _ := strings.Cut(err.Error(), ":")
		end := strings.Join(verifier.Log[max(0, len(verifier.Log)-logLines):], "\n")
		return fmt.Errorf("the verifier rejects %s:\n%s", program, kernelAddress.ReplaceAllString(end, "ADDRESS"))
	}
	for _, p := range programs {
		if lack := lacks(p.Type); lack != nil {
			return lack
		}
	}
	return err
}

var neededFeatures = map[Type]string{
	TCX: "tcx", Tracepoint: "tracepoint", Kprobe: "kprobe", Kretprobe: "kprobe",
	Uprobe: "uprobe", Uretprobe: "uprobe", Fentry: "fentry", Fexit: "fentry",
}

// Feature names the kernel feature that programs of the type need, or is empty.
func (t Type) Feature() string { return neededFeatures[t] }

// lacks explains a failure, if the kernel has no programs of the type.
func lacks(t Type) error {
	if feature := t.Feature(); feature != "" {
		return features.Check(feature)
	}
	return nil
}

func (l *load) pin() error {
	var err error
	for name, program := range l.objects.Programs {
		err = errors.Join(err, l.pins.add("program-"+pinName(name), program))
	}
	for name, m := range l.objects.Maps {
		err = errors.Join(err, l.pins.add("map-"+pinName(name), m))
	}
	return err
}

// pinName avoids dots, which a BPF file system does not take.
func pinName(name string) string { return strings.NewReplacer(".", "-", "/", "-").Replace(name) }

func (l *load) close() error {
	defer l.objects.Close()
	return l.pins.remove()
}

func (n *Node) unload(key LoadKey) error {
	l := n.loads[key]
	if l == nil {
		return nil
	}
	if err := n.detachAll(func(a *attachment) bool { return a.load == l }); err != nil {
		return err
	}
	delete(n.loads, key)
	return l.close()
}

func (l *load) read() (Load, error) {
	row := l.Load
	row.IDs, row.Maps = map[string]uint32{}, map[string]map[string]uint64{}
	for name, program := range l.objects.Programs {
		id, err := programID(program)
		if err != nil {
			return row, fmt.Errorf("read program %s: %w", name, err)
		}
		row.IDs[name] = uint32(id)
	}
	for name, m := range l.objects.Maps {
		values, err := readCounters(name, m)
		if err != nil {
			return row, fmt.Errorf("read map %s: %w", name, err)
		}
		if values != nil {
			row.Maps[name] = values
		}
	}
	return row, nil
}

func programID(program *ebpf.Program) (ebpf.ProgramID, error) {
	info, err := program.Info()
	if err != nil {
		return 0, err
	}
	id, _ := info.ID()
	return id, nil
}

const maxCounters = 64

// readCounters returns nil unless the map is a small array of 64-bit values.
func readCounters(name string, m *ebpf.Map) (map[string]uint64, error) {
	if m.Type() != ebpf.Array || m.ValueSize() != 8 || m.MaxEntries() > maxCounters || strings.HasPrefix(name, ".") {
		return nil, nil
	}
	values := map[string]uint64{}
	counters := kernel.Map[uint32, uint64]{BPF: m}
	return values, counters.Each(func(i *uint32, value *uint64) { values[strconv.Itoa(int(*i))] = *value })
}
