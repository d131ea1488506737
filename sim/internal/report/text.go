package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// WriteText writes the result for people, in colour if w is a terminal.
func (r *Run) WriteText(w io.Writer) error {
	_, err := io.WriteString(w, r.text(paletteFor(w)))
	return err
}

// Text is one line for a pass or a skip, one more for each warning, and a short account of a failure.
func (r *Run) Text() string { return r.text(plain) }

func (r *Run) text(p palette) string {
	file, name, f := OneLine(r.Scenario.File), OneLine(r.Scenario.Name), r.Failure
	outcome := p.outcome(r.Outcome)
	switch {
	case r.Outcome == result.Skip:
		return fmt.Sprintf("%s %s  %s: %s\n", outcome, file, name, Printable(r.Skipped))
	case f == nil:
		text := fmt.Sprintf("%s %s  %s (%.2fs): %s\n", outcome, file, name, r.Took.Seconds(), OneLine(r.Tally.String()))
		for _, fact := range r.AgentFacts() {
			text += fmt.Sprintf("  %s %s\n", p.paint(dim, fmt.Sprintf("%-5s", fact.Label)), OneLine(fact.Text))
		}
		for _, w := range r.Warnings {
			text += fmt.Sprintf("  %s line %d: %s\n", p.paint(yellow, "warn "), w.Line, OneLine(w.String()))
		}
		return text
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s:%d  %s\n", outcome, file, f.Line, p.paint(bold, OneLine(f.Title)))
	for _, fact := range slices.Concat(r.Facts(), r.CauseFacts(), r.AgentFacts(), []Fact{{"again", r.Command()}, {"page", r.Page}}) {
		label := p.paint(dim, fmt.Sprintf("%-5s", fact.Label))
		for line := range strings.Lines(Printable(strings.TrimSpace(fact.Text))) {
			fmt.Fprintf(&b, "  %s %s\n", label, OneLine(strings.TrimSuffix(line, "\n")))
			label = "     "
		}
	}
	return b.String()
}

// OneLine keeps what a scenario names from starting lines, or moving the cursor.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Fact is a line of a failure's account.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Verdict is what was wanted and what happened.
func Verdict(f *result.Failure) (facts []Fact) {
	switch {
	case f.Problem == "":
	case f.Symptom == result.SymptomError, f.Symptom == result.SymptomCheck, f.Symptom == result.SymptomExpect, f.Symptom == result.SymptomWarning:
		facts = append(facts, Fact{"why", f.Problem})
	default:
		facts = append(facts, Fact{"broke", f.Symptom + ": " + f.Problem})
	}
	if f.Want != "" {
		facts = append(facts, Fact{"want", f.Want})
	}
	if f.Got != "" {
		facts = append(facts, Fact{"got", f.Got})
	}
	if f.WantedSymptom != "" {
		facts = append(facts, Fact{"fails", otherSymptom(f)})
	}
	return facts
}

func otherSymptom(f *result.Failure) string {
	return fmt.Sprintf("want the known symptom %s, got %s", f.WantedSymptom, f.Symptom)
}

// Message is a failure with its step, for a reader that has no room for the whole account.
func Message(f *result.Failure) string {
	text := Printable(f.Title + ": " + f.Error())
	if f.WantedSymptom != "" {
		text += " (" + otherSymptom(f) + ")"
	}
	return text
}

// Facts are the verdict on a failed run, and what led to it.
func (r *Run) Facts() []Fact {
	f := r.Failure
	facts := Verdict(f)
	if f.Fate != nil {
		facts = append(facts, Fact{"path", Path(f.Fate)})
		if changes := f.Fate.Changes; len(changes) > 0 {
			facts = append(facts, Fact{"maps", MapChanges(changes)})
		}
	}
	a := explain.Failure(r.Events, f)
	if row := a.Missing; row != nil {
		writer := "nothing"
		if len(r.Scenario.Agents) > 0 {
			// What CNI plugins and commands write is not traced.
			writer = "no agent"
		}
		facts = append(facts, Fact{"last", fmt.Sprintf("%s has written %s on node/%s", writer, row, row.Node)})
		for _, process := range r.Scenario.ProcessesOn(row.Node) {
			if held := a.Unseen(process, len(r.Events)+1); len(held) > 0 {
				facts = append(facts, Fact{"stale", fmt.Sprintf("events of %s are held from %s", explain.Objects(held), process)})
			}
		}
	}
	if a.Last == nil {
		return facts
	}
	facts = append(facts, Fact{"last", deed(a.Last)})
	if trigger := a.Trigger(a.Last); trigger != nil && Alarming(trigger) {
		facts = append(facts, Fact{"after", deed(trigger)})
	}
	if a.Suspect == nil {
		return facts
	}
	if held := a.UnseenBy(a.Suspect); len(held) > 0 {
		text := fmt.Sprintf("written while events of %s were held from %s", explain.Objects(held), held[0].Actor)
		if a.Suspect != a.Last {
			text = deed(a.Suspect) + "\n" + text
		}
		facts = append(facts, Fact{"stale", text})
	}
	return facts
}

func deed(e *trace.Event) string {
	return fmt.Sprintf("%s %s  (step at line %d)", e.Actor, shorten(e.Text()), e.Line)
}

func shorten(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

// MapChanges has a line for each of the first changes.
func MapChanges(changes []kernel.MapChange) string {
	const shown = 8
	var lines []string
	for _, change := range changes[:min(len(changes), shown)] {
		lines = append(lines, change.String())
	}
	if len(changes) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return strings.Join(lines, "\n")
}

// Hops is a packet's path up to its end. A drop by the kernel has no hop of its
// own in the fate, so one is added.
func Hops(f *kernel.Fate) []kernel.Hop {
	hops := f.Path[:len(f.Path):len(f.Path)]
	if f.Delivered || f.Kept || f.Reason == "" || len(hops) > 0 && hops[len(hops)-1].Dropped != "" {
		return hops
	}
	end := kernel.Hop{Place: f.Place, Point: "kernel", Dropped: f.Reason}
	switch {
	case strings.HasPrefix(f.Reason, "XfrmOut"):
		end.Point = "xfrm out"
	case strings.HasPrefix(f.Reason, "XfrmIn"):
		end.Point = "xfrm in"
	case !strings.HasPrefix(f.Reason, "kernel/"):
		end.Point = f.Reason
	}
	return append(hops, end)
}

// Path tells where a packet went, on one line.
func Path(f *kernel.Fate) string {
	var stops []string
	place := ""
	for _, hop := range Hops(f) {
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
