// Package userfile writes the files that a run leaves behind. Each is whole or absent.
// Under sudo it belongs to the user who ran sudo, as does each folder made for it.
package userfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Content writes all of a file.
type Content func(io.Writer) error

// Text is the content of a file that is already in memory.
func Text(text string) Content {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// Write makes or replaces a file, and the folders above it.
func Write(path string, perm fs.FileMode, content Content) error {
	root, err := OpenFolder(filepath.Dir(path))
	if err != nil {
		return Explain(path, err)
	}
	defer root.Close()
	return WriteIn(root, filepath.Base(path), perm, content)
}

// OpenFolder opens a folder, which it makes if need be.
func OpenFolder(path string) (*os.Root, error) {
	root, err := os.OpenRoot(path)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return root, err
	}
	path = filepath.Clean(path)
	parent, err := OpenFolder(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if err := MkdirAll(parent, filepath.Base(path)); err != nil {
		return nil, err
	}
	return os.OpenRoot(path)
}

// MkdirAll makes a folder inside root, with those above it. One that exists keeps its owner.
func MkdirAll(root *os.Root, name string) error {
	if name = filepath.Clean(name); name == filepath.Dir(name) {
		return nil
	}
	if err := MkdirAll(root, filepath.Dir(name)); err != nil {
		return err
	}
	err := root.Mkdir(name, 0o777)
	if err == nil {
		handOver(func(uid, gid int) error { return root.Lchown(name, uid, gid) })
	} else if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// WriteIn is Write for a name inside root, which no link can lead it out of.
func WriteIn(root *os.Root, name string, perm fs.FileMode, content Content) error {
	// Several processes may share a folder, and a search for scenarios passes over this name.
	partial := filepath.Join(filepath.Dir(name), ".partial-"+rand.Text())
	err := create(root, partial, perm, content)
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial) // It may never have been made.
		return Explain(filepath.Join(root.Name(), name), err)
	}
	return nil
}

func create(root *os.Root, name string, perm fs.FileMode, content Content) error {
	if err := MkdirAll(root, filepath.Dir(name)); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	handOver(file.Chown)
	buffered := bufio.NewWriter(file)
	return cmp.Or(content(buffered), buffered.Flush(), file.Close())
}

// HandOver gives something that this process has made by other means to the user who ran sudo.
func HandOver(path string) {
	handOver(func(uid, gid int) error { return os.Lchown(path, uid, gid) })
}

func handOver(chown func(uid, gid int) error) {
	uid, noUser := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, noGroup := strconv.Atoi(os.Getenv("SUDO_GID"))
	if noUser == nil && noGroup == nil && os.Geteuid() == 0 {
		// Some file systems have no owners, and the file is worth more than its owner.
		_ = chown(uid, gid)
	}
}

// Explain names the file of a failed write once, by its whole path.
func Explain(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("write %s: %w", path, err)
}
