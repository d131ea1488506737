// Package timeline writes a run as a web page that needs no other file.
package timeline

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"sync"

	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

//go:embed web
var web embed.FS

func read(names ...string) (text string) {
	for _, name := range names {
		data, err := web.ReadFile("web/" + name)
		if err != nil {
			panic(err)
		}
		text += string(data)
	}
	return text
}

var templates = sync.OnceValue(func() *template.Template {
	script := read("events.js", "failure.js", "cause.js", "lanes.js", "legend.js", "marks.js", "inspector.js", "steps.js", "find.js", "main.js")
	digest := sha256.Sum256([]byte(script))
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(read("style.css")) },
		"script": func() template.JS { return template.JS(script) },
		"digest": func() string { return base64.StdEncoding.EncodeToString(digest[:]) },
	}).ParseFS(web, "web/*.html"))
})

// Write writes the page of one run. The page links to index, the relative path of the
// page that lists the run, unless that is empty.
func Write(w io.Writer, run *report.Run, index string) error {
	m := newModel(run)
	m.Index = index
	return templates().ExecuteTemplate(w, "timeline.html", m)
}

// Entry is a run's line on the index page.
type Entry struct {
	Name    string         `json:"name"`
	File    string         `json:"file"`
	Outcome result.Outcome `json:"outcome"`
	Kernel  string         `json:"kernel"`
	ESP     string         `json:"esp"`
	Trace   string         `json:"trace"`

	// Page is the relative path of the run's own page, if it has one.
	Page    string  `json:"-"`
	Line    int     `json:"-"`
	Symptom string  `json:"-"`
	Problem string  `json:"-"`
	Steps   int     `json:"-"`
	Packets int     `json:"-"`
	Seconds float64 `json:"-"`
}

// NewEntry sums up a run.
func NewEntry(run *report.Run) Entry {
	e := Entry{
		Name: run.Scenario.Name, File: run.Scenario.File, Outcome: run.Outcome, Kernel: run.Kernel, ESP: run.ESP, Trace: trace.Hash(run.Events),
		Problem: run.Skipped, Steps: run.Steps, Packets: run.Packets, Seconds: run.Took.Seconds(),
	}
	if f := run.Failure; f != nil {
		e.Line, e.Symptom, e.Problem = f.Line, f.Symptom, report.Message(f)
	}
	return e
}

// WriteIndex writes a page that lists runs, the worst first.
func WriteIndex(w io.Writer, entries []Entry) error {
	order := []result.Outcome{result.Fail, result.Error, result.Known, result.Skip, result.Pass}
	index := struct {
		Entries                        []Entry
		Passed, Failed, Skipped, Known int
	}{Entries: slices.Clone(entries)}
	slices.SortStableFunc(index.Entries, func(a, b Entry) int {
		return cmp.Compare(slices.Index(order, a.Outcome), slices.Index(order, b.Outcome))
	})
	for _, e := range entries {
		switch e.Outcome {
		case result.Pass:
			index.Passed++
		case result.Known:
			index.Known++
		case result.Skip:
			index.Skipped++
		default:
			index.Failed++
		}
	}
	return templates().ExecuteTemplate(w, "index.html", index)
}
