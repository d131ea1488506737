package evidence

import (
	"cmp"
	_ "embed"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

//go:embed reproduce.sh.tmpl
var scriptText string

var scriptTemplate = template.Must(template.New(scriptFile).
	Funcs(template.FuncMap{"quote": report.Quote, "dir": filepath.Dir, "join": strings.Join}).Parse(scriptText))

// script fills scriptTemplate. The paths of copies start from the script's folder.
type script struct {
	Origin
	binary
	Variables scriptVariables
	Outcome   result.Outcome
	WholeTest bool
	// Flags is text for the shell, and the others are not.
	Trace, Scenario, Flags, Advice string
	Folders, Executables           []string
	TooLarge, FromPath             []copied
	HasOverrides                   bool
}

type copied struct{ Original, Copy string }

// reproduction returns the script with its copy of the scenario, and the copies of what that needs.
func reproduction(run *report.Run, origin Origin) (core, copies []file) {
	sc, in := run.Scenario, inputsOf(run.Scenario)
	source := absolute(sc.File)
	if filepath.Ext(source) == ".go" {
		source = strings.TrimSuffix(source, ".go") + ".yaml"
	}
	s := &script{
		Origin: origin, binary: origin.binary(run), Variables: variables, Outcome: run.Outcome, WholeTest: origin.Test != nil && origin.Test.WholeTest,
		Trace: trace.Hash(run.Events), Scenario: in.place(source), Flags: run.Flags(), Folders: in.emptyFolders(source),
	}
	if s.WholeTest {
		s.Flags = strings.Join(machineFlag.FindAllString(s.Flags, -1), " ")
	}
	s.Advice = origin.advice(s.binary)
	for _, path := range slices.Sorted(maps.Keys(in.files)) {
		copies = append(copies, copyOf(path, in.place(path)))
	}
	for _, path := range in.tooLarge {
		s.TooLarge = append(s.TooLarge, copied{path, in.place(path)})
	}
	copies = append(copies, s.copyPrograms(sc)...)
	for _, f := range copies {
		if f.executable {
			s.Executables = append(s.Executables, f.name)
		}
	}
	if kernel := os.Getenv(report.KernelVariable); cmp.Or(kernel, guest.Auto) != guest.Auto {
		s.changeFlag("--kernel", kernel, report.Quote(absolute(kernel)))
	}
	return []file{
		{name: scriptFile, executable: true, write: func(w io.Writer) error { return scriptTemplate.Execute(w, s) }},
		text(s.Scenario, document(sc, origin.ScenarioText)),
	}, copies
}

// machineFlag matches those of a run's flags that its test does not choose by itself, each with its quoted value.
var machineFlag = regexp.MustCompile(`--(program|kernel) ('[^']*'|\\'|[^ '])+`)

// changeFlag gives a flag some text of the shell in place of its value.
func (s *script) changeFlag(flag, value, shellText string) {
	s.Flags = strings.Replace(s.Flags, flag+" "+report.Quote(value), flag+" "+shellText, 1)
}

// packagedFolders hold the programs that another machine gets from its packages.
var packagedFolders = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin", "/snap/bin"}

// copyPrograms returns the programs that --program named, and the agents of the user's own that PATH had.
func (s *script) copyPrograms(sc *scenario.Scenario) (copies []file) {
	found := map[string]string{}
	for _, launches := range sc.Launches() {
		for _, launch := range launches {
			found[launch.ProgramName()] = launch.Path
		}
	}
	for _, name := range sc.ProgramNames() {
		path, overridden := tools.Overridden(name)
		if !overridden {
			path = found[name]
		}
		// A program may go by the name of its file, so that stays.
		place := filepath.Join(programFolder, name, filepath.Base(path))
		switch {
		case overridden:
			s.HasOverrides = true
			s.changeFlag("--program", name+"="+path, report.Quote(name+"=")+`"$(pick `+report.Quote(path)+` "$whole"/`+report.Quote(place)+`)"`)
		case path == "" || slices.Contains(tools.Names(), name) || slices.Contains(packagedFolders, filepath.Dir(path)):
			continue
		case strings.HasPrefix(path, os.TempDir()+"/"):
			// Once that folder is gone, any user could put a program there.
			s.FromPath = append(s.FromPath, copied{Copy: place})
		default:
			s.FromPath = append(s.FromPath, copied{path, place})
		}
		copies = append(copies, copyOf(path, place))
	}
	return copies
}

// WriteReproduction writes a run's script and copies into a folder, if the scenario needs any other
// file. It returns the path of the script, or nothing if the scenario's own file is enough.
func WriteReproduction(dir string, run *report.Run, origin Origin) (string, error) {
	core, copies := reproduction(run, origin)
	if len(copies) == 0 {
		return "", nil
	}
	root, err := userfile.OpenFolder(dir)
	if err != nil {
		return "", userfile.Explain(dir, err)
	}
	defer root.Close()
	for _, f := range append(core, copies...) {
		if err := f.writeIn(root); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, scriptFile), nil
}
