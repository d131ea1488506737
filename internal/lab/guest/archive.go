package guest

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"
)

const (
	// maxArchive keeps the initramfs within the memory that a kernel boots from.
	maxArchive = 1 << 30
	// An executable above this size in a source tree is taken for build output.
	largeExecutable = 1 << 20
)

// archive writes a cpio in which each path comes once, after its parents.
type archive struct {
	*cpio.Writer
	seen map[string]bool
	size int64
}

func newArchive(w io.Writer) *archive {
	return &archive{Writer: cpio.NewWriter(w), seen: map[string]bool{"/": true}}
}

func (a *archive) add(path string, mode cpio.FileMode, size int64, content io.Reader) error {
	if a.seen[path] {
		return nil
	}
	a.seen[path] = true
	if err := a.addDir(filepath.Dir(path)); err != nil {
		return err
	}
	if a.size += size; a.size > maxArchive {
		return fmt.Errorf("carry %s: the inputs come to more than %d MiB", path, maxArchive>>20)
	}
	err := a.WriteHeader(&cpio.Header{Name: path[1:], Mode: mode, Size: size})
	if err == nil && size > 0 {
		_, err = io.CopyN(a, content, size)
	}
	if err != nil {
		return fmt.Errorf("carry %s: %w", path, err)
	}
	return nil
}

func (a *archive) addDir(path string) error {
	// A folder of the initramfs hides the mode of the host's, and /tmp must stay open to all.
	mode := cpio.FileMode(0o755)
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSticky != 0 {
		mode = cpio.ModeSticky | 0o777
	}
	return a.add(path, cpio.TypeDir|mode, 0, nil)
}

// addHostDir adds an empty folder that the host may reach through links.
func (a *archive) addHostDir(path string) error {
	path, err := a.addLinks("/", path)
	return cmp.Or(err, a.addDir(path))
}

// addLinks adds the symbolic links on the host's way from the folder dir to path, and
// returns where that ends. A folder in place of a link would hide the host's.
func (a *archive) addLinks(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		dir = "/"
	}
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(dir, name)
		target, noLink := os.Readlink(next)
		// A link that leads nowhere might lead in a circle.
		if _, dangles := os.Stat(next); noLink != nil || dangles != nil || isGuestsOwn(next) {
			dir = next
			continue
		}
		err := a.addSymlink(next, target)
		if err == nil {
			dir, err = a.addLinks(dir, target)
		}
		if err != nil {
			return "", err
		}
	}
	return dir, nil
}

func (a *archive) addBytes(path string, data []byte) error {
	return a.add(path, cpio.TypeReg|0o644, int64(len(data)), bytes.NewReader(data))
}

func (a *archive) addSymlink(path, target string) error {
	return a.add(path, cpio.TypeSymlink|0o777, int64(len(target)), bytes.NewReader([]byte(target)))
}

// addFile puts the host's file from at path.
func (a *archive) addFile(path, from string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return a.add(path, cpio.TypeReg|cpio.FileMode(info.Mode().Perm()), info.Size(), f)
}

// addTree adds symbolic links with their targets, except those that lead back to
// one of the parents.
func (a *archive) addTree(path string, source bool, parents ...fs.FileInfo) error {
	info, err := os.Stat(path)
	if err == nil {
		path, err = a.addLinks("/", path)
	}
	switch {
	case err != nil, isGuestsOwn(path):
		return err
	case source && isClutter(path, info):
		return nil
	case !source && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && isProgram(path):
		return a.addProgram(path, path)
	case info.Mode().IsRegular():
		return a.addFile(path, path)
	case !info.IsDir() && len(parents) == 0:
		return fmt.Errorf("carry %s: not a regular file or a folder", path)
	case !info.IsDir(), slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if err := a.addDir(path); err != nil {
		return err
	}
	for _, entry := range entries {
		err := a.addTree(filepath.Join(path, entry.Name()), source, append(parents, info)...)
		// Links may dangle, and a source tree may hold what a run under sudo left.
		harmless := errors.Is(err, fs.ErrNotExist) || source && errors.Is(err, fs.ErrPermission)
		if err != nil && !harmless {
			return err
		}
	}
	return nil
}

func isClutter(path string, info fs.FileInfo) bool {
	if info.Name() == ".git" {
		return true
	}
	if !info.Mode().IsRegular() || info.Size() <= largeExecutable {
		return false
	}
	object, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer object.Close()
	return object.Type != elf.ET_REL
}
