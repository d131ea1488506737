package explain

import (
	"net"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Ref names a row of a node's table or an API object, as events do.
type Ref = trace.Item

// Writes reports whether a write to r is to a row, or with no Key to its table. A real
// agent writes forwarding entries as neighbours, and netfilter in batches that name only tables.
func Writes(r, row Ref) bool {
	within := func(key string) bool { return strings.HasPrefix(row.Key+" ", key+" ") }
	switch {
	case r.Node != row.Node:
		return false
	case r.Target == row.Target && (row.Key == "" || row.Key == r.Key):
		return true
	case row.Target == ref.Table("fdb"):
		_, address, _ := strings.Cut(r.Key, " ")
		_, err := net.ParseMAC(address)
		return r.Target == ref.Table("neighbors") && (within(r.Key) || row.Key == "" && err == nil)
	}
	return row.Target == ref.Table("netfilter") && r.Target == row.Target && slices.ContainsFunc(strings.Split(r.Key, ", "), within)
}

// Lookup is a row that a failure involves or, with no Key, a table that was searched.
type Lookup struct {
	Ref
	// Rows are those that were ever written, by their first write.
	Rows []*History
}

// History is what happened to one row.
type History struct {
	Ref
	// Writes are oldest first. They include each boot that emptied the table.
	Writes []*trace.Event
	// Changed means that the row is not as it was when the packet last got through.
	Changed bool
}

// Last is the write that left the row as it is.
func (h *History) Last() *trace.Event { return h.Writes[len(h.Writes)-1] }

// valueAt tells a missing row from one that has no columns.
func (h *History) valueAt(id int) (value string, present bool) {
	for _, w := range h.Writes {
		if w.ID < id {
			value, present = w.Detail, w.Type == trace.Put
		}
	}
	return value, present
}

// involved lists what a failure points at, the most telling last.
func involved(events []trace.Event, f *result.Failure) (refs []Ref) {
	for _, row := range f.Rows {
		refs = append(refs, trace.ItemOn(row.Node, ref.Table(row.Table), row.Key))
	}
	if f.Fate != nil {
		// A reason may be the name of an object, as an application's is.
		refs = append(refs, lastWritten(events, ref.Parse(f.Fate.Reason))...)
	} else if len(refs) == 0 {
		refs = lastWritten(events, f.Objects...)
	}
	// Of a row that is used twice, the later use counts.
	var unique []Ref
	for i, ref := range refs {
		if !slices.Contains(refs[i+1:], ref) {
			unique = append(unique, ref)
		}
	}
	return unique
}

// lastWritten returns each of the objects that has been written, and the last row that
// each of the processes wrote.
func lastWritten(events []trace.Event, subjects ...ref.Ref) (rows []Ref) {
	for _, subject := range subjects {
		for i := len(events) - 1; i >= 0; i-- {
			if e := &events[i]; e.IsWrite() && (e.Actor == subject || e.Target.Kind == ref.KindAPI && e.Object() == subject) {
				rows = append(rows, e.Item())
				break
			}
		}
	}
	return rows
}

func lookUp(events []trace.Event, refs []Ref) []Lookup {
	lookups := make([]Lookup, len(refs))
	for i, ref := range refs {
		lookups[i] = Lookup{ref, histories(events, ref)}
		if ref.Key == "" {
			lookups[i].narrow(refs)
		}
	}
	return lookups
}

func histories(events []trace.Event, want Ref) (rows []*History) {
	byKey := map[string]*History{}
	for i := range events {
		e := &events[i]
		switch ref := e.Item(); {
		case e.Type == trace.Boot && e.Node == want.Node:
			for _, h := range rows {
				if h.Last().Type == trace.Put {
					h.Writes = append(h.Writes, e)
				}
			}
		case e.IsWrite() && Writes(ref, want):
			if byKey[ref.Key] == nil {
				byKey[ref.Key] = &History{Ref: ref}
				rows = append(rows, byKey[ref.Key])
			}
			byKey[ref.Key].Writes = append(byKey[ref.Key].Writes, e)
		}
	}
	return rows
}

// narrow keeps, of a table that was searched, the rows that belong to another row
// of the lookup, if there are any: nat[web out] belongs to ports[web].
func (l *Lookup) narrow(refs []Ref) {
	owned := slices.DeleteFunc(slices.Clone(l.Rows), func(h *History) bool {
		return !slices.ContainsFunc(refs, func(owner Ref) bool {
			return owner.Node == l.Node && strings.HasPrefix(h.Key, owner.Key+" ")
		})
	})
	if len(owned) > 0 {
		l.Rows = owned
	}
}
