package cause

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file tells how near a write is to the failure.

func involvedIn(f *result.Failure) (items []trace.Item) {
	for _, row := range f.Rows {
		items = append(items, trace.ItemOn(row.Node, ref.Table(row.Table), row.Key))
	}
	for _, object := range f.Objects {
		items = append(items, trace.Item{Target: ref.API(object.Kind), Key: object.Name})
	}
	return items
}

// involves reports whether the failure used an item, or names it.
func (s *search) involves(item trace.Item) bool {
	return slices.ContainsFunc(s.involved, func(used trace.Item) bool { return explain.Writes(item, used) })
}

// names reports whether the failure is a complaint about a row, or about the table that a step checks.
func (s *search) names(item trace.Item) bool {
	return rowOf(item) == s.failure.WrongRow || s.failure.Symptom == result.SymptomCheck && item.IsRow() && s.involves(item)
}

func rowOf(item trace.Item) result.Row {
	return result.Row{Node: item.Node, Table: item.Target.Name, Key: item.Key}
}

// isHarm reports whether the failure is a packet that arrived. Whatever breaks its path ends such a failure.
func (s *search) isHarm() bool { return s.failure.Fate != nil && s.failure.Fate.Delivered }

// distance is 0 for a suspect that the failure involves or at which two runs part, 1 for one that an involved write came from, and otherwise 2.
func (s *search) distance(x suspect) int {
	switch {
	case s.involves(x.Item), x.parts:
		return 0
	case x.write != nil && s.ancestry[x.write.ID], x.write == nil && s.ancestry[s.failed.lastChange(x.Item, nil)] && x.Wrong.Exists():
		return 1
	}
	return 2
}

// position orders suspects in time. A write that never came is at the end of its step.
func (s *search) position(x suspect) int {
	if x.write != nil {
		return 2 * x.write.ID
	}
	return 2*s.failed.endOf(x.From) + 1
}

// byPromise puts first the suspects that are nearest to the failure.
func (s *search) byPromise(a, b suspect) int {
	return cmp.Or(s.distance(a)-s.distance(b), int(b.ground-a.ground), s.position(b)-s.position(a))
}
