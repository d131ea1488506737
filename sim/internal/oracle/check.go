package oracle

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Check carries out the verb check.
func (o *Oracle) Check(c *scenario.Check) error {
	switch {
	case o.invariantsOnly:
		return nil
	case o.world.Scenario.IsProcess(c.Subject):
		return checkActivity(o.world.Activity(c.Subject), c.Counts)
	case c.Table == nil || c.Status != nil || c.Exists != nil:
		if f := o.checkObject(c); f != nil {
			// What a pod waits for, to run or to go, is done on its node.
			if pod := o.world.Get(c.Subject.Kind, c.Subject.Name); pod != nil && pod.Kind == seam.KindPod {
				f.Objects = []ref.Ref{ref.Node(seam.Spec[seam.PodSpec](pod).Node)}
			}
			return f
		}
	}
	if c.Table == nil {
		return nil
	}
	return o.checkTable(c)
}

func mismatch(want, got string) *result.Failure {
	return &result.Failure{Symptom: result.SymptomCheck, Want: want, Got: got}
}

func (o *Oracle) checkObject(c *scenario.Check) *result.Failure {
	object := o.world.Get(c.Subject.Kind, c.Subject.Name)
	switch absent := c.Exists != nil && !*c.Exists; {
	case absent && object == nil:
		return nil
	case absent && object.Terminating && len(object.Finalizers) == 0:
		return mismatch("no "+c.Subject.String(), "it is terminating, until its kubelet has torn it down")
	case absent && object.Terminating:
		return mismatch("no "+c.Subject.String(), fmt.Sprintf("it is terminating, for the finalizers %v", object.Finalizers))
	case absent:
		return mismatch("no "+c.Subject.String(), "it exists")
	case object == nil:
		return mismatch(c.Subject.String(), "no such object")
	case c.Status == nil:
		return nil
	}
	whole, shown := o.statusOf(object)
	if diff, ok := yamldoc.Match(c.Status, whole); !ok {
		f := mismatch(c.Status.String(), shown.String())
		f.Problem = diff
		return f
	}
	return nil
}

// statusOf returns an object's status with every field, and with those that are set.
func (o *Oracle) statusOf(object *seam.Object) (whole, shown *yamldoc.Value) {
	if free := seam.Status[agents.Status](object).Status; free != nil {
		return free, free
	}
	parts := append(scenario.Pointers(scenario.Filled(object.Status, o.world.Scenario.Language.Kinds[object.Kind].Status)), &struct{}{})
	return yamldoc.Encode(parts...), yamldoc.EncodeSet(parts...)
}

func (o *Oracle) checkTable(c *scenario.Check) error {
	n, err := o.world.ExistingMachine(c.Subject.Name)
	if err != nil {
		return err
	}
	stored, err := n.Table(c.Table.Name).Rows()
	if err != nil {
		return err
	}
	rows := scenario.EncodeRows(stored)
	want, shown, err := wantedRows(c, stored, rows)
	if want == "" || err != nil {
		return err
	}
	f := mismatch(want+" in "+c.Table.Name, scenario.DescribeRows(shown))
	f.Rows = []result.Row{{Node: n.Name(), Table: c.Table.Name}}
	for _, pattern := range c.Lacks {
		// wantedRows has reported a pattern that cannot be matched, if it came that far.
		matching, _ := scenario.Matching(pattern, stored, rows)
		if i := slices.Index(matching, true); i >= 0 {
			f.WrongRow = result.Row{Node: n.Name(), Table: c.Table.Name, Key: stored[i].KeyText()}
			f.Rows = append(f.Rows, f.WrongRow)
			break
		}
	}
	return f
}

// wantedRows describes the first of the check's conditions that the rows do not meet, and
// returns the rows that show it.
func wantedRows(c *scenario.Check, stored []table.Row, rows []*yamldoc.Value) (want string, shown []*yamldoc.Value, _ error) {
	if c.Count >= 0 && len(rows) != c.Count {
		if c.Rows != nil {
			return scenario.DescribeRows(c.Rows), rows, nil
		}
		return strconv.Itoa(c.Count) + " rows", rows, nil
	}
	for i, pattern := range c.Rows {
		if matching, err := scenario.Matching(pattern, stored[i:i+1], rows[i:i+1]); !slices.Contains(matching, true) {
			return fmt.Sprintf("%s as row %d", pattern, i+1), rows, err
		}
	}
	for _, pattern := range c.Has {
		if matching, err := scenario.Matching(pattern, stored, rows); !slices.Contains(matching, true) {
			return "a row " + pattern.String(), rows, err
		}
	}
	for _, pattern := range c.Lacks {
		if matching, err := scenario.Matching(pattern, stored, rows); err != nil || slices.Contains(matching, true) {
			for i, matches := range matching {
				if matches {
					shown = append(shown, rows[i])
				}
			}
			return "no row " + pattern.String(), shown, err
		}
	}
	return "", nil, nil
}

// checkActivity also clears the record, so that the next check counts from here.
func checkActivity(activity *world.Activity, want scenario.ProcessCheck) error {
	got := *activity
	*activity = world.Activity{}
	writes := 0
	for name, count := range got.TableWrites {
		if want.Table == "" || want.Table == name {
			writes += count
		}
	}
	if want.TableWrites != nil && writes != *want.TableWrites {
		return mismatch(fmt.Sprintf("%d table writes", *want.TableWrites), fmt.Sprintf("%d, of %v", writes, got.TableWrites))
	}
	if want.APILists != nil && got.APILists != *want.APILists {
		return mismatch(fmt.Sprintf("%d API lists", *want.APILists), strconv.Itoa(got.APILists))
	}
	for _, text := range want.Logged {
		if !slices.ContainsFunc(got.Logged, func(line string) bool { return strings.Contains(line, text) }) {
			return mismatch(fmt.Sprintf("a log line with %q", text), fmt.Sprintf("%q", slices.Compact(got.Logged)))
		}
	}
	return nil
}
