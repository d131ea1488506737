package scenario

import (
	"path/filepath"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// fileKeys are the keys by which the language names files.
var fileKeys = []string{"pcap", "bytecode", "object", "config", "path"}

// NamedFiles returns the paths of the files that the scenario refers to. They
// need not exist.
func (sc *Scenario) NamedFiles() []string {
	paths := append(appendNamedFiles(nil, sc.Settings.Dir, sc.Doc), gather(sc, fileNamer.NamedFiles)...)
	for _, launch := range launches(sc.Steps) {
		paths = append(paths, launch.NamedFiles()...)
	}
	return paths
}

// Programs returns the programs that the scenario runs, or their folders, wherever
// this machine has them.
func (sc *Scenario) Programs() []string { return gather(sc, programNamer.Programs) }

// These are implemented by settings, and by the options of verbs.
type (
	fileNamer    interface{ NamedFiles() []string }
	programNamer interface{ Programs() []string }
)

func gather[T any](sc *Scenario, ask func(T) []string) (paths []string) {
	for _, part := range appendOptions(slices.Clone(sc.Settings.Parts), sc.Steps) {
		if namer, ok := reflect.TypeAssert[T](part); ok {
			paths = append(paths, ask(namer)...)
		}
	}
	return paths
}

func appendOptions(options []reflect.Value, steps []Step) []reflect.Value {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case *Custom:
			options = append(options, action.Options)
		case *Together:
			options = appendOptions(options, action.Steps)
		}
	}
	return options
}

func appendNamedFiles(paths []string, dir string, v *yamldoc.Value) []string {
	for _, item := range v.Items {
		paths = appendNamedFiles(paths, dir, item)
	}
	for _, e := range v.Entries {
		paths = appendNamedFiles(paths, dir, e.Value)
		if path := e.Value.Text; path != "" && slices.Contains(fileKeys, e.Key) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			paths = append(paths, path)
		}
	}
	return paths
}
