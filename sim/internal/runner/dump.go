package runner

import "github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"

// Dump is one table of one node, as the kernel has it.
type Dump struct {
	Node, Table string
	Columns     []string
	Rows        []*yamldoc.Value
	// Keys name the rows as the trace does.
	Keys []string
	Err  error
}

// Dump reads every table of every node.
func (r *Run) Dump() (dumps []Dump) {
	for _, n := range r.nodes.values() {
		for _, name := range r.Scenario.Language.TableNames() {
			// A node whose making failed lacks some.
			if n.tables[name] == nil {
				continue
			}
			def := r.Scenario.Language.Tables[name]
			rows, err := n.tables[name].Rows()
			d := Dump{Node: n.name, Table: name, Columns: yamldoc.Keys(def.Key, def.Value), Rows: encodeRows(rows), Err: err}
			for _, row := range rows {
				d.Keys = append(d.Keys, row.KeyText())
			}
			dumps = append(dumps, d)
		}
	}
	return dumps
}
