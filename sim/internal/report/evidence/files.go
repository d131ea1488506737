package evidence

import (
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/capture"
	"github.com/netchurn/netchurn/sim/internal/report/timeline"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	indexFile   = "index.html"
	reportFile  = "report.txt"
	scriptFile  = "reproduce.sh"
	pageFile    = "timeline.html"
	traceFile   = "trace.jsonl"
	tablesFile  = "tables.txt"
	captureFile = "capture.pcapng"
	// wiresharkFolder is a configuration folder for Wireshark, which systems fill.
	wiresharkFolder = "wireshark"

	// programFolder has a folder for each program that the scenario gives by a plain name.
	programFolder = "programs"

	// A search for scenarios passes over these two names, so a folder of results
	// may lie in a folder of scenarios.
	resultFile     = "result.jsonl"
	scenarioFolder = "testdata"
)

// files come in the order of their worth, in case the disk fills up.
func files(run *report.Run, origin Origin) []file {
	script, copies := reproduction(run, origin)
	all := []file{{name: resultFile, write: run.WriteJSON}, text(reportFile, run.Text())}
	all = append(all, script...)
	all = append(all,
		file{name: pageFile, write: func(w io.Writer) error { return timeline.Write(w, run, "../"+indexFile) }},
		file{name: traceFile, write: func(w io.Writer) error { return writeTrace(w, run.Events) }},
		file{name: tablesFile, write: func(w io.Writer) error { return report.WriteTables(w, run.Tables) }},
		file{name: captureFile, write: func(w io.Writer) error { return capture.Write(w, run.Events, run.Frames, run.Wireshark) }},
	)
	for _, p := range report.Processes(run.Scenario, run.Events) {
		for _, t := range []report.Transcript{p.Log, p.API, p.Kernel} {
			all = append(all, file{name: t.Path, write: t.Write})
		}
	}
	joined := map[string]string{}
	for _, system := range run.Wireshark {
		for path, content := range system.Files {
			// The leading slash keeps a path with ".." inside the folder.
			joined[filepath.Join(wiresharkFolder, filepath.Clean("/"+path))] += content
		}
	}
	for _, path := range slices.Sorted(maps.Keys(joined)) {
		all = append(all, text(path, joined[path]))
	}
	return append(all, copies...)
}

func text(name, content string) file {
	return file{name: name, write: userfile.Text(content)}
}

type traceLine struct {
	*trace.Event
	Path []traceHop `json:"path,omitempty"`
}

type traceHop struct {
	Place   string     `json:"place"`
	Point   string     `json:"point"`
	Detail  string     `json:"detail,omitempty"`
	Frame   string     `json:"frame,omitempty"`
	Dropped string     `json:"dropped,omitempty"`
	Rows    []traceRow `json:"rows,omitempty"`
}

type traceRow struct {
	Table string `json:"table"`
	Key   string `json:"key,omitempty"`
}

func writeTrace(w io.Writer, events []trace.Event) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for i := range events {
		line := traceLine{Event: &events[i]}
		if line.Fate != nil {
			for _, h := range report.Hops(line.Fate) {
				hop := traceHop{Place: h.Place, Point: h.Point, Detail: h.Detail, Dropped: h.Dropped}
				if h.Frame != nil {
					hop.Frame = packet.Describe(h.Frame)
				}
				for _, row := range h.Rows {
					hop.Rows = append(hop.Rows, traceRow(row))
				}
				line.Path = append(line.Path, hop)
			}
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
