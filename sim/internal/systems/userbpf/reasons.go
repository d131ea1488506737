package userbpf

import (
	"cmp"
	"errors"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Reasons says where an object records why it drops a packet.
type Reasons struct {
	Counter  *yamldoc.Value `yaml:"counter" help:"A map, or a global array, with a counter for each reason."`
	Variable *yamldoc.Value `yaml:"variable" help:"A global variable that is set to the reason."`
	Events   *yamldoc.Value `yaml:"events" help:"A ring buffer or a perf event array that gets an event for each drop."`

	Type   *yamldoc.Value `yaml:"type" help:"The C type of an event."`
	Field  *yamldoc.Value `yaml:"field" help:"The member that holds the reason, in the counter's key, the variable or the event."`
	Offset *int           `yaml:"offset" min:"0" max:"65535" help:"Where the reason is in an event that has no type, in bytes."`
	Size   int            `yaml:"size" min:"1" max:"8" help:"The bytes of the reason at offset; 4 if not given."`
	Where  *yamldoc.Value `yaml:"where" help:"Other members, with the values that they have for a drop."`

	Enum   *yamldoc.Value `yaml:"enum" help:"The enum that names the reasons, unless that is their type."`
	Names  *yamldoc.Value `yaml:"names" help:"A list of names for the numbers from 0, or a map from names to numbers."`
	Ignore *yamldoc.Value `yaml:"ignore" help:"The names that are no reason for a drop, such as a count of all packets."`
}

// recordKind is the sort of place in which reasons are recorded.
type recordKind int

const (
	counterMap recordKind = iota
	counterArray
	lastReason
	ringBuffer
	perfBuffer
)

// record is Reasons, checked against an object.
type record struct {
	kind recordKind
	// name is that of the map or the variable.
	name string
	// number is the reason within a key, a variable or an event, of which where must hold.
	number ctype.Number
	where  ctype.Bits
	// slot is the size of a counterArray's elements.
	slot    int
	names   map[int64]string
	ignored []string
	// writers has the programs that can record a reason. What others recorded earlier on a
	// packet's way is not why one of the rest dropped it.
	writers map[string]bool
}

// check returns nil for nil. It also adds the names that are given to the object's constants.
func (r *Reasons) check(o *Object) (_ *record, err error) {
	if r == nil {
		return nil, nil
	}
	places := slices.DeleteFunc([]*yamldoc.Value{r.Counter, r.Variable, r.Events}, (*yamldoc.Value).IsNull)
	if len(places) != 1 {
		return nil, errors.New("reasons needs one of counter, variable and events")
	}
	place := places[0]
	rec := &record{name: place.Text}
	holder, err := r.findHolder(o, rec)
	if err != nil {
		return nil, err
	}
	if err := r.findNumber(o, rec, place, holder); err != nil {
		return nil, err
	}
	if err := r.findNames(o, rec, place); err != nil {
		return nil, err
	}
	for _, name := range items(r.Ignore) {
		if err := rec.checkName(name, name.Text); err != nil {
			return nil, err
		}
		rec.ignored = append(rec.ignored, name.Text)
	}
	rec.writers = o.programsThatUse(rec.name)
	return rec, nil
}

// findHolder sets the record's kind, and returns the type of what holds a reason. That is
// nil for an event that has no type.
func (r *Reasons) findHolder(o *Object, rec *record) (btf.Type, error) {
	if r.Events.IsNull() && (r.Type != nil || r.Offset != nil || r.Size != 0) {
		return nil, errors.New("reasons: type, offset and size go with events")
	}
	switch {
	case !r.Events.IsNull():
		return r.findEvent(o, rec)
	case !r.Variable.IsNull():
		v, err := find(r.Variable, "global, non-static variable", o.spec.Variables)
		if err != nil {
			return nil, err
		} else if v.Constant() {
			return nil, r.Variable.Errorf("%s is const, so no program can set it", rec.name)
		}
		rec.kind = lastReason
		return o.variableType(rec.name), nil
	case o.spec.Variables[rec.name] != nil:
		array, ok := btf.UnderlyingType(o.variableType(rec.name)).(*btf.Array)
		if !ok || array.Nelems == 0 {
			return nil, r.Counter.Errorf("%s is no array of counters: if it holds the reason itself, write variable: %[1]s", rec.name)
		}
		rec.kind, rec.slot = counterArray, int(o.spec.Variables[rec.name].Size()/array.Nelems)
		return ctype.Untyped(4), nil
	}
	m, err := find(r.Counter, "map", o.declaredMaps())
	if err != nil {
		return nil, err
	} else if !layoutOf(m).writtenByPrograms {
		return nil, r.Counter.Errorf("%s is a %s, which holds no counters", rec.name, m.Type)
	}
	rec.kind = counterMap
	return layoutOf(m).key, nil
}

func (r *Reasons) findEvent(o *Object, rec *record) (btf.Type, error) {
	m, err := find(r.Events, "map", o.declaredMaps())
	switch {
	case err != nil:
		return nil, err
	case m.Type == ebpf.RingBuf:
		rec.kind = ringBuffer
	case m.Type == ebpf.PerfEventArray:
		rec.kind = perfBuffer
	default:
		return nil, r.Events.Errorf("%s is a %s, not a ring buffer or a perf event array", rec.name, m.Type)
	}
	switch {
	case (r.Type == nil) == (r.Offset == nil), r.Offset == nil && r.Size != 0:
		return nil, r.Events.Errorf("events needs either the event's type, or the reason's offset and size")
	case r.Offset != nil:
		return nil, nil
	}
	if t := o.types[strings.TrimPrefix(r.Type.Text, "struct ")]; t != nil {
		return t, nil
	}
	return nil, r.Type.Errorf("the object's BTF has no type %q%s: give offset and size, or declare a global pointer to one",
		r.Type.Text, yamldoc.Suggest(r.Type.Text, slices.Sorted(maps.Keys(o.types))))
}

func (r *Reasons) findNumber(o *Object, rec *record, place *yamldoc.Value, holder btf.Type) (err error) {
	if holder == nil {
		size := cmp.Or(r.Size, 4)
		if r.Field != nil || r.Where != nil {
			return place.Errorf("field and where need the event's type")
		} else if size&(size-1) != 0 {
			return place.Errorf("size is 1, 2, 4 or 8, not %d", size)
		}
		rec.number = ctype.NumberAt(*r.Offset, size)
		return nil
	}
	what := map[recordKind]string{counterMap: "the key of ", counterArray: "an index of ", ringBuffer: "an event of ", perfBuffer: "an event of "}[rec.kind] + rec.name
	field := cmp.Or(r.Field, &yamldoc.Value{Pos: place.Pos})
	if rec.number, err = ctype.FindNumber(what, holder, field.Text); err != nil {
		return field.Errorf("%v", err)
	}
	if r.Where == nil {
		return nil
	}
	pattern, err := ctype.Parse("where", r.Where, holder, o.constants)
	if err != nil {
		return err
	} else if _, literal := pattern.Literal(); !literal {
		return r.Where.Errorf("where takes no names of pods, nodes or links")
	}
	rec.where, err = pattern.Resolve(nil)
	return err
}

func (r *Reasons) findNames(o *Object, rec *record, place *yamldoc.Value) (err error) {
	enum := rec.number.Enum()
	switch {
	case r.Enum != nil && r.Names != nil:
		return r.Names.Errorf("reasons takes enum or names, not both")
	case r.Names != nil:
		enum, err = enumOf(r.Names)
	case r.Enum != nil:
		if enum = o.enums[strings.TrimPrefix(r.Enum.Text, "enum ")]; enum == nil {
			err = r.Enum.Errorf("the object has no enum %q%s: if it was stripped, give names",
				r.Enum.Text, yamldoc.Suggest(r.Enum.Text, slices.Sorted(maps.Keys(o.enums))))
		}
	case enum == nil:
		err = place.Errorf("the reasons in %s are plain numbers, so they need enum or names", rec.name)
	}
	if err != nil {
		return err
	}
	o.constants = maps.Clone(o.constants)
	o.constants.AddEnum(enum)
	// Of two names for a number, the first counts.
	rec.names = map[int64]string{}
	for _, v := range slices.Backward(enum.Values) {
		rec.names[rec.number.Wrap(int64(v.Value))] = v.Name
	}
	return nil
}

// enumOf reads the option names.
func enumOf(names *yamldoc.Value) (*btf.Enum, error) {
	enum := &btf.Enum{Signed: true}
	add := func(at yamldoc.Pos, name string, number int64) error {
		_, numeric := new(big.Int).SetString(name, 0)
		if name == "" || numeric || strings.ContainsAny(name, "/"+reasonJoint) {
			return at.Errorf("%q cannot name a reason: want a word with no / or %s", name, reasonJoint)
		} else if slices.ContainsFunc(enum.Values, func(v btf.EnumValue) bool { return v.Name == name }) {
			return at.Errorf("%q names two reasons", name)
		}
		enum.Values = append(enum.Values, btf.EnumValue{Name: name, Value: uint64(number)})
		return nil
	}
	for i, item := range names.Items {
		if err := add(item.Pos, item.Text, int64(i)); err != nil {
			return nil, err
		}
	}
	for _, e := range names.Entries {
		var number *int64
		if err := yamldoc.Decode(e.Value, &number); err != nil {
			return nil, err
		} else if number == nil {
			return nil, e.Errorf("%s needs a number", e.Key)
		}
		if err := add(e.Pos, e.Key, *number); err != nil {
			return nil, err
		}
	}
	if len(enum.Values) == 0 {
		return nil, names.Errorf("names: want a list of names, or a map from names to numbers, got %s", names.Describe())
	}
	return enum, nil
}

// reasonJoint is between the names of several reasons that were recorded for one packet.
const reasonJoint = "+"

// nameOf returns the name of some numbers, or "" if all are ignored.
func (rec *record) nameOf(numbers []int64) string {
	var names []string
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		if name := cmp.Or(rec.names[n], strconv.FormatInt(n, 10)); !slices.Contains(rec.ignored, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, reasonJoint)
}

// checkName accepts a reason's name, or a number that has none.
func (rec *record) checkName(at *yamldoc.Value, name string) error {
	known := slices.Sorted(maps.Values(rec.names))
	switch n, err := strconv.ParseInt(name, 10, 64); {
	case slices.Contains(rec.ignored, name):
		return at.Errorf("%s is ignored, so it is no drop's reason", name)
	case slices.Contains(known, name), err == nil && rec.names[n] == "":
		return nil
	case err == nil:
		return at.Errorf("reason %d goes by the name %s", n, rec.names[n])
	}
	return at.Errorf("%s", yamldoc.Unknown("reason", name, known))
}

// checkDrop holds bpf/PROGRAM or bpf/PROGRAM/REASON to what the object can give.
func (o *Object) checkDrop(v *yamldoc.Value) error {
	rest, ok := strings.CutPrefix(v.Text, reasonPrefix)
	if !ok {
		return v.Errorf("want bpf/PROGRAM or bpf/PROGRAM/REASON, got %s", v.Describe())
	}
	program, names, named := strings.Cut(rest, "/")
	var attached []string
	for _, a := range o.Attach {
		attached = append(attached, a.Program.Text)
	}
	switch {
	case !slices.Contains(attached, program):
		return v.Errorf("%s", yamldoc.Unknown("attached program", program, attached))
	case !named:
		return nil
	case o.record == nil:
		return v.Errorf("%s needs the object's `reasons`, which say where it records them", v.Text)
	}
	for name := range strings.SplitSeq(names, reasonJoint) {
		if err := o.record.checkName(v, name); err != nil {
			return err
		}
	}
	return nil
}

// CheckReason refuses an expected bpf/PROGRAM/REASON that none of the scenario's objects so far can give.
func (s *Settings) CheckReason(v *yamldoc.Value) (err error) {
	if s.BPF == nil || !strings.HasPrefix(v.Text, reasonPrefix) || strings.Count(v.Text, "/") < 2 {
		return nil
	}
	for _, o := range s.BPF.versions.all() {
		if err = o.checkDrop(v); err == nil {
			break
		}
	}
	return err
}
