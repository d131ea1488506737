package sim

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// When says at which moments an invariant must hold.
type When int

// The moments at which invariants are checked.
const (
	// AfterStep is whenever the cluster has settled.
	AfterStep When = iota
	// EveryProbe is after each packet, which World.Probe returns.
	EveryProbe
	// Converged is once, at the end of a run.
	Converged
)

// Invariant is a rule that holds for every correct control plane, in every
// scenario. Several systems may each add their part of one name, such as no-leaks.
type Invariant struct {
	Name string
	When When
	// Check's error says what is wrong, and makes Name the run's symptom. It can
	// wrap an *AtRow, an *AtObjects and an *Involving, where the search for the cause begins.
	Check func(w World) error
}

// Warning finds what a run left untested, such as an object that never took effect.
// It fails only a strict run, and a scenario can allow it by name.
type Warning struct {
	Name string
	// Check is called once the cluster has converged. It returns a sentence for each case.
	Check func(w World) []string
}

// AtRow is an error about one row of a node's table. The report shows who last
// wrote that row.
type AtRow struct {
	Node, Table, Key string
	Problem          string
}

func (e *AtRow) Error() string {
	return "node/" + e.Node + " " + e.Table + "[" + e.Key + "] " + e.Problem
}

// AtObjects is an error about API objects. The report shows who last wrote them.
type AtObjects struct {
	Objects []*seam.Object
	Problem string
}

func (e *AtObjects) Error() string { return e.Problem }

// Involving adds the rows and objects that an error involves, although none of them need be
// wrong: the other holder of an ID, say, or the pod that a row is for. Its text is Err's.
type Involving struct {
	Err     error
	Rows    []Row
	Objects []*seam.Object
}

func (e *Involving) Error() string { return e.Err.Error() }
func (e *Involving) Unwrap() error { return e.Err }

// Row names a row of a node's table by its key's String. An empty Key stands for the whole table.
type Row struct {
	Node, Table, Key string
}

// podJournal is the engine's World, and rowJournal its Node. Those interfaces lack these
// methods so that a user's own types can implement them.
type (
	podJournal interface {
		ChangedPods(since int) (names []string, now int)
	}
	rowJournal interface {
		WrittenRows(table string, version int64) (keys []any, known bool)
	}
)

// ChangedPods names the pods that have come, changed or gone, in name order, so that an
// invariant need not look at every pod after every step. since is 0 at first, and then
// the now of the call before. w must be the engine's own. For other objects, use
// System.Observe.
func ChangedPods(w World, since int) (names []string, now int) {
	return w.(podJournal).ChangedPods(since)
}

// WrittenRows returns the keys that have been put or deleted since the table had a
// version, in key order. known is false if the caller must list the table instead: at the
// first call, and after a reboot, a tamper step or an outside program. Like Node.Version,
// it does not show what the kernel changes by itself.
func WrittenRows[K seam.Key[K], V any](n Node, table seam.TableName[K, V], version int64) (keys []K, known bool) {
	written, known := n.(rowJournal).WrittenRows(string(table), version)
	for _, key := range written {
		keys = append(keys, key.(K))
	}
	slices.SortFunc(keys, K.Compare)
	return slices.Compact(keys), known
}
