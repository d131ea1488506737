package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/sim/internal/cause"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

// How often progress is shown on a terminal, and elsewhere.
const (
	liveEvery  = 100 * time.Millisecond
	plainEvery = 10 * time.Second
)

// searchView shows a search: progress on standard error, results on standard output.
type searchView struct {
	*exploreOptions
	ctx         context.Context
	out, status io.Writer
	engine      string
	// columns is the width of the terminal that status is, or 0.
	columns int
	shown   time.Duration
}

func newSearchView(cmd *cobra.Command, o *exploreOptions, esp string) *searchView {
	v := &searchView{exploreOptions: o, ctx: cmd.Context(), out: cmd.OutOrStdout(), status: cmd.ErrOrStderr(), engine: esp}
	if file, ok := v.status.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ); err == nil {
			// A terminal that nobody has given a size reports 0.
			if v.columns = int(size.Col); v.columns == 0 {
				v.columns = 80
			}
		}
	}
	return v
}

func (v *searchView) progress(r *explore.Report) {
	every := plainEvery
	if v.columns > 0 {
		every = liveEvery
	}
	if r.Took-v.shown < every {
		return
	}
	v.shown = r.Took
	runs := plural(r.Runs, "run")
	if r.Planned > 0 {
		runs = fmt.Sprintf("%d of %s", r.Runs, plural(r.Planned, "run"))
	}
	line := fmt.Sprintf("%s: %s (%.1f/s), %s, %s", r.Took.Round(time.Second), runs,
		float64(r.Runs)/r.Took.Seconds(), plural(r.Packets, "packet"), plural(len(r.Findings), "failure"))
	if r.Shrinking > 0 {
		line += ", shrinking " + plural(r.Shrinking, "step")
	}
	if v.columns == 0 {
		fmt.Fprintln(v.status, line)
		return
	}
	v.erase()
	fmt.Fprint(v.status, line[:min(len(line), v.columns-1)])
}

func (v *searchView) erase() {
	if v.columns > 0 {
		fmt.Fprint(v.status, "\r\x1b[K")
	}
}

func (v *searchView) found(f *explore.Finding) {
	v.erase()
	if f.Replay != nil {
		f.Replay.Program, f.Replay.ESP, f.Replay.ForcedESP = v.program.path, v.engine, v.esp != ""
		f.Replay.Again = v.program.origin().Again(f.Replay)
		defer v.writeReproduction(f)
	}
	if v.json {
		v.writeJSON(struct {
			Failure jsonFinding `json:"failure"`
		}{newJSONFinding(f)})
		return
	}
	// A replay of real programs takes seconds from the search, so their causes are left to netchurn run.
	if run := f.Replay; f.Confirmed && !run.Scenario.RunsPrograms() {
		run.Inquiry = cause.Find(v.ctx, run.Scenario, runner.Options{Bugs: run.Bugs}, run.Result, 0)
	}
	fmt.Fprintln(v.out, f.Text())
}

// writeReproduction gives a finding that needs other files a folder of copies, which can be moved.
func (v *searchView) writeReproduction(f *explore.Finding) {
	if f.File == "" {
		return
	}
	script, err := evidence.WriteReproduction(strings.TrimSuffix(f.File, ".yaml"), f.Replay, v.program.origin())
	if err != nil {
		fmt.Fprintf(v.status, "netchurn: --out: the copies of the files that %s needs are incomplete: %v\n", f.File, err)
	} else if script != "" && !v.json {
		fmt.Fprintf(v.out, "%s repeats it from copies of the files that it needs.\n\n", report.OneLine(script))
	}
}

func (v *searchView) finish(r *explore.Report) {
	v.erase()
	if v.json {
		v.writeJSON(v.newJSONSearch(r))
		return
	}
	v.writeTally("drop reasons", r.Coverage.Drops)
	v.writeTally("crash points", r.Coverage.Crashes)
	if r.Behaviours > 0 {
		fmt.Fprintf(v.out, "feedback: %s, from a corpus of %s; it began with %d\n", plural(r.Behaviours, "behaviour"), plural(r.Kept, "run"), r.Resumed)
	}
	if len(r.Unread) > 0 {
		fmt.Fprintf(v.out, "%s of the corpus left out, the first %s\n", plural(len(r.Unread), "file"), report.OneLine(r.Unread[0].File+": "+r.Unread[0].Problem))
	}
	fmt.Fprintln(v.out, r.Verdicts)
	for _, w := range r.Warnings {
		label, place := "WARN", ""
		if v.strict {
			label = "FAIL"
		}
		if w.File != "" {
			place = fmt.Sprintf("%s:%d  ", w.File, w.Line)
		}
		fmt.Fprintln(v.out, label, report.OneLine(place+w.String()))
	}
	if r.Derailed > 0 {
		fmt.Fprintf(v.out, "%s ended early, at a step that had become impossible; the first at %s\n", plural(r.Derailed, "run"), r.Derailment)
	}
	for _, f := range r.Findings {
		also := ""
		if len(f.Also) > 0 {
			also = ", some as " + strings.Join(f.Also, " or ")
		}
		label := "FAIL"
		if f.HealsAfter > 0 {
			label, also = "SLOW", also+fmt.Sprintf("; healed after %.0fs", f.HealsAfter.Seconds())
		}
		if !f.Confirmed && f.Symptom != result.SymptomError {
			also += "; NOT CONFIRMED"
		}
		if f.Replays > 0 {
			also += fmt.Sprintf("; repeats %d of %d", f.Repeats, f.Replays)
		}
		fmt.Fprintf(v.out, "%s %s  %s, first in run %d after %.1fs; in %s%s\n", label, f.File, f.Symptom, f.Run, f.After.Seconds(), plural(f.Hits, "run"), also)
	}
	for _, f := range r.Recognised {
		fmt.Fprintf(v.out, "KNOWN %s  %s, in %s\n", f.File, f.Symptom, plural(f.Hits, "run"))
	}
	found := plural(len(r.Findings), "failure")
	if r.Unexplained > 0 {
		found += ", " + plural(r.Unexplained, "failed run") + " not looked into"
	}
	if len(r.Warnings) > 0 {
		found += ", " + plural(len(r.Warnings), "warning")
	}
	fmt.Fprintf(v.out, "%s, %s, %s in %.1fs (%.1f runs/s): %s (seed %d, kernel %s, %s ESP)\n",
		plural(r.Runs, "run"), plural(r.Steps, "step"), plural(r.Packets, "packet"), r.Took.Seconds(),
		float64(r.Runs)/r.Took.Seconds(), found, v.search.Seed, features.Release(), v.engine)
}

func (v *searchView) writeTally(what string, tally explore.Tally) {
	reached, never := tally.Split()
	fmt.Fprintf(v.out, "%s: %d of %d reached\n", what, len(reached), len(tally))
	v.writeList("reached", reached)
	v.writeList("never", never)
}

func (v *searchView) writeList(label string, names []string) {
	const width = 100
	line := fmt.Sprintf("  %-7s", label)
	for i, name := range names {
		if i < len(names)-1 {
			name += ","
		}
		if len(line)+1+len(name) > width && i > 0 {
			fmt.Fprintln(v.out, line)
			line = fmt.Sprintf("  %-7s", "")
		}
		line += " " + name
	}
	if len(names) > 0 {
		fmt.Fprintln(v.out, line)
	}
}

type jsonFinding struct {
	Symptom   string   `json:"symptom"`
	File      string   `json:"file"`
	Steps     int      `json:"steps"`
	Message   string   `json:"message"`
	Run       int      `json:"run"`
	Seconds   float64  `json:"seconds"`
	Hits      int      `json:"hits"`
	Confirmed bool     `json:"confirmed"`
	Bugs      []string `json:"bugs,omitempty"`
	Also      []string `json:"also,omitempty"`

	Defects    result.Defects `json:"defects,omitempty"`
	Repeats    int            `json:"repeats,omitempty"`
	Replays    int            `json:"replays,omitempty"`
	HealsAfter float64        `json:"healsAfter,omitempty"`
	Lasts      float64        `json:"lasts,omitempty"`
}

type jsonKnown struct {
	File    string `json:"file"`
	Symptom string `json:"symptom"`
	Hits    int    `json:"hits"`
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

func newJSONFinding(f *explore.Finding) jsonFinding {
	return jsonFinding{
		f.Symptom, f.File, f.Steps, f.Message, f.Run, seconds(f.After), f.Hits, f.Confirmed, f.Bugs, f.Also,
		f.Defects, f.Repeats, f.Replays, seconds(f.HealsAfter), seconds(f.Lasts),
	}
}

type jsonSearch struct {
	Runs        int              `json:"runs"`
	Steps       int              `json:"steps"`
	Packets     int              `json:"packets"`
	Seconds     float64          `json:"seconds"`
	Failures    []jsonFinding    `json:"failures"`
	Known       []jsonKnown      `json:"known,omitempty"`
	Unexplained int              `json:"unexplained,omitempty"`
	Derailed    int              `json:"derailed,omitempty"`
	Unplayed    []string         `json:"unplayed,omitempty"`
	Lacking     []string         `json:"lacking,omitempty"`
	Seed        uint64           `json:"seed"`
	Shard       string           `json:"shard"`
	Kernel      string           `json:"kernel"`
	ESP         string           `json:"esp"`
	Drops       explore.Tally    `json:"drops"`
	CrashPoints explore.Tally    `json:"crashPoints"`
	Behaviours  int              `json:"behaviours,omitempty"`
	Kept        int              `json:"kept,omitempty"`
	Resumed     int              `json:"resumed,omitempty"`
	Unread      []explore.Unread `json:"unread,omitempty"`
	result.Tally
	Warnings []explore.Warning `json:"warnings,omitempty"`
}

func (v *searchView) newJSONSearch(r *explore.Report) jsonSearch {
	line := jsonSearch{
		Runs: r.Runs, Steps: r.Steps, Packets: r.Packets, Tally: r.Verdicts, Warnings: r.Warnings,
		Seconds:  seconds(r.Took),
		Failures: []jsonFinding{}, Unexplained: r.Unexplained, Derailed: r.Derailed, Lacking: r.Lacking, Seed: v.search.Seed, Shard: v.shard,
		Kernel: features.Release(), ESP: v.engine, Drops: r.Coverage.Drops, CrashPoints: r.Coverage.Crashes,
		Behaviours: r.Behaviours, Kept: r.Kept, Resumed: r.Resumed, Unread: r.Unread,
	}
	for _, f := range r.Findings {
		line.Failures = append(line.Failures, newJSONFinding(f))
	}
	for _, f := range r.Recognised {
		line.Known = append(line.Known, jsonKnown{f.File, f.Symptom, f.Hits})
	}
	for _, sc := range r.Unplayed {
		line.Unplayed = append(line.Unplayed, sc.File)
	}
	return line
}

func (v *searchView) writeJSON(line any) {
	encoder := json.NewEncoder(v.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line) // The command's output keeps the error.
}
