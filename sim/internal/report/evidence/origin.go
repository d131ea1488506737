package evidence

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/report"
)

// Origin says what made a run, so that its script can find or build that again.
type Origin struct {
	// Systems names the user's own systems.
	Systems []string
	// MainFile is the source of the program's main function. It stands in for the package,
	// which "go run main.go" does not record.
	MainFile string
	// Test is nil unless the run was made under go test.
	Test *Call
	// ScenarioText is the scenario, if no file holds it.
	ScenarioText string
}

// Call is one call of package simtest.
type Call struct {
	// Name is the test's, and Number counts its calls from 1.
	Name   string
	Number int
	// WholeTest means that the scenario alone does not fail as the test did.
	WholeTest bool
}

// Pattern selects the test under go test -run.
func (c *Call) Pattern() string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(c.Name), "/", "$/^") + "$"
}

// NamesOf returns the names of systems.
func NamesOf(systems []sim.System) (names []string) {
	for _, s := range systems {
		names = append(names, s.Name)
	}
	return names
}

// StartFolder is the working folder as it was before a test could change it.
var StartFolder, _ = os.Getwd()

// temporary matches the path of a binary that go run, go test or a script has built for one use.
var temporary = regexp.MustCompile(`/go-build(\d+|-netchurn\.\w+)/|/[0-9a-f]{64}-d/`)

// binary says where a script looks for the program that repeats a run, in the order of the fields.
type binary struct {
	// Path is where it was, unless it was temporary.
	Path string
	// Package is built with Tags into a file called Name, from a checkout. That may be around
	// StartFolder, and Go may be in GoFolder.
	Package, Tags, Name, StartFolder, GoFolder string
	// Installed is a name in PATH. With PreferInstalled it comes first, since any netchurn will do.
	Installed       string
	PreferInstalled bool
}

func (o Origin) binary(run *report.Run) binary {
	path := run.Binary()
	b := binary{Name: filepath.Base(path), StartFolder: StartFolder}
	if o.Test != nil {
		path, _ = os.Executable() // Without it, the script builds the test.
		b.Name = filepath.Base(path)
	}
	isTemporary := temporary.MatchString(path)
	if strings.Contains(path, "/") && !isTemporary {
		b.Path, _ = filepath.Abs(path)
	}
	switch {
	case len(o.Systems) > 0 && o.Test == nil && !isTemporary:
		b.Installed = b.Name
	case len(o.Systems) > 0, o.Test != nil && o.Test.WholeTest:
	case o.Test != nil || isTemporary:
		b.Installed = "netchurn"
	default:
		b.Installed, b.PreferInstalled = b.Name, b.Name == "netchurn"
		return b
	}
	b.Package, b.Tags = o.source()
	if filepath.IsAbs(b.Package) {
		b.StartFolder = b.Package
	}
	if root := build.Default.GOROOT; root != "" {
		b.GoFolder = filepath.Join(root, "bin")
	}
	return b
}

// source returns the import path or the folder of this program's package, if either is known.
func (o Origin) source() (pkg, tags string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", ""
	}
	if i := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "-tags" }); i >= 0 {
		tags = info.Settings[i].Value
	}
	switch {
	case info.Path != "" && !strings.HasPrefix(info.Path, "command-line-arguments"):
		return strings.TrimSuffix(info.Path, ".test"), tags
	case o.Test != nil:
		return StartFolder, tags
	case filepath.IsAbs(o.MainFile):
		return filepath.Dir(o.MainFile), tags
	}
	return "", tags
}

// advice is what a script says if it finds no program.
func (o Origin) advice(b binary) string {
	needed := "netchurn"
	if len(o.Systems) > 0 {
		needed = "a program with the systems of the run (" + strings.Join(o.Systems, ", ") + ")"
	}
	byPath := "set NETCHURN to the path of " + needed
	if b.Package == "" {
		return "cannot find " + b.Name + ": " + byPath
	}
	what := b.Package
	if o.Test != nil {
		what = "the test " + o.Test.Name + " of " + b.Package
	}
	text := fmt.Sprintf("this needs %s, and found no checkout of its module, or no Go to build it: "+
		"run this script from within a checkout, or set NETCHURN_MODULE to its folder", what)
	if o.Test == nil || !o.Test.WholeTest {
		text += ", or " + byPath
	}
	return text + "; under sudo, variables go after the word sudo"
}

// Again returns the command that repeats a run of a temporary binary, and nothing for any other.
func (o Origin) Again(run *report.Run) string {
	if script := os.Getenv(variables.Script); script != "" {
		return "sudo " + report.Quote(script) + " " + run.Flags()
	}
	if b := o.binary(run); b.Package != "" && temporary.MatchString(run.Binary()) {
		command := []string{"go run -exec sudo", report.Quote(b.Package), "run", report.Quote(run.Scenario.File), run.Flags()}
		if b.Tags != "" {
			command[0] += " -tags=" + report.Quote(b.Tags)
		}
		return strings.Join(command, " ")
	}
	return ""
}
