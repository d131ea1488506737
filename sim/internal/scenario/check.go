package scenario

import (
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// ObjectCheck holds the options of check for any object.
type ObjectCheck struct {
	Status *yamldoc.Value `yaml:"status,asserts" help:"Maps match as subsets, and lists exactly."`
	Exists *bool          `yaml:"exists,asserts"`
}

// TableCheck holds the options of check that read a node's kernel.
type TableCheck struct {
	Table string         `yaml:"table,asserts"`
	Rows  *yamldoc.Value `yaml:"rows,asserts" help:"Every row, in key order; or their number."`
	Has   *yamldoc.Value `yaml:"has,asserts" help:"A row, or rows, that must be there. Columns may be left out."`
	Lacks *yamldoc.Value `yaml:"lacks,asserts" help:"A row, or rows, that must not be there."`
}

// ProcessCheck holds the options of check for a process.
type ProcessCheck struct {
	TableWrites *int     `yaml:"tableWrites,asserts" min:"0"`
	Table       string   `yaml:"table,asserts" help:"Counts writes to this table only."`
	APILists    *int     `yaml:"apiLists,asserts" min:"0"`
	Logged      []string `yaml:"logged,asserts" help:"Text that the process must have logged. A line begins with its level, such as error."`
}

// Check looks at an object, a table or a process. Its patterns are in canonical form.
type Check struct {
	is `yaml:"-"`
	// Subject is an object or a process.
	Subject ref.Ref
	ObjectCheck

	Table *table.Def
	// Count is the number of rows, or -1.
	Count      int
	Rows       []*yamldoc.Value
	Has, Lacks []*yamldoc.Value

	Counts ProcessCheck
}

// TamperOptions holds the options of tamper.
type TamperOptions struct {
	Table  string         `yaml:"table,required"`
	Put    *yamldoc.Value `yaml:"put" help:"A row, or rows, to write."`
	Delete *yamldoc.Value `yaml:"delete" help:"Deletes the rows that match. Columns may be left out."`
	Clear  bool           `yaml:"clear"`
}

// Tamper changes a table behind the agent's back.
type Tamper struct {
	is     `yaml:"-"`
	Node   string
	Table  *table.Def
	Put    []table.Row
	Delete []*yamldoc.Value
	Clear  bool
}

func (p *parser) check(subject, options *yamldoc.Value) (_ Action, err error) {
	c := &Check{Count: -1}
	if name := ref.Parse(subject.Text); name.IsProcess() || p.agents.Named(name.Kind) != nil {
		return c, p.checkProcess(c, subject, options)
	}
	if c.Subject, err = p.checked(subject, options); err != nil {
		return nil, err
	}
	var rows TableCheck
	if c.Subject.Kind == seam.KindNode {
		err = yamldoc.Decode(options, &c.ObjectCheck, &rows)
	} else {
		err = yamldoc.Decode(options, &c.ObjectCheck)
	}
	if err != nil {
		return nil, err
	}
	if c.Status != nil {
		if c.Exists != nil && !*c.Exists {
			return nil, c.Status.Errorf("an object that does not exist has no status")
		}
		if c.Status, err = p.statusPattern(c.Subject.Kind, c.Status); err != nil {
			return nil, err
		}
	}
	if rows == (TableCheck{}) {
		return c, nil
	}
	return c, p.checkTable(c, rows, options)
}

// statusPattern leaves the pattern for an agent's own kind as it is, since that has no Go type.
func (p *parser) statusPattern(kind string, v *yamldoc.Value) (*yamldoc.Value, error) {
	if _, own := p.agents.Kinds()[kind]; own {
		return v, nil
	}
	return yamldoc.Pattern(v, append([]reflect.Type{reflect.TypeFor[struct{}]()}, p.Kinds[kind].Status...)...)
}

// checked reads the object of a check. One that must not exist may be yet to come.
func (p *parser) checked(subject, options *yamldoc.Value) (ref.Ref, error) {
	var exists bool
	if v := options.Get("exists"); !given(v) || yamldoc.Decode(v, &exists) != nil || exists {
		return p.object(subject)
	}
	object, err := p.ref(subject)
	if err == nil && !p.Kinds[object.Kind].Derived && p.Kinds[object.Kind].Only == "" {
		p.names.useLater(subject, object)
	}
	return object, err
}

func (p *parser) checkProcess(c *Check, subject, options *yamldoc.Value) (err error) {
	if c.Subject, err = p.process(subject); err != nil {
		return err
	}
	if err := yamldoc.Decode(options, &c.Counts); err != nil || c.Counts.Table == "" {
		return err
	}
	if c.Counts.TableWrites == nil {
		return options.Get("table").Errorf("table needs tableWrites; to read rows, check the node")
	}
	if p.agents.Named(c.Subject.Kind) != nil {
		return oneOf(options.Get("table"), "table", slices.Concat(agents.KernelTables, p.agents.Maps()))
	}
	_, err = p.table(options.Get("table"))
	return err
}

func (p *parser) checkTable(c *Check, o TableCheck, options *yamldoc.Value) (err error) {
	for _, e := range options.Entries {
		if (e.Key == "has" || e.Key == "lacks") && e.Value.IsEmptyCollection() {
			return e.ChecksNothing()
		}
	}
	// A blank column stands for its zero value, which hardly any row has.
	if err := yamldoc.NoBlanks(o.Lacks); err != nil {
		return err
	}
	if o.Table == "" {
		return options.Errorf("rows, has and lacks need a table")
	}
	if c.Table, err = p.table(options.Get("table")); err != nil {
		return err
	}
	switch {
	case o.Rows == nil && o.Has == nil && o.Lacks == nil:
		return options.Get("table").Errorf("table needs rows, has or lacks")
	case o.Rows == nil:
	case o.Rows.Kind == yamldoc.Scalar:
		if yamldoc.Decode(o.Rows, &c.Count) != nil || c.Count < 0 {
			return o.Rows.Errorf("rows is a list of rows or their number, not %s", o.Rows)
		}
	default:
		if c.Rows, err = patterns(o.Rows, c.Table); err != nil {
			return err
		}
		c.Count = len(c.Rows)
	}
	if c.Has, err = patterns(o.Has, c.Table); err != nil {
		return err
	}
	c.Lacks, err = patterns(o.Lacks, c.Table)
	return err
}

func (p *parser) table(v *yamldoc.Value) (*table.Def, error) {
	return p.Tables[v.Text], oneOf(v, "table", p.TableNames())
}

func patterns(v *yamldoc.Value, def *table.Def) (rows []*yamldoc.Value, err error) {
	for _, item := range items(v) {
		if item.Kind != yamldoc.Map || len(item.Entries) == 0 {
			return nil, item.Errorf("a row is a map with one or more of the columns %v", yamldoc.Keys(def.Key, def.Value))
		}
		row, err := yamldoc.Pattern(item, def.Key, def.Value)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (p *parser) tamper(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.object(subject, seam.KindNode)
	if err != nil {
		return nil, err
	}
	var o TamperOptions
	if err := yamldoc.Decode(options, &o); err != nil {
		return nil, err
	}
	t := &Tamper{Node: node.Name, Clear: o.Clear}
	if t.Table, err = p.table(options.Get("table")); err != nil {
		return nil, err
	}
	if t.Delete, err = patterns(o.Delete, t.Table); err != nil {
		return nil, err
	}
	for _, item := range items(o.Put) {
		row := table.Row{Key: reflect.New(t.Table.Key), Value: reflect.New(t.Table.Value)}
		if err := yamldoc.Decode(item, row.Key.Interface(), row.Value.Interface()); err != nil {
			return nil, err
		}
		if err := t.Table.Check(row); err != nil {
			return nil, item.Errorf("%s cannot hold this row: %v", t.Table.Name, err)
		}
		t.Put = append(t.Put, row)
	}
	if len(t.Put)+len(t.Delete) == 0 && !t.Clear {
		return nil, options.Errorf("tamper needs put, delete or clear: true")
	}
	return t, nil
}
