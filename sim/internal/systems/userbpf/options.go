package userbpf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// options are those of the verb bpf, in the order in which they take effect.
type options struct {
	Upgrade   *upgrade       `yaml:"upgrade" help:"A new object, which takes over the node's hooks and pinned maps."`
	Refused   string         `yaml:"refused,asserts" help:"The upgrade must be refused, with this text in the reason."`
	Map       *yamldoc.Value `yaml:"map" help:"The name of a map."`
	Clear     bool           `yaml:"clear" help:"Deletes every entry, or zeroes an array."`
	Delete    *yamldoc.Value `yaml:"delete" help:"Deletes the entries that match {key, value}, or a list of them."`
	Put       *yamldoc.Value `yaml:"put" help:"An entry, {key, value}, or a list of them. Fields left out are zero."`
	Set       *yamldoc.Value `yaml:"set" help:"New values for global variables."`
	Rows      *int           `yaml:"rows,asserts" min:"0" help:"How many entries the map must have."`
	Has       *yamldoc.Value `yaml:"has,asserts" help:"Entries that must be there. Fields may be left out."`
	Lacks     *yamldoc.Value `yaml:"lacks,asserts" help:"Entries that must not be there."`
	Variables *yamldoc.Value `yaml:"variables,asserts" help:"The values that global variables must have."`

	deletes, puts, has, lacks []row
	sets, variables           []assignment
	addresses                 []sim.Address
	files                     []string
}

// row is an entry as a step writes it. The key or the value may be nil.
type row struct {
	source     *yamldoc.Value
	key, value *ctype.Pattern
	program    string
}

// Validate parses a copy. A value takes the size of its C type however short its text
// is, so it is not kept for every round of a repeat.
func (o *options) Validate(settings sim.Settings) error {
	switch {
	case objectOf(settings) == nil:
		return errors.New("the verb bpf needs an object: give the cluster `bpf: {object: FILE, attach: [...]}`")
	case o.Upgrade != nil:
		return o.validateUpgrade(settings)
	case o.Refused != "":
		return errors.New("refused needs an upgrade")
	}
	parsed, err := o.parseForAny(objectOf(settings).versions.all())
	if err != nil {
		return err
	}
	for _, r := range slices.Concat(parsed.deletes, parsed.puts, parsed.has, parsed.lacks) {
		o.noteAddresses(r.key)
		o.noteAddresses(r.value)
	}
	for _, a := range slices.Concat(parsed.sets, parsed.variables) {
		o.noteAddresses(a.Pattern)
	}
	return nil
}

func (o *options) validateUpgrade(settings sim.Settings) error {
	if o.Map != nil || o.usesMap() || o.Set != nil || o.Variables != nil {
		return errors.New("upgrade takes no other option but refused: use maps and variables in a step of their own")
	}
	object, err := o.Upgrade.object(settings)
	if err != nil {
		return err
	}
	for _, a := range object.initial {
		o.noteAddresses(a.Pattern)
	}
	o.files = []string{settings.Path(object.File.Text)}
	if o.Refused == "" {
		objectOf(settings).versions.add(object)
	}
	return nil
}

// parseForAny parses a copy for the newest object that it fits. A Validator is not told
// the step's node, so only the run can hold the step to the object of that node.
func (o *options) parseForAny(objects []*Object) (_ *options, first error) {
	for _, object := range slices.Backward(objects) {
		parsed := *o
		err := parsed.parse(object)
		if err == nil {
			return &parsed, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (o *options) noteAddresses(pattern *ctype.Pattern) {
	if pattern != nil {
		o.addresses = append(o.addresses, pattern.Addresses...)
	}
}

// NamedAddresses returns the addresses that fields give by name.
func (o *options) NamedAddresses() []sim.Address { return o.addresses }

// NamedFiles returns the object of an upgrade, whose name may depend on the round of a repeat.
func (o *options) NamedFiles() []string { return o.files }

func (o *options) usesMap() bool {
	return o.writesMap() || o.Rows != nil || o.Has != nil || o.Lacks != nil
}

func (o *options) writesMap() bool { return o.Clear || o.Delete != nil || o.Put != nil }

func (o *options) parse(object *Object) error {
	for _, v := range []*yamldoc.Value{o.Delete, o.Put, o.Set, o.Has, o.Lacks, o.Variables} {
		if v != nil && v.IsNull() || v.IsEmptyCollection() {
			return v.Errorf("this is empty, so it would do nothing")
		}
	}
	if err := noEmptyFields(yamldoc.NewList(o.Has, o.Lacks, o.Variables)); err != nil {
		return err
	}
	if err := o.parseVariables(object); err != nil {
		return err
	}
	switch usesMap := o.usesMap(); {
	case usesMap && o.Map != nil:
		return o.parseRows(object)
	case usesMap:
		return errors.New("put, delete, clear, rows, has and lacks need a map")
	case o.Map != nil:
		return o.Map.Errorf("map needs put, delete, clear, rows, has or lacks")
	case o.Set == nil && o.Variables == nil:
		return errors.New("bpf needs map, set or variables, or else upgrade")
	}
	return nil
}

// noEmptyFields refuses a field that is {} or [], which any value would match.
func noEmptyFields(v *yamldoc.Value) error {
	if v == nil {
		return nil
	}
	for _, item := range v.Items {
		if err := noEmptyFields(item); err != nil {
			return err
		}
	}
	for _, e := range v.Entries {
		if e.Value.IsEmptyCollection() {
			return e.ChecksNothing()
		}
		if err := noEmptyFields(e.Value); err != nil {
			return err
		}
	}
	return nil
}

func (o *options) parseVariables(object *Object) (err error) {
	if o.sets, err = object.assignments(o.Set); err != nil {
		return err
	}
	for _, a := range o.sets {
		if object.spec.Variables[a.name].Constant() {
			return a.Source.Errorf("%s is const: give it in the cluster's `bpf: {variables: ...}`, or in an upgrade's", a.name)
		}
	}
	o.variables, err = object.assignments(o.Variables)
	return err
}

func (o *options) parseRows(object *Object) error {
	spec, err := find(o.Map, "map", object.declaredMaps())
	if err != nil {
		return err
	}
	l := layoutOf(spec)
	if !l.listable {
		return o.Map.Errorf("%s is a %s, which has no entries that a step can read or write", o.Map.Text, spec.Type)
	}
	for _, option := range []struct {
		value *yamldoc.Value
		rows  *[]row
	}{{o.Delete, &o.deletes}, {o.Put, &o.puts}, {o.Has, &o.has}, {o.Lacks, &o.lacks}} {
		for _, item := range items(option.value) {
			r, err := object.parseRow(item, l, option.rows == &o.puts)
			if err != nil {
				return err
			}
			*option.rows = append(*option.rows, r)
		}
	}
	if l.fixed || l.programs {
		return checkIndexes(o.puts, spec)
	}
	return nil
}

// checkIndexes refuses a row that lies beyond the end of an array.
func checkIndexes(rows []row, array *ebpf.MapSpec) error {
	const indexSize = 4
	for _, r := range rows {
		if key, ok := r.key.Literal(); ok && len(key) == indexSize && binary.LittleEndian.Uint32(key) >= array.MaxEntries {
			return r.key.Source.Errorf("%s is an array of %d entries, whose keys start at 0", array.Name, array.MaxEntries)
		}
	}
	return nil
}

func items(v *yamldoc.Value) []*yamldoc.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == yamldoc.List:
		return v.Items
	}
	return []*yamldoc.Value{v}
}

func (o *Object) parseRow(v *yamldoc.Value, l layout, whole bool) (r row, err error) {
	var fields struct {
		Key   *yamldoc.Value `yaml:"key"`
		Value *yamldoc.Value `yaml:"value"`
	}
	if v.Kind != yamldoc.Map || len(v.Entries) == 0 {
		return r, v.Errorf("want an entry such as {key: 1, value: 2}, got %s", v)
	}
	if err := yamldoc.Decode(v, &fields); err != nil {
		return r, err
	}
	if whole && (fields.Key == nil || fields.Value == nil) {
		return r, v.Errorf("put needs both a key and a value")
	}
	if r.source = v; fields.Key != nil {
		if r.key, err = ctype.Parse("key", fields.Key, l.key, o.constants); err != nil {
			return r, err
		}
	}
	switch {
	case fields.Value == nil:
	case l.programs:
		r.program = fields.Value.Text
		_, err = find(fields.Value, "program", o.spec.Programs)
	default:
		r.value, err = ctype.Parse("value", fields.Value, l.value, o.constants)
	}
	return r, err
}
