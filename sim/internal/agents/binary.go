package agents

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/internal/mention"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// PathOf resolves a path against the folder of the file in which it is written.
func PathOf(v *yamldoc.Value) string {
	if filepath.IsAbs(v.Text) {
		return v.Text
	}
	return filepath.Join(filepath.Dir(v.Pos.File), v.Text)
}

// findBinary tells a wrong path, which is the file's fault, from a program that this machine lacks.
func (l *Launch) findBinary(at *yamldoc.Value) (err error) {
	if l.Binary.IsNull() || l.Binary.Text == "" {
		return at.Errorf("an agent needs a binary: one path or name, with its arguments under args or flags")
	}
	name, folder := l.Binary.Text, filepath.Dir(l.Binary.Pos.File)
	if l.missing = nil; strings.ContainsAny(name, "/ ") {
		switch l.Path, err = spawn.Find(folder, name); {
		case err == nil:
			return nil
		case strings.Contains(name, " "):
			return l.Binary.Errorf("binary: %v; it is one path or name, and its arguments go under args", err)
		}
		return l.Binary.Errorf("binary: %v", err)
	}
	switch l.Path, err = tools.Find(name); {
	case errors.Is(err, tools.ErrMissing):
		l.missing = err
	case errors.Is(err, tools.ErrUnknown):
		if l.Path, err = spawn.Find(folder, name); err != nil {
			l.missing = fmt.Errorf("%w; install it, or name it with --program %s=PATH", err, name)
		}
	case err != nil:
		return l.Binary.Errorf("%v", err)
	}
	return nil
}

// ProgramName returns the name by which --program can replace the binary, or "" if that is a path.
func (l *Launch) ProgramName() string {
	if strings.Contains(l.Binary.Text, "/") {
		return ""
	}
	return l.Binary.Text
}

// NamedFiles returns the binary, if it lies with the scenario.
func (l *Launch) NamedFiles() []string {
	if name := l.Binary.Text; strings.Contains(name, "/") && !filepath.IsAbs(name) {
		return []string{PathOf(l.Binary)}
	}
	return nil
}

// UsedFiles returns what the process is likely to open by paths relative to its working folder.
func (l *Launch) UsedFiles(workingFolder string) []string {
	search := mention.From(workingFolder)
	for _, path := range l.NamedFiles() {
		search.Program(path)
	}
	search.Text(mention.Script(l.Path))
	search.Arguments(slices.Concat(l.Args, slices.Sorted(maps.Values(l.Flags)), slices.Sorted(maps.Values(l.Env)))...)
	for _, text := range slices.Sorted(maps.Values(l.Files)) {
		search.Text(text)
	}
	return search.Paths
}
