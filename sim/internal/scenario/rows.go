package scenario

import (
	"fmt"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// EncodeRows returns rows as scenarios write them.
func EncodeRows(rows []table.Row) []*yamldoc.Value {
	values := make([]*yamldoc.Value, len(rows))
	for i, row := range rows {
		values[i] = yamldoc.Encode(row.Key.Interface(), row.Value.Interface())
	}
	return values
}

// Matcher returns a test for the rows that have the columns of a pattern.
func Matcher(pattern *yamldoc.Value) func(row *yamldoc.Value) bool {
	return func(row *yamldoc.Value) bool {
		_, ok := yamldoc.Match(pattern, row)
		return ok
	}
}

// DescribeRows shows the first few rows on one line.
func DescribeRows(rows []*yamldoc.Value) string {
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
