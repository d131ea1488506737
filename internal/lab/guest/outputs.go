package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// stamp changes when a file does.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
}

// survey lists the files and folders in the outputs, in the guest.
func survey(outputs []string) (map[string]stamp, error) {
	found := map[string]stamp{}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
			return nil
		} else if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			found[path] = stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
		}
		return err
	}
	for _, output := range outputs {
		if err := filepath.WalkDir(output, visit); err != nil {
			return nil, fmt.Errorf("list the outputs: %w", err)
		}
	}
	return found, nil
}

// sendChanged leaves out what the program did not touch, so that an input
// which is edited on the host meanwhile is not overwritten.
func sendChanged(outputs []string, before map[string]stamp, send func(message) error) error {
	after, err := survey(outputs)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if after[path] == before[path] {
			continue
		}
		m := message{Kind: msgFile, Path: path, Mode: after[path].mode}
		if !m.Mode.IsDir() {
			if m.Data, err = os.ReadFile(path); err != nil {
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
	if rel == "." && !m.Mode.IsDir() {
		if err := os.MkdirAll(filepath.Dir(output), 0o777); err != nil {
			return err
		}
		return os.WriteFile(output, m.Data, m.Mode.Perm())
	}

	if err := os.MkdirAll(output, 0o777); err != nil {
		return err
	}
	// A Root follows no symbolic link out of the folder.
	root, err := os.OpenRoot(output)
	if err != nil {
		return err
	}
	defer root.Close()
	if m.Mode.IsDir() {
		return root.MkdirAll(rel, 0o777)
	}
	return root.WriteFile(rel, m.Data, m.Mode.Perm())
}
