package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/engine"
	"github.com/netchurn/netchurn/kernel"
)

// WriteText writes the result for people.
func (r *Run) WriteText(w io.Writer) error {
	_, err := io.WriteString(w, r.Text())
	return err
}

// Text is one line for a pass or a skip, and a short account of a failure.
func (r *Run) Text() string {
	sc, f := r.Scenario, r.Failure
	switch {
	case r.Outcome == engine.Skip:
		return fmt.Sprintf("SKIP %s  %s: %s\n", sc.File, sc.Name, r.Skipped)
	case f == nil:
		return fmt.Sprintf("PASS %s  %s (%.2fs)\n", sc.File, sc.Name, r.Took.Seconds())
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s:%d  %s\n", strings.ToUpper(string(r.Outcome)), sc.File, f.Line, f.Title)
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-5s %s\n", label, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n        "))
		}
	}
	switch {
	case f.Problem == "":
	case f.Symptom == engine.SymptomError, f.Symptom == engine.SymptomCheck, f.Symptom == engine.SymptomExpect:
		line("why", f.Problem)
	default:
		line("broke", f.Symptom+": "+f.Problem)
	}
	line("want", f.Want)
	line("got", f.Got)
	if f.Fate != nil {
		line("path", Path(f.Fate))
	}
	if writes := f.Writes(r.Events); len(writes) > 0 {
		last := writes[len(writes)-1]
		line("last", fmt.Sprintf("%s %s  (step at line %d)", last.Actor, last.Text(), last.Line))
	}
	line("again", r.Command())
	return b.String()
}

// Path tells where a packet went, on one line.
func Path(f *kernel.Fate) string {
	var stops []string
	place := ""
	for _, hop := range f.Path {
		var words []string
		if hop.Place != place {
			place, words = hop.Place, append(words, hop.Place)
		}
		if hop.Point != kernel.Sent && hop.Point != kernel.Received && hop.Point != "" {
			words = append(words, hop.Point)
		}
		if hop.Detail != "" {
			words = append(words, "("+hop.Detail+")")
		}
		if len(words) > 0 {
			stops = append(stops, strings.Join(words, " "))
		}
	}
	return strings.Join(stops, " > ")
}
