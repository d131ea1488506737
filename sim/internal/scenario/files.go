package scenario

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/mention"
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

// UsedFiles returns what else a copy of the scenario may need: the files that its programs and a
// user's systems are likely to open by relative paths, and the folders of which they may use all.
// It reads scripts, so it is slower than NamedFiles.
func (sc *Scenario) UsedFiles() []string {
	search := mention.From(sc.Settings.Dir)
	named := sc.NamedFiles()
	for _, text := range sc.Scalars() {
		// A plain word that a folder happens to have as its name is no path.
		if search.File(text); strings.Contains(text, "/") && !slices.Contains(named, sc.Settings.Path(text)) {
			search.Folder(text)
		}
	}
	paths := slices.Concat(search.Paths, gather(sc, func(u fileUser) []string { return u.UsedFiles(sc.Settings.Dir) }))
	for agent, launches := range sc.Launches() {
		for _, launch := range launches {
			paths = append(paths, launch.UsedFiles(agent.WorkingFolder(sc.Settings.Dir))...)
		}
	}
	return paths
}

// Scalars returns the text of every value of the scenario, with the rounds of repeats filled in.
func (sc *Scenario) Scalars() []string {
	texts := appendScalars(nil, sc.Doc)
	for _, step := range flatten(sc.Steps) {
		texts = appendScalars(texts, step.Value)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// Launches returns each way in which an agent is started: by its description, and by steps.
func (sc *Scenario) Launches() map[*agents.Agent][]*agents.Launch {
	all := map[*agents.Agent][]*agents.Launch{}
	for _, a := range sc.Agents {
		all[a] = append(all[a], &a.Launch)
	}
	for _, step := range flatten(sc.Steps) {
		if signal, ok := step.Action.(*Signal); ok && signal.Launch != nil {
			a := sc.Agents.Named(signal.Process.Kind)
			all[a] = append(all[a], signal.Launch)
		}
	}
	return all
}

// flatten puts the steps of each together in its place.
func flatten(steps []Step) (flat []Step) {
	for _, step := range steps {
		if together, ok := step.Action.(*Together); ok {
			flat = append(flat, flatten(together.Steps)...)
		} else {
			flat = append(flat, step)
		}
	}
	return flat
}

func appendScalars(texts []string, v *yamldoc.Value) []string {
	if v.Kind == yamldoc.Scalar {
		return append(texts, v.Text)
	}
	for _, item := range v.Items {
		texts = appendScalars(texts, item)
	}
	for _, e := range v.Entries {
		texts = appendScalars(texts, e.Value)
	}
	return texts
}

// Programs returns the programs that the scenario runs, or their folders, wherever
// this machine has them.
func (sc *Scenario) Programs() []string { return gather(sc, programNamer.Programs) }

// These are implemented by settings, and by the options of verbs.
type (
	fileNamer interface{ NamedFiles() []string }
	fileUser  interface {
		UsedFiles(scenarioFolder string) []string
	}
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
