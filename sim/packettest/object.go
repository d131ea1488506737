package packettest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems/userbpf"
)

// Object is a BPF object, and what to do with it. Only its TC and XDP programs are loaded,
// and no map is pinned.
type Object struct {
	// File is an ELF file. Spec takes its place: bpf2go's load function returns one, and
	// constants can be set in it.
	File string
	Spec *ebpf.CollectionSpec
	// Attach has the name of the program for each hook.
	Attach  map[Hook]string
	Reasons Reasons
}

// Hook is where a program runs, as the node sees it.
type Hook int

// The hooks of the uplink, and those of the node's end of every pod's link. What a pod sends
// passes PodsIngress.
const (
	UplinkIngress Hook = iota
	UplinkEgress
	UplinkXDP
	PodsIngress
	PodsEgress
	PodsXDP
)

var attachments = map[Hook]userbpf.Attachment{
	UplinkIngress: {To: "uplink", Hook: "ingress"}, UplinkEgress: {To: "uplink", Hook: "egress"}, UplinkXDP: {To: "uplink", Hook: "xdp"},
	PodsIngress: {To: "pods", Hook: "ingress"}, PodsEgress: {To: "pods", Hook: "egress"}, PodsXDP: {To: "pods", Hook: "xdp"},
}

// Reasons says where an object records why it drops a packet, which then has the reason
// bpf/PROGRAM/NAME. With the zero value it has bpf/PROGRAM, and a failure shows the map
// entries that the packet changed. The fields are those of a scenario's cluster.bpf.reasons.
type Reasons struct {
	// Set one of these. Counter is a map, or a global array, with a counter for each reason.
	// Variable is a global that is set to the reason. Events is a ring buffer or a perf event array.
	Counter, Variable, Events string

	// Field is the member that holds the reason in the counter's key, the variable or the
	// event, whose C type is Type. Where has other members, with the values that they have for a drop.
	Type, Field string
	Where       map[string]int64
	// Offset and Size are the bytes of the reason in an event that has no Type. Size is 4 if zero.
	Offset, Size int

	// Enum names the reasons, unless that is their type. Names takes its place, for the numbers from 0.
	Enum  string
	Names []string
	// Ignore has the names that are no reason for a drop, such as a count of all packets.
	Ignore []string
}

// asSetting returns nil for the zero value.
func (r Reasons) asSetting() *userbpf.Reasons {
	given := false
	text := func(s string) *yamldoc.Value {
		if s == "" {
			return nil
		}
		given = true
		return yamldoc.Text(s)
	}
	list := func(texts []string) *yamldoc.Value {
		if len(texts) == 0 {
			return nil
		}
		list := yamldoc.NewList()
		for _, s := range texts {
			given, list.Items = true, append(list.Items, yamldoc.Text(s))
		}
		return list
	}
	setting := &userbpf.Reasons{
		Counter: text(r.Counter), Variable: text(r.Variable), Events: text(r.Events), Type: text(r.Type), Field: text(r.Field),
		Size: r.Size, Enum: text(r.Enum), Names: list(r.Names), Ignore: list(r.Ignore),
	}
	if r.Offset != 0 || r.Events != "" && r.Type == "" {
		setting.Offset = &r.Offset
	}
	for _, member := range slices.Sorted(maps.Keys(r.Where)) {
		setting.Where = setting.Where.With(member, text(fmt.Sprint(r.Where[member])))
	}
	if !given {
		return nil
	}
	return setting
}

// Loaded is an object in a node's kernel. The node owns the maps and variables, so do not close them.
type Loaded struct {
	Maps      map[string]*ebpf.Map
	Variables map[string]*ebpf.Variable
	Programs  map[string]*ebpf.Program
}

// Load loads the node's one object, and attaches it. Pods that are added later get its programs too.
func (n *Node) Load(tb testing.TB, o Object) *Loaded {
	tb.Helper()
	if (o.File == "") == (o.Spec == nil) || len(o.Attach) == 0 {
		tb.Fatal("an Object needs either File or Spec, and a program in Attach")
	}
	object := &userbpf.Object{File: yamldoc.Text(cmp.Or(o.File, "the collection")), Reasons: o.Reasons.asSetting()}
	for _, hook := range slices.Sorted(maps.Keys(o.Attach)) {
		a, known := attachments[hook]
		if !known {
			tb.Fatalf("attach %s: %d is not a hook", o.Attach[hook], hook)
		}
		a.Program = yamldoc.Text(o.Attach[hook])
		object.Attach = append(object.Attach, a)
	}
	collection, err := userbpf.Install(n.machine, object, o.Spec)
	if unplaced, ok := errors.AsType[*yamldoc.Error](err); ok {
		tb.Fatalf("load %s: %s", object.File.Text, unplaced.Msg)
	}
	must(tb, err)
	return &Loaded{Maps: collection.Maps, Variables: collection.Variables, Programs: collection.Programs}
}

// Put adds or replaces an entry of a map. The key and the value are as for ebpf.Map.Put,
// so the types that bpf2go generates will do.
func (l *Loaded) Put(tb testing.TB, name string, key, value any) {
	tb.Helper()
	m := l.Maps[name]
	if m == nil {
		tb.Fatal(yamldoc.Unknown("map", name, slices.Sorted(maps.Keys(l.Maps))))
	}
	if err := m.Put(key, value); err != nil {
		tb.Fatalf("put %v in %s: %v", key, name, err)
	}
}
