// Package sim is how a system plugs into netchurn: its kinds, tables, processes,
// verbs, invariants and explorer moves. The built-in systems plug in the same way.
//
// Only System.Name is required, and most systems need little more than Kinds and
// Agent. examples/routeagent is a whole one, and package simtest runs it.
//
// netchurn implements World and Node, which may gain methods. Structs may gain
// fields, so name the ones that you set.
package sim

import (
	"path/filepath"
	"reflect"
	"time"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// System describes one system. One value serves many runs, possibly at once, so
// per-run memory belongs in State.
type System struct {
	Name string
	// Bugs are the switches that the control plane reads with seam.Bugs.On.
	Bugs []Bug
	// PodNetwork says that the system gives pods their network. cli.Main and
	// simtest.With then leave out the built-in systems, as simtest.Only does.
	// Links then use ARP and neighbour discovery.
	PodNetwork bool
	// LooseNodes says that the system's hooks cope when a machine and its node object
	// part: a machine takes a new name with no Boot, and pods run on with no node. The
	// explorer does that only if it is set on every system that has an Agent, Boot,
	// Invariants or Moves.
	LooseNodes bool

	// Settings and Limits are struct types whose fields join a scenario's
	// `cluster` and `cluster.limits`. Read them with Setting. A pointer to one
	// may be a Validator.
	Settings, Limits reflect.Type
	// Enabled, if set, can leave the system out of a scenario.
	Enabled func(Settings) bool

	// Kinds are added to the API, or gain fields if they exist.
	Kinds []Kind
	// Objects exist from the start.
	Objects func(Settings) []*seam.Object

	Tables     []Table
	Verbs      []Verb
	Layers     []Layer
	Addresses  []AddressForm
	Invariants []Invariant
	Warnings   []Warning
	// Reasons are the drop reasons that a scenario may expect. One that ends
	// in a slash is a prefix.
	Reasons []string
	// PossibleReasons, if set, returns those that the cluster of a run that has ended could have
	// given. The summary of a search lists them in place of Reasons.
	PossibleReasons func(w World) []string

	// Moves join those that the explorer draws from.
	Moves []Move
	// Generate returns settings for a generated run, as the inside of a YAML
	// flow map: "ipsec: true, limits: {nodeIDs: 4}".
	Generate func(g Gen) string

	// Boot prepares a machine for a new node, and again after each reboot,
	// before the agent starts.
	Boot func(w World, m kernel.Machine) error
	// Operator and Agent start the system's part of a process. The control plane
	// should get nothing from w but settings.
	Operator, Agent func(p seam.Process, w World)
	// Grace is the system's longest timer. Converging waits it out.
	Grace time.Duration
	// Observe is told of each change to the API store as it is made.
	Observe func(w World, writer string, e seam.Event)

	Traffic Traffic
	// Wireshark is given the Ethernet frames of a captured run, at its end, and
	// returns what is needed to read them, such as keys.
	Wireshark func(w World, frames [][]byte) Wireshark
}

// Wireshark is what a system adds to a capture.
type Wireshark struct {
	// Files holds text by its path in Wireshark's configuration folder. The texts
	// that several systems give for one path are joined.
	Files map[string]string
	// Comments holds a remark for a frame, by its index.
	Comments map[int]string
}

// Bug is a mistake that can be switched back on.
type Bug struct {
	Name        string
	Description string
}

// Kind adds a kind of object, or adds fields to a kind that exists, such as
// seam.KindPod.
type Kind struct {
	Name string
	// Spec and Status are the struct types of this system's parts, or nil.
	Spec, Status reflect.Type
	// Derived objects are written by the control plane, so a scenario may name
	// one that it did not create.
	Derived bool
	// Only, if set, is the one name that the kind allows.
	Only string
	// Admit fills in defaults when a scenario creates an object.
	Admit func(w World, o *seam.Object) *seam.Object
	// Disturbs reports whether a step that creates, updates or deletes o may
	// rightly break the pod's traffic. The invariant undisturbed then lets it.
	Disturbs func(o *seam.Object, pod *Pod) bool
	// Affects is a finer Disturbs. It sees the object before and after the step, and
	// returns the paths of the pod that the change may rightly break. Both may be called
	// long after the step, with the pod as it was then, so they must read nothing else.
	Affects func(change seam.Event, pod *Pod) Paths
	// Requires returns the kernel features that an object needs, by the names that
	// netchurn doctor lists. On a kernel without one, a scenario that writes such an
	// object is skipped, and the explorer writes none. Of an update, o has only the
	// fields that the step gives.
	Requires func(o *seam.Object) []string
}

// Table is a table of every node. Make one with NewTable.
type Table interface {
	// TableName is the name in scenarios, dumps and traces.
	TableName() string
}

// NewTable registers a table. open runs when a machine is given to a node; what
// it returns must stay valid across reboots, and be empty after one. The engine
// adds faults, crash points, tracing, dumps, check and tamper.
func NewTable[K seam.Key[K], V any](name seam.TableName[K, V], open func(kernel.Machine) (seam.Table[K, V], error)) Table {
	return table.Define(name, open)
}

// Expiring marks a table whose rows age out, so that the invariant quiet lets
// sweeps delete from it.
func Expiring(t Table) Table {
	def := *table.Of(t)
	def.Expiring = true
	return &def
}

// ByAddress marks a table whose rows treat all packets between two pods alike, whatever their
// protocol, ports and size. After a write to it, the explorer's next probe repeats only the
// small packet of a path, unless that one then goes another way.
func ByAddress(t Table) Table {
	def := *table.Of(t)
	def.ByAddress = true
	return &def
}

// Requiring marks a table that can hold no row on a kernel without the feature. A
// scenario then needs the feature if a step puts such a row.
func Requiring(feature string, t Table) Table {
	def := *table.Of(t)
	def.Requires = feature
	return &def
}

// Settings are the values of a scenario's `cluster` map.
type Settings struct {
	// Dir is the folder of the scenario, against which its paths are resolved.
	Dir string
	// Version is the scenario's language version.
	Version int
	// KeepsPods says that pods may outlive their node's object: that is the default, or a
	// step of the file asks for it.
	KeepsPods bool
	// Parts holds one struct for each System.Settings and System.Limits.
	Parts seam.Parts
}

// Path resolves a path as a scenario writes it.
func (s Settings) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Setting returns the settings or limits of type T.
func Setting[T any](s Settings) T {
	return seam.Spec[T](&seam.Object{Spec: s.Parts})
}
