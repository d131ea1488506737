package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Ref names a row of a node's table or an API object, as events do.
type Ref struct {
	Node, Target, Key string
}

func refOf(e *trace.Event) Ref {
	if e.Type == trace.Put || e.Type == trace.Remove {
		return Ref{e.Node, e.Target, e.Key}
	}
	return Ref{Target: e.Target, Key: e.Key}
}

func (r Ref) String() string {
	if table, ok := strings.CutPrefix(r.Target, "table/"); ok && r.Key == "" {
		return table
	}
	return (&trace.Event{Target: r.Target, Key: r.Key}).Subject()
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
func involved(events []trace.Event, f *runner.Failure) (refs []Ref) {
	for _, row := range f.Rows {
		refs = append(refs, Ref{row.Node, "table/" + row.Table, row.Key})
	}
	if f.Fate != nil {
		// A reason may be the name of an object, as an application's is.
		refs = slices.Concat(refs, xfrmRows(f.Fate), named(events, f.Fate.Reason))
	} else if len(refs) == 0 {
		refs = named(events, f.Title+" "+f.Problem+" "+f.Got)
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

var reference = regexp.MustCompile(`\b([a-z]\w*)/(\w(?:[\w.-]*\w)?)`)

// named finds the objects that a text names, and the last row that each process
// which it names wrote.
func named(events []trace.Event, text string) (refs []Ref) {
	for _, m := range reference.FindAllStringSubmatch(text, -1) {
		object := Ref{Target: "api/" + m[1], Key: m[2]}
		for i := len(events) - 1; i >= 0; i-- {
			if e := &events[i]; e.IsWrite() && (refOf(e) == object || e.Actor == m[0]) {
				refs = append(refs, refOf(e))
				break
			}
		}
	}
	return refs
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
		switch ref := refOf(e); {
		case e.Type == trace.Boot && e.Node == want.Node:
			for _, h := range rows {
				if h.Last().Type == trace.Put {
					h.Writes = append(h.Writes, e)
				}
			}
		case e.IsWrite() && ref.Node == want.Node && ref.Target == want.Target && (want.Key == "" || want.Key == ref.Key):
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
