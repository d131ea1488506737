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

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// search collects the scenario files under a folder.
type search struct {
	files []string
	errs  []error
	// links wait until all else is found, so that a file goes by its own path if it can.
	links []string
	// visited holds the real paths of folders.
	visited map[string]bool
}

// find returns a file, or the scenario files under a folder.
func find(path string) ([]string, error) {
	info, err := stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	s := search{visited: map[string]bool{}}
	s.folder(path)
	for i := 0; i < len(s.links); i++ {
		s.follow(s.links[i])
	}
	if len(s.files)+len(s.errs) == 0 {
		return nil, fmt.Errorf("%s: no .yaml, .yml or .json file in this folder is a scenario", path)
	}
	return s.files, errors.Join(s.errs...)
}

func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		return info, nil
	}
	if target, notLink := os.Readlink(path); notLink == nil {
		return nil, fmt.Errorf("%s: follow the link to %s: %w", path, target, errors.Unwrap(err))
	}
	return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
}

// folder passes over hidden entries and testdata, where the files that scenarios refer
// to can be kept.
func (s *search) folder(dir string) {
	resolved := realPath(dir)
	if s.visited[resolved] {
		return
	}
	s.visited[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.errs = append(s.errs, err)
	}
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."), entry.Name() == "testdata":
		case entry.Type() == fs.ModeSymlink:
			s.links = append(s.links, path)
		case entry.IsDir():
			s.folder(path)
		case isScenario(path):
			s.files = append(s.files, path)
		}
	}
}

func (s *search) follow(link string) {
	switch info, err := stat(link); {
	case err != nil:
		s.errs = append(s.errs, err)
	case info.IsDir():
		s.folder(link)
	case isScenario(link) || isScenario(realPath(link)):
		s.files = append(s.files, link)
	}
}

func isScenario(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return (extension == ".yaml" || extension == ".yml" || extension == ".json" && !companion(file)) && !belongsToAgent(file)
}

// belongsToAgent reports whether a file is an agent's description or one of its manifests.
// A file in doubt is a scenario, so that its fault is told.
func belongsToAgent(file string) bool {
	docs, err := yamldoc.ReadFile(file)
	return err == nil && len(docs) > 0 && !slices.ContainsFunc(docs, func(doc *yamldoc.Value) bool {
		has := func(key string) bool { return doc.Get(key) != nil }
		return has("steps") || has("cluster") || !has("binary") && !has("apiVersion")
	})
}

// companion reports whether a JSON file is a JSON Schema or a CNI configuration, which
// are kept beside scenarios. A file in doubt is a scenario, so that its fault is told.
func companion(file string) bool {
	var top struct {
		Schema      string          `json:"$schema"`
		CNIVersion  string          `json:"cniVersion"`
		CNIVersions []string        `json:"cniVersions"`
		Steps       json.RawMessage `json:"steps"`
	}
	data, err := yamldoc.ReadLimited(file, yamldoc.MaxFileSize)
	if err != nil || json.Unmarshal(data, &top) != nil || top.Steps != nil {
		return false
	}
	return top.CNIVersion != "" || top.CNIVersions != nil || strings.Contains(top.Schema, "//json-schema.org/")
}

// realPath is absolute and has no link in it. A path that leads nowhere stays as it is.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if dir, err := unix.Getwd(); err == nil && !filepath.IsAbs(path) {
		return filepath.Join(dir, path)
	}
	return path
}

// locate decides where the paths in a file start from, if a link leads to it. That is the
// real file's folder, unless the file is itself a link and more of them are beside the link.
// path is a name for the file in that folder, which is the one that it was found by if
// that names the same files. identity is equal for files that hold the same scenarios.
func locate(found string, docs []*yamldoc.Value) (path string, identity [2]string) {
	target := realPath(found)
	path = target
	if abs, _ := filepath.Abs(found); abs == target {
		return found, [2]string{target, filepath.Dir(target)}
	}
	doc := yamldoc.NewList(docs...)
	named := filesNamed(nil, filepath.Dir(target), doc)
	link := filepath.Join(realPath(filepath.Dir(found)), filepath.Base(found))
	if besideLink := filesNamed(nil, filepath.Dir(link), doc); len(besideLink) >= len(named) && !slices.Equal(besideLink, named) {
		path, named = link, besideLink
	}
	identity = [2]string{target, filepath.Dir(path)}
	if slices.Equal(named, filesNamed(nil, filepath.Dir(found), doc)) {
		path = found
	}
	return path, identity
}

// filesNamed appends the real paths of the files that scalars name, starting from dir.
func filesNamed(paths []string, dir string, v *yamldoc.Value) []string {
	if path := filepath.Join(dir, v.Text); v.Kind == yamldoc.Scalar {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, realPath(path))
		}
	}
	for _, item := range v.Items {
		paths = filesNamed(paths, dir, item)
	}
	for _, e := range v.Entries {
		paths = filesNamed(paths, dir, e.Value)
	}
	return paths
}
