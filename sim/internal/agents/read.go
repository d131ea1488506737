package agents

import (
	"embed"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

//go:embed shipped/*.yaml
var shipped embed.FS

// ShippedNames returns the names of the descriptions that come with netchurn.
func ShippedNames() (names []string) {
	files, _ := shipped.ReadDir("shipped") // The folder is embedded.
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// Source holds the field by which an entry builds on a description in another file.
type Source struct {
	File *yamldoc.Value `yaml:"file" help:"A description, over which the other fields are laid."`
}

// readEntry reads one item of cluster.agents: the name of a shipped description, the path
// of a file, or a map that is a whole description or changes one of those.
func readEntry(entry *yamldoc.Value) (a *Agent, err error) {
	// A fault that no one field has is put at the map that had the last word.
	changes, at := entry, entry
	switch name, file := entry.Get("name"), entry.Get("file"); {
	case entry.Kind == yamldoc.Scalar && strings.ContainsAny(entry.Text, "/."):
		a, at, err = readDescription(entry)
		changes = nil
	case entry.Kind == yamldoc.Scalar:
		if a, err = readShipped(entry.Text); a == nil && err == nil {
			err = entry.Errorf("%s; for one of your own, give the path of its description, or a map", yamldoc.Unknown("agent", entry.Text, ShippedNames()))
		}
		changes = nil
	case entry.Kind != yamldoc.Map:
		err = entry.Errorf("an agent is a name, the path of a description or a map, not %s", entry.Describe())
	case !file.IsNull():
		a, _, err = readDescription(file)
	case !name.IsNull():
		a, err = readShipped(name.Text)
	}
	if err != nil {
		return nil, err
	}
	if a == nil {
		a = &Agent{}
	}
	if err := yamldoc.Update(changes, a, &Source{}); err != nil {
		return nil, err
	}
	return a, a.complete(at)
}

// readShipped returns nil if there is no description of that name.
func readShipped(name string) (*Agent, error) {
	file := path.Join("shipped", name+".yaml")
	text, unknown := shipped.ReadFile(file)
	if unknown != nil {
		return nil, nil
	}
	docs, err := yamldoc.Parse(file, text)
	if err != nil {
		return nil, err
	}
	a := &Agent{}
	return a, yamldoc.Decode(docs[0], a)
}

func readDescription(file *yamldoc.Value) (_ *Agent, doc *yamldoc.Value, _ error) {
	docs, err := readFile(file)
	if err != nil {
		return nil, nil, err
	}
	if len(docs) > 1 {
		return nil, nil, docs[1].Errorf("a description is one document")
	}
	a := &Agent{Dir: filepath.Dir(PathOf(file)), files: []string{PathOf(file)}}
	return a, docs[0], yamldoc.Decode(docs[0], a)
}

// readFile puts an error that has no place in the file at the value that names the file.
func readFile(file *yamldoc.Value) ([]*yamldoc.Value, error) {
	if file.Kind != yamldoc.Scalar {
		return nil, file.Errorf("want the path of a file, got %s", file.Describe())
	}
	docs, err := yamldoc.ReadFile(PathOf(file))
	if placed, ok := errors.AsType[*yamldoc.Error](err); err != nil && (!ok || placed.Pos.Line == 0) {
		return nil, file.Errorf("%v", err)
	}
	return docs, err
}
