package evidence

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/mention"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// A folder that a word merely mentions may be a build's, so one beyond these limits is not copied.
const (
	maxFolderBytes   = 64 << 20
	maxFolderEntries = 2000
)

// inputs are the files that a scenario reaches by relative paths. All paths are absolute. Links
// are followed, since an archive may lose them and their targets may be anywhere.
type inputs struct {
	// top is the folder that scenarioFolder stands for, so that the copies lie to each other as the originals do.
	top            string
	files, folders map[string]bool
	tooLarge       []string
}

func inputsOf(sc *scenario.Scenario) *inputs {
	dir := absolute(filepath.Dir(sc.File))
	in := &inputs{top: dir, files: map[string]bool{}, folders: map[string]bool{}}
	scalars := sc.Scalars()
	for _, path := range sc.NamedFiles() {
		// What the scenario names by its absolute path would not be looked for in a copy.
		if !filepath.IsAbs(path) || !slices.Contains(scalars, path) {
			in.add(absolute(path))
		}
	}
	for _, path := range sc.UsedFiles() {
		if path = absolute(path); !isFolder(path) {
			in.add(path)
		} else if tree, err := walk(path); err != nil {
			in.add(path)
			in.tooLarge = append(in.tooLarge, path)
		} else {
			for _, path := range tree {
				in.add(path)
			}
		}
	}
	delete(in.files, absolute(sc.File))
	in.followDots(dir, slices.Concat(scalars, mention.Words(strings.Join(scalars, "\n"))))
	for path := range in.files {
		in.followDots(filepath.Dir(path), mention.Words(mention.Read(path)))
	}
	slices.Sort(in.tooLarge)
	in.tooLarge = slices.Compact(in.tooLarge)
	return in
}

func (in *inputs) add(path string) {
	switch {
	case isRegular(path):
		in.files[path] = true
		in.raiseTop(filepath.Dir(path))
	case isFolder(path):
		in.folders[path] = true
		in.raiseTop(path)
	}
}

func (in *inputs) raiseTop(folder string) {
	for in.top != "/" && !strings.HasPrefix(folder+"/", in.top+"/") {
		in.top = filepath.Dir(in.top)
	}
}

// followDots adds the folders that a path such as ../scenarios/x passes through on its way to an input.
func (in *inputs) followDots(dir string, words []string) {
	for _, word := range words {
		if target := filepath.Join(dir, word); !strings.Contains(word, "..") || !in.files[target] && !in.folders[target] {
			continue
		}
		at := dir
		for part := range strings.SplitSeq(word, "/") {
			if part == ".." {
				in.add(at)
				in.raiseTop(filepath.Dir(at))
			}
			at = filepath.Join(at, part)
		}
	}
}

// place is the path of an input's copy in the run's folder.
func (in *inputs) place(path string) string {
	return filepath.Join(scenarioFolder, strings.TrimPrefix(path, in.top))
}

// emptyFolders returns the places of the folders that no copy would make.
func (in *inputs) emptyFolders(scenarioFile string) (places []string) {
	files := append(slices.Collect(maps.Keys(in.files)), scenarioFile)
	for _, folder := range slices.Sorted(maps.Keys(in.folders)) {
		if !slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, folder+"/") }) {
			places = append(places, in.place(folder))
		}
	}
	return places
}

var errTooLarge = errors.New("too large to copy")

// walk lists a folder with all that is in it.
func walk(folder string) ([]string, error) {
	paths, size := []string{folder}, int64(0)
	for i := 0; i < len(paths); i++ {
		info, err := os.Stat(paths[i])
		if err != nil {
			continue
		}
		if size += info.Size(); size > maxFolderBytes || len(paths) > maxFolderEntries {
			return nil, errTooLarge
		}
		if !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(paths[i]) // What cannot be read, the run could not use.
		for _, entry := range entries {
			path := filepath.Join(paths[i], entry.Name())
			if entry.Type() != fs.ModeSymlink || !leadsAbove(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

// leadsAbove reports whether a link's target is a folder that holds the link.
func leadsAbove(link string) bool {
	target, broken := filepath.EvalSymlinks(link)
	folder, err := filepath.EvalSymlinks(filepath.Dir(link))
	return broken == nil && err == nil && strings.HasPrefix(folder+"/", target+"/")
}

// version identifies the content of a file.
type version struct {
	path           string
	size, modified int64
}

func copyOf(path, name string) file {
	f := file{name: name, write: func(w io.Writer) error {
		in, err := os.Open(path)
		if err != nil {
			return err
		}
		defer in.Close()
		_, err = io.Copy(w, in)
		return err
	}}
	if info, err := os.Stat(path); err == nil {
		f.executable, f.withheld, f.copyOf = info.Mode()&0o111 != 0, ^info.Mode()&0o077, version{path, info.Size(), info.ModTime().UnixNano()}
	}
	return f
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // It fails only without a working folder, where no file is found anyway.
	return path
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
