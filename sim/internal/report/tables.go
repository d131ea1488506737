package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Cells returns a table's rows as text, in the order of its columns.
func Cells(t result.Dump) [][]string {
	rows := make([][]string, len(t.Rows))
	for i, row := range t.Rows {
		for _, column := range t.Columns {
			var text string
			if v := row.Get(column); !v.IsNull() {
				if text = v.Text; v.Kind != yamldoc.Scalar {
					text = v.String()
				}
			}
			rows[i] = append(rows[i], text)
		}
	}
	return rows
}

// WriteTables writes tables in columns, under the names that check and tamper use.
func WriteTables(w io.Writer, tables []result.Dump) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, t := range tables {
		fmt.Fprintf(out, "node/%s %s", t.Node, t.Table)
		switch {
		case t.Err != nil:
			fmt.Fprintf(out, ": cannot be read: %v\n", t.Err)
		case len(t.Rows) == 0:
			fmt.Fprint(out, ": no rows\n")
		default:
			fmt.Fprintf(out, "\n  %s\n", strings.Join(t.Columns, "\t"))
			for _, cells := range Cells(t) {
				for i := range cells {
					if cells[i] = OneLine(cells[i]); cells[i] == "" {
						cells[i] = "-"
					}
				}
				fmt.Fprintf(out, "  %s\n", strings.Join(cells, "\t"))
			}
		}
	}
	return out.Flush()
}
