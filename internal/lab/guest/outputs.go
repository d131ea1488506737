package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/userfile"
)

// stamp changes when a file does.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
}

// withoutLinks returns the paths at which the outputs will really be written. One that is
// itself a symbolic link has two, since a program may follow the link or replace it.
func withoutLinks(outputs []string) (paths []string) {
	for _, output := range outputs {
		dir := existingDir(filepath.Dir(output))
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			output = filepath.Join(resolved, strings.TrimPrefix(output, dir))
		}
		paths = append(paths, output)
		if target, err := filepath.EvalSymlinks(output); err == nil {
			paths = append(paths, target)
		}
	}
	return slices.DeleteFunc(slices.Compact(paths), isGuestsOwn)
}

// survey lists the files and folders in the outputs, in the guest. It looks for them
// under the folder written, which has no file that the host alone has touched.
func survey(written string, outputs []string) (map[string]stamp, error) {
	found := map[string]stamp{}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
			return nil
		} else if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			found[strings.TrimPrefix(path, written)] = stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
		}
		return err
	}
	for _, output := range outputs {
		if err := filepath.WalkDir(written+output, visit); err != nil {
			return nil, fmt.Errorf("list the outputs: %w", err)
		}
	}
	return found, nil
}

// sendChanged leaves out what the program did not touch, so that an input
// which is edited on the host meanwhile is not overwritten.
func sendChanged(written string, outputs []string, before map[string]stamp, send func(message) error) error {
	after, err := survey(written, outputs)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if after[path] == before[path] {
			continue
		}
		m := message{Kind: msgFile, Path: path, Mode: after[path].mode}
		if !m.Mode.IsDir() {
			if m.Data, err = os.ReadFile(written + path); err != nil {
				return err
			}
		}
		if err := send(m); err != nil {
			return err
		}
	}
	return nil
}

// receiveFile writes a file or folder on the host, if it lies in an output.
func receiveFile(outputs []string, m message) error {
	i := slices.IndexFunc(outputs, func(output string) bool { return within(output, m.Path) })
	if i < 0 {
		return errors.New("not among the outputs")
	}
	output := outputs[i]
	rel, err := filepath.Rel(output, m.Path)
	if err != nil {
		return err
	}
	content := userfile.Text(string(m.Data))
	if rel == "." && !m.Mode.IsDir() {
		return userfile.Write(output, m.Mode.Perm(), content)
	}
	// A Root follows no symbolic link out of the folder.
	root, err := userfile.OpenFolder(output)
	if err != nil {
		return err
	}
	defer root.Close()
	if m.Mode.IsDir() {
		return userfile.MkdirAll(root, rel)
	}
	return userfile.WriteIn(root, rel, m.Mode.Perm(), content)
}
