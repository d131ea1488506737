package scenario

import (
	"path/filepath"
	"slices"

	"github.com/netchurn/netchurn/internal/sim/yamldoc"
)

// fileKeys are the keys by which the language names files.
var fileKeys = []string{"pcap", "bytecode", "object", "config", "path"}

// NamedFiles returns the paths of the files that the scenario refers to. They
// need not exist.
func (sc *Scenario) NamedFiles() []string { return appendNamedFiles(nil, sc.Settings.Dir, sc.Doc) }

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
