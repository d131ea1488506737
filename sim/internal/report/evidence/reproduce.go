package evidence

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const script = `#!/bin/sh
# Repeats a run whose result was %s, with the trace %s.
# Needs root, or --kernel auto. Further flags, such as -v, go to the command run.
# sudo's PATH lacks the folders in which users keep their programs.
name=%s
more=%s$(getent passwd "${SUDO_USER:-$(id -un)}" | cut -d: -f6)/go/bin
program=${NETCHURN:-$(PATH=$PATH:$more; command -v -- "$name" || printf %%s "$name")}
exec "$program" run "$(dirname "$0")"/%s %s "$@"
`

// reproduction is a script, with copies of the scenario and the files that it
// names. The copies lie to each other as the originals do.
func reproduction(run *report.Run) []file {
	sc := run.Scenario
	source, _ := filepath.Abs(sc.File)
	top, named := filepath.Dir(source), map[string]bool{}
	var paths []string
	for _, path := range sc.NamedFiles() {
		path, _ = filepath.Abs(path)
		// What the scenario names by its absolute path would not be looked for in a copy.
		if named[path] || !isRegular(path) || strings.Contains(sc.Doc.String(), path) {
			continue
		}
		named[path], paths = true, append(paths, path)
		for top != "/" && !strings.HasPrefix(path, top+"/") {
			top = filepath.Dir(top)
		}
	}
	place := func(path string) string { return filepath.Join(scenarioFolder, strings.TrimPrefix(path, top)) }

	name, folder := report.Quote(filepath.Base(run.Binary())), ""
	if program, err := filepath.Abs(run.Binary()); err == nil && strings.Contains(run.Binary(), "/") {
		folder = report.Quote(filepath.Dir(program)) + ":"
	}
	command := text(scriptFile, fmt.Sprintf(script, run.Outcome, trace.Hash(run.Events), name, folder, report.Quote(place(source)), run.Flags()))
	command.executable = true
	all := []file{command, text(place(source), document(sc))}
	for _, path := range paths {
		executable := unix.Access(path, unix.X_OK) == nil
		all = append(all, file{name: place(path), executable: executable, write: func(w io.Writer) error { return copyFile(w, path) }})
	}
	return all
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func copyFile(w io.Writer, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(w, in)
	return err
}

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

// document returns the scenario without the other documents of its file. Its
// comments and line numbers stay, as long as the file still says the same.
func document(sc *scenario.Scenario) string {
	var data []byte
	if isRegular(sc.File) {
		data, _ = os.ReadFile(sc.File)
	}
	source, start, end := string(data), 0, len(data)
	for _, at := range documentStart.FindAllStringIndex(source, -1) {
		if strings.Count(source[:at[0]], "\n") >= sc.Doc.Pos.Line {
			end = at[0]
			break
		}
		start = at[0]
	}
	for _, candidate := range []string{source, strings.Repeat("\n", strings.Count(source[:start], "\n")) + source[start:end]} {
		if docs, err := yamldoc.Parse(sc.File, []byte(candidate)); err == nil && len(docs) == 1 && docs[0].String() == sc.Doc.String() {
			return candidate
		}
	}
	return sc.Doc.Block()
}
