// Package evidence writes the files that a run leaves behind. They must be enough
// for someone who has nothing else.
package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/timeline"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Folder holds an index page, and a folder for each scenario.
type Folder struct {
	// Origin is that of the runs that are added.
	Origin Origin

	path string
	// root keeps every write inside, whatever links an earlier user left there.
	root  *os.Root
	taken map[string]bool
	index []timeline.Entry
	// copied has the first copy of each large file. Later ones are hard links to it.
	copied map[version]string
}

// Open makes the folder if need be. What it holds already stays, unless a file of
// this run has the same name.
func Open(path string) (*Folder, error) {
	root, err := userfile.OpenFolder(path)
	if err != nil {
		return nil, userfile.Explain(path, err)
	}
	f := &Folder{path: path, root: root, taken: map[string]bool{}, copied: map[version]string{}}
	// This finds a folder that cannot be written before anything has run.
	if err := f.writeIndex(); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return f, nil
}

// Index is the path of the index page.
func (f *Folder) Index() string { return filepath.Join(f.path, indexFile) }

// Close writes the index page.
func (f *Folder) Close() error { return errors.Join(f.writeIndex(), f.root.Close()) }

func (f *Folder) writeIndex() error {
	return f.write(file{name: indexFile, write: func(w io.Writer) error { return timeline.WriteIndex(w, f.index) }})
}

// Add writes a run's files, and sets its Page. Each file is whole or absent.
func (f *Folder) Add(run *report.Run) error {
	entry := timeline.NewEntry(run)
	defer func() { f.index = append(f.index, entry) }()
	if run.Outcome == result.Skip {
		return nil
	}
	dir := f.claim(run.Scenario)
	if err := f.clear(dir); err != nil {
		return err
	}
	for _, file := range files(run, f.Origin) {
		isPage := file.name == pageFile
		file.name = filepath.Join(dir, file.name)
		if err := f.write(file); err != nil {
			return err
		}
		if isPage {
			entry.Page, run.Page = file.name, filepath.Join(f.path, file.name)
		}
	}
	return nil
}

var unsafeRun = regexp.MustCompile(`[^a-z0-9]+`)

// claim names a scenario's folder after its file. The name is one plain word in
// lower case, so it is safe in a URL, in a shell and on any file system.
func (f *Folder) claim(sc *scenario.Scenario) string {
	const longest = 80
	base := filepath.Base(sc.File)
	base = unsafeRun.ReplaceAllString(strings.ToLower(strings.TrimSuffix(base, filepath.Ext(base))), "-")
	base = cmp.Or(strings.Trim(base[:min(len(base), longest)], "-"), "scenario")
	name := base
	for n := 2; f.taken[name] || f.foreign(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	f.taken[name] = true
	return name
}

// foreign reports whether the name belongs to something that no run has made.
func (f *Folder) foreign(name string) bool {
	info, err := f.root.Lstat(name)
	if err != nil {
		return false
	}
	if !info.IsDir() {
		return true
	}
	if _, err := f.root.Lstat(filepath.Join(name, resultFile)); err == nil {
		return false
	}
	entries, _ := fs.ReadDir(f.root.FS(), name)
	return len(entries) > 0
}

// clear removes the files of an earlier run, which would pass for this one's. The
// copy of the scenario stays, since it may be what is being run.
func (f *Folder) clear(dir string) error {
	for _, name := range []string{reportFile, scriptFile, pageFile, traceFile, tablesFile, captureFile, wiresharkFolder, report.ProcessFolder} {
		if err := f.root.RemoveAll(filepath.Join(dir, name)); err != nil {
			return userfile.Explain(filepath.Join(f.path, dir, name), err)
		}
	}
	return nil
}

type file struct {
	name       string
	executable bool
	write      userfile.Content
	// copyOf is set if the file is a copy, and withheld has the permissions that the original denies to others.
	copyOf   version
	withheld fs.FileMode
}

// minLinkedSize keeps apart the copies of small files, which a user may edit.
const minLinkedSize = 1 << 20

func (f *Folder) write(file file) error {
	// Where a link cannot be made, as over an earlier run's file, a copy does as well.
	if first, ok := f.copied[file.copyOf]; ok && userfile.MkdirAll(f.root, filepath.Dir(file.name)) == nil && f.root.Link(first, file.name) == nil {
		return nil
	}
	err := file.writeIn(f.root)
	if err == nil && file.copyOf.size > minLinkedSize {
		f.copied[file.copyOf] = file.name
	}
	return err
}

func (file file) writeIn(root *os.Root) error {
	mode := fs.FileMode(0o666)
	if file.executable {
		mode = 0o777
	}
	return userfile.WriteIn(root, file.name, mode&^file.withheld, file.write)
}
