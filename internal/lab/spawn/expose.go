package spawn

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

const netnsFolder = "/run/netns"

// NetnsPath is where a node's programs find a sandbox that a Command names.
func NetnsPath(sandbox string) string { return filepath.Join(netnsFolder, sandbox) }

// nameSandboxes makes sure that the sandbox has its path, and that those which
// are gone have none.
func nameSandboxes(m kernel.Machine, sandbox string, named map[string]bool) error {
	for id := range named {
		if _, alive := m.Sandbox(id); !alive {
			delete(named, id)
			if err := errors.Join(unix.Unmount(NetnsPath(id), unix.MNT_DETACH), os.Remove(NetnsPath(id))); err != nil {
				return fmt.Errorf("remove %s: %w", NetnsPath(id), err)
			}
		}
	}
	netns, alive := m.Sandbox(sandbox)
	if !alive || named[sandbox] {
		return nil
	}
	path := NetnsPath(sandbox)
	if err := errors.Join(touch(path), bind(netns.FD(), path)); err != nil {
		return fmt.Errorf("mount %s: %w", path, err)
	}
	named[sandbox] = true
	return nil
}

// bind mounts a descriptor without /proc, since the node's does not show this process.
func bind(fd int, path string) error {
	tree, err := unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// hostPath is a file or folder of the host that a program needs, and that the
// node's own folders may hide.
type hostPath struct {
	path string
	info os.FileInfo
	tree int
}

// openHostPath returns nil for a path that the node does not hide, or that would
// hide the node's state in turn.
func openHostPath(path string) (*hostPath, error) {
	under := func(folder string) bool { return strings.HasPrefix(path, folder+"/") }
	if path == "/var/lib" || path != "/tmp" && !under("/tmp") && !under("/var") && !under("/run") {
		return nil, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &hostPath{path, info, tree}, nil
}

// expose mounts the path where it is on the host, read-only.
func (h *hostPath) expose() (err error) {
	if info, err := os.Stat(h.path); err == nil && os.SameFile(info, h.info) {
		return nil
	}
	if h.info.IsDir() {
		err = os.MkdirAll(h.path, 0o755)
	} else if err = os.MkdirAll(filepath.Dir(h.path), 0o755); err == nil {
		err = touch(h.path)
	}
	if err == nil {
		err = unix.MountSetattr(h.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &readOnlyPrivate)
	}
	if err == nil {
		err = unix.MoveMount(h.tree, "", unix.AT_FDCWD, h.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return fmt.Errorf("show %s to the node: %w", h.path, err)
	}
	return nil
}

func touch(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o444)
	if err != nil {
		return err
	}
	return file.Close()
}
