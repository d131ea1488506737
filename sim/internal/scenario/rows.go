package scenario

import (
	"fmt"
	"reflect"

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

// ColumnMatcher is a row's key or value that has columns which do not match by their whole text.
type ColumnMatcher interface {
	// MatchColumn is asked about each column of a pattern. own is false for an ordinary one.
	MatchColumn(name string, want *yamldoc.Value) (own, matches bool, err error)
}

// Matching reports for each row whether it has the columns of a pattern. encoded are
// the rows as EncodeRows returns them.
func Matching(pattern *yamldoc.Value, rows []table.Row, encoded []*yamldoc.Value) ([]bool, error) {
	matching := make([]bool, len(rows))
	for i, row := range rows {
		matching[i] = true
		for _, column := range pattern.Entries {
			matches, err := matchColumn(column, row, encoded[i])
			if err != nil {
				return nil, err
			}
			matching[i] = matching[i] && matches
		}
	}
	return matching, nil
}

func matchColumn(column yamldoc.Entry, row table.Row, encoded *yamldoc.Value) (bool, error) {
	for _, part := range []reflect.Value{row.Key, row.Value} {
		if matcher, ok := reflect.TypeAssert[ColumnMatcher](part); ok {
			if own, matches, err := matcher.MatchColumn(column.Key, column.Value); own {
				return matches, err
			}
		}
	}
	_, matches := yamldoc.Match(column.Value, encoded.Get(column.Key))
	return matches, nil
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
