package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// node is a file, a folder or a symbolic link, as it was when the guest first saw it.
type node struct {
	id   uint64
	path string
	info fs.FileInfo
	// children is nil until a folder is listed.
	children []*node
}

// tree has every node that the guest has been told of.
type tree struct {
	byID   map[uint64]*node
	byPath map[string]*node
	hidden []string
}

func newTree(root string, hidden []string) (*tree, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	return &tree{byID: map[uint64]*node{rootID: {id: rootID, path: root, info: info}}, byPath: map[string]*node{}, hidden: hidden}, nil
}

// lookup returns nil for what the guest cannot have. To it that does not exist, so
// it is free to make a file of the same name.
func (t *tree) lookup(folder *node, name string) *node {
	path := filepath.Join(folder.path, name)
	if !folder.info.IsDir() || !filepath.IsLocal(name) || strings.Contains(name, "/") || slices.Contains(t.hidden, path) {
		return nil
	}
	if known, ok := t.byPath[path]; ok {
		return known
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	readable := info.Mode().IsRegular() && unix.Access(path, unix.R_OK) == nil
	if !readable && !info.IsDir() && info.Mode().Type() != fs.ModeSymlink {
		return nil
	}
	n := &node{id: uint64(rootID + len(t.byID)), path: path, info: info}
	t.byID[n.id], t.byPath[path] = n, n
	return n
}

func (t *tree) children(folder *node) []*node {
	if folder.children == nil && folder.info.IsDir() {
		entries, _ := os.ReadDir(folder.path) // A folder that may not be listed looks empty.
		for _, entry := range entries {
			if child := t.lookup(folder, entry.Name()); child != nil {
				folder.children = append(folder.children, child)
			}
		}
	}
	return folder.children
}

func (n *node) readLink() ([]byte, error) {
	target, err := os.Readlink(n.path)
	return []byte(target), err
}

// read fails for a file that has changed, since the guest would otherwise mix the
// pages that it has cached with those of the new version.
func (n *node) read(offset int64, size int) ([]byte, error) {
	f, err := os.OpenFile(n.path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != n.info.Size() || !info.ModTime().Equal(n.info.ModTime()) {
		return nil, unix.ESTALE
	}
	data := make([]byte, size)
	got, err := f.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:got], err
}
