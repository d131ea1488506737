package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
)

func (r *Run) check(c *scenario.Check) error {
	switch {
	case r.options.InvariantsOnly:
		return nil
	case c.Process != "":
		return r.checkProcess(r.process(c.Process), c.Counts)
	case c.Table == nil:
		return r.checkObject(c)
	case c.Status != nil || c.Exists != nil:
		if err := r.checkObject(c); err != nil {
			return err
		}
	}
	return r.checkTable(c)
}

func mismatch(want, got string) *Failure {
	return &Failure{Symptom: SymptomCheck, Want: want, Got: got}
}

func (r *Run) checkObject(c *scenario.Check) error {
	o := r.Get(c.Kind, c.Name)
	switch absent := c.Exists != nil && !*c.Exists; {
	case absent && o == nil:
		return nil
	case absent && o.Terminating:
		return mismatch("no "+c.String(), fmt.Sprintf("it is terminating, for the finalizers %v", o.Finalizers))
	case absent:
		return mismatch("no "+c.String(), "it exists")
	case o == nil:
		return mismatch(c.String(), "no such object")
	case c.Status == nil:
		return nil
	}
	parts := scenario.Pointers(scenario.Filled(o.Status, r.Scenario.Language.Kinds[c.Kind].Status))
	if diff, ok := yamldoc.Match(c.Status, yamldoc.Encode(append(parts, &struct{}{})...)); !ok {
		f := mismatch(c.Status.String(), yamldoc.EncodeSet(append(parts, &struct{}{})...).String())
		f.Problem = diff
		return f
	}
	return nil
}

// Rows reads a table of a node from the kernel.
func (r *Run) Rows(nodeName, tableName string) ([]*yamldoc.Value, error) {
	n, err := r.node(nodeName)
	if err != nil {
		return nil, err
	}
	t := n.tables[tableName]
	if t == nil {
		return nil, fmt.Errorf("unknown table %q%s", tableName, yamldoc.Suggest(tableName, r.Scenario.Language.TableNames()))
	}
	rows, err := t.Rows()
	return encodeRows(rows), err
}

func (r *Run) checkTable(c *scenario.Check) error {
	rows, err := r.Rows(c.Name, c.Table.Name)
	if err != nil {
		return err
	}
	want := wantedRows(c, rows)
	if want == "" {
		return nil
	}
	f := mismatch(want+" in "+c.Table.Name, describeRows(rows))
	f.Rows = []Row{{Node: c.Name, Table: c.Table.Name}}
	return f
}

// wantedRows describes the first of the check's wishes that the rows do not meet.
func wantedRows(c *scenario.Check, rows []*yamldoc.Value) string {
	if c.Count >= 0 && len(rows) != c.Count {
		if c.Rows != nil {
			return describeRows(c.Rows)
		}
		return strconv.Itoa(c.Count) + " rows"
	}
	for i, pattern := range c.Rows {
		if !matcher(pattern)(rows[i]) {
			return fmt.Sprintf("%s as row %d", pattern, i+1)
		}
	}
	for _, pattern := range c.Has {
		if !slices.ContainsFunc(rows, matcher(pattern)) {
			return "a row " + pattern.String()
		}
	}
	for _, pattern := range c.Lacks {
		if slices.ContainsFunc(rows, matcher(pattern)) {
			return "no row " + pattern.String()
		}
	}
	return ""
}

func matcher(pattern *yamldoc.Value) func(*yamldoc.Value) bool {
	return func(row *yamldoc.Value) bool {
		_, ok := yamldoc.Match(pattern, row)
		return ok
	}
}

func encodeRows(rows []table.Row) []*yamldoc.Value {
	values := make([]*yamldoc.Value, len(rows))
	for i, row := range rows {
		values[i] = yamldoc.Encode(row.Key.Interface(), row.Value.Interface())
	}
	return values
}

func describeRows(rows []*yamldoc.Value) string {
	const shown = 12
	if len(rows) == 0 {
		return "no rows"
	}
	text := yamldoc.NewList(rows[:min(len(rows), shown)]...).String()
	if len(rows) > shown {
		text += fmt.Sprintf(" and %d more", len(rows)-shown)
	}
	return text
}

func (r *Run) checkProcess(p *process, want scenario.ProcessCheck) error {
	got := p.counts
	p.counts = counts{}
	writes := 0
	for name, count := range got.tableWrites {
		if want.Table == "" || want.Table == name {
			writes += count
		}
	}
	if want.TableWrites != nil && writes != *want.TableWrites {
		return mismatch(fmt.Sprintf("%d table writes", *want.TableWrites), fmt.Sprintf("%d, of %v", writes, got.tableWrites))
	}
	if want.APILists != nil && got.apiLists != *want.APILists {
		return mismatch(fmt.Sprintf("%d API lists", *want.APILists), strconv.Itoa(got.apiLists))
	}
	for _, text := range want.Logged {
		if !slices.ContainsFunc(got.logged, func(line string) bool { return strings.Contains(line, text) }) {
			return mismatch(fmt.Sprintf("a log line with %q", text), fmt.Sprintf("%q", slices.Compact(got.logged)))
		}
	}
	return nil
}
