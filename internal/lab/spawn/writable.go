package spawn

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// makeWritable lays an overlay over the host's /etc and /opt, unless it has done so.
// The thread must be in the node's files. hostMounts are the host's mount points.
func (f *Files) makeWritable(hostMounts []string) error {
	for _, folder := range []string{"/etc", "/opt"} {
		// A folder that the host lacks cannot be made, since the root is read-only.
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || slices.Contains(f.writable, folder) {
			continue
		}
		if err := overlay(folder, hostMounts); err != nil {
			return fmt.Errorf("make %s writable on the node: %w", folder, err)
		}
		f.writable = append(f.writable, folder)
	}
	return nil
}

// overlay also restores what is mounted below the folder, which an overlay does not show.
// A mounted file, such as a container's /etc/hosts, is copied. A mounted folder stays read-only.
func overlay(folder string, hostMounts []string) error {
	var folders []*hostPath
	files := map[string][]byte{}
	for _, path := range hostMounts {
		if !strings.HasPrefix(path, folder+"/") {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil: // Another mount hides this one.
		case info.IsDir():
			tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
			if err != nil {
				return fmt.Errorf("open %s: %w", path, err)
			}
			defer unix.Close(tree)
			folders = append(folders, &hostPath{path, info, tree})
		case info.Mode().IsRegular():
			if files[path], err = os.ReadFile(path); err != nil {
				return err
			}
		}
	}
	if err := mountOverlay(folder); err != nil {
		return err
	}
	err := writeFiles(files)
	for _, h := range folders {
		err = errors.Join(err, h.expose())
	}
	return err
}

// mountOverlay keeps the writes on a tmpfs that only the overlay holds.
func mountOverlay(folder string) (err error) {
	const layers = "/var/.layers"
	if err := errors.Join(os.Mkdir(layers, 0o700), mount("tmpfs", layers)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.Unmount(layers, unix.MNT_DETACH), os.Remove(layers)) }()
	if err := errors.Join(os.Mkdir(layers+"/upper", 0o755), os.Mkdir(layers+"/work", 0o755)); err != nil {
		return err
	}
	err = unix.Mount("netchurn", folder, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", folder, layers))
	if errors.Is(err, unix.ENODEV) {
		return errors.New("this kernel lacks OVERLAY_FS")
	}
	return os.NewSyscallError("mount an overlay", err)
}

// mountPoints lists those of the calling thread.
func mountPoints() (paths []string, err error) {
	table, err := os.ReadFile("/proc/thread-self/mounts")
	for line := range strings.Lines(string(table)) {
		// The kernel writes spaces and backslashes as octal escapes.
		if path, err := strconv.Unquote(`"` + strings.ReplaceAll(strings.Split(line, " ")[1], `"`, `\"`) + `"`); err == nil {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func checkFiles(files map[string][]byte) error {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		under := func(folder string) bool { return strings.HasPrefix(filepath.Clean(path), folder) }
		if !slices.ContainsFunc([]string{"/etc/", "/opt/", "/run/", "/var/", "/tmp/"}, under) {
			return fmt.Errorf("write %s: a file must be under /etc, /opt, /run, /var or /tmp", path)
		}
	}
	return nil
}

// writeFiles must be called in the node's files.
func writeFiles(files map[string][]byte) error {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := replaceFile(filepath.Clean(path), files[path]); err != nil {
			return fmt.Errorf("write %s on the node: %w", path, err)
		}
	}
	return nil
}

// replaceFile renames the file into place, so that a running daemon never reads half of
// it, and so that it replaces a symbolic link to a read-only file.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".netchurn-draft")
	defer func() { _ = os.Remove(draft) }() // It is gone unless something failed.
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return unix.Rename(draft, path)
}
