package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Load reads files, and the scenario files under folders. Its error joins the
// first fault of every bad document.
func (r *Registry) Load(paths ...string) ([]*Scenario, error) {
	var scenarios []*Scenario
	var errs []error
	for _, path := range paths {
		files, err := find(path)
		errs = append(errs, err)
		for _, file := range files {
			docs, err := yamldoc.ReadFile(file)
			errs = append(errs, err)
			loaded, err := r.parseAll(docs)
			scenarios, errs = append(scenarios, loaded...), append(errs, err)
		}
	}
	return scenarios, errors.Join(errs...)
}

// Read is like Load, for a file that is in memory.
func (r *Registry) Read(file string, data []byte) ([]*Scenario, error) {
	docs, err := yamldoc.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return r.parseAll(docs)
}

func (r *Registry) parseAll(docs []*yamldoc.Value) (scenarios []*Scenario, err error) {
	for i, doc := range docs {
		sc, parseErr := r.Parse(doc)
		if parseErr != nil {
			err = errors.Join(err, parseErr)
			continue
		}
		if len(docs) > 1 && doc.Get("name") == nil {
			sc.Name = fmt.Sprintf("%s #%d", sc.Name, i+1)
		}
		scenarios = append(scenarios, sc)
	}
	return scenarios, err
}

// find passes over hidden entries and testdata folders, where the files that
// scenarios refer to can be kept.
func find(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	// The separator makes the walk follow a path that is a symbolic link.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		hidden := strings.HasPrefix(d.Name(), ".")
		if d.IsDir() && (hidden || d.Name() == "testdata") {
			return fs.SkipDir
		}
		if !d.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))) && !companion(file) {
			files = append(files, file)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: no .yaml, .yml or .json file in this folder is a scenario", path)
	}
	return files, err
}

// companion reports whether a file is a JSON Schema or a CNI configuration, which
// are kept beside scenarios. A file in doubt is a scenario, so that its fault is told.
func companion(file string) bool {
	if !strings.EqualFold(filepath.Ext(file), ".json") {
		return false
	}
	var top struct {
		Schema     string          `json:"$schema"`
		CNIVersion string          `json:"cniVersion"`
		Steps      json.RawMessage `json:"steps"`
	}
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &top) != nil || top.Steps != nil {
		return false
	}
	return top.CNIVersion != "" || strings.Contains(top.Schema, "//json-schema.org/")
}
