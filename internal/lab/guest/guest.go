// Package guest runs a program under QEMU on another Linux kernel, and brings
// back its output, its files and its exit status. It needs no root.
//
// Files go in by initramfs, and everything comes out by one virtio port. The
// calling binary is the guest's init, so its main must begin with Init.
package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Options say what to run, and what it may read and write.
type Options struct {
	// Kernel is Auto or the path of a bzImage.
	Kernel string
	// Program is a path, or a name in PATH. Its libraries go with it.
	Program string
	// Env is all that the program gets, besides PATH and HOME.
	Args, Env []string
	// Dir is the working directory, by default the caller's. Relative paths
	// start there. Its contents go along only as inputs.
	Dir string
	// Inputs are files and folders that appear at the same absolute paths.
	Inputs []string
	// Sources are inputs that leave .git and large executables behind.
	Sources []string
	// Outputs are files and folders in which whatever the program creates or
	// changes is copied back.
	Outputs []string
	// Stderr also hears of a kernel's download. Nil discards.
	Stdout, Stderr io.Writer

	// silence replaces maxSilence in tests.
	silence time.Duration
}

// Run returns the program's exit status, or 128 plus the signal that ended it.
// An error means that the guest failed, not the program.
//
// When ctx ends the program gets SIGINT, and its status and files still come back.
func Run(ctx context.Context, o Options) (exitStatus int, err error) {
	o.Stdout, o.Stderr = cmp.Or(o.Stdout, io.Discard), cmp.Or(o.Stderr, io.Discard)
	if err := o.resolve(); err != nil {
		return 0, err
	}
	qemu, err := findQEMU()
	if err != nil {
		return 0, err
	}
	kernel, err := Find(ctx, o.Kernel, o.Stderr)
	if err != nil {
		return 0, err
	}
	initramfs, err := buildInitramfs(kernel, &o)
	if err != nil {
		return 0, fmt.Errorf("build the guest's files: %w", err)
	}
	defer initramfs.Close()

	m, err := boot(qemu, kernel, initramfs)
	if err != nil {
		return 0, fmt.Errorf("start QEMU: %w", err)
	}
	defer m.stop()
	return m.attend(ctx, &o)
}

// resolve makes every path absolute.
func (o *Options) resolve() (err error) {
	// The guest has no symbolic links to folders, so ".." has to start from
	// where the working directory really is.
	cwd, err := unix.Getwd()
	if err != nil {
		return fmt.Errorf("find the working directory: %w", err)
	}
	if o.Dir, err = filepath.EvalSymlinks(absolute(cwd, o.Dir)); err != nil {
		return fmt.Errorf("find the working directory: %w", err)
	}
	if strings.Contains(o.Program, "/") {
		o.Program = absolute(o.Dir, o.Program)
	}
	if o.Program, err = exec.LookPath(o.Program); err != nil {
		return &PathError{err}
	}
	for _, list := range []*[]string{&o.Inputs, &o.Sources, &o.Outputs} {
		if *list, err = carried(o.Dir, *list); err != nil {
			return &PathError{err}
		}
	}
	for _, input := range o.Inputs {
		if _, err := os.Stat(input); err != nil {
			return &PathError{err}
		}
	}
	// Finding this out after a long run would lose its results.
	for _, output := range o.Outputs {
		if err := Writable(output); err != nil {
			return &PathError{fmt.Errorf("write %s: %w", output, err)}
		}
	}
	return nil
}

// Writable returns nil if path can be written to or, if it is missing, created.
func Writable(path string) error {
	err := unix.Access(path, unix.W_OK)
	if parent := filepath.Dir(path); errors.Is(err, unix.ENOENT) && parent != path {
		return Writable(parent)
	}
	return err
}

// PathError blames a path in the Options, as opposed to the machine.
type PathError struct{ Err error }

func (e *PathError) Error() string { return e.Err.Error() }
func (e *PathError) Unwrap() error { return e.Err }

// carried returns the paths that have to cross, made absolute.
func carried(dir string, paths []string) ([]string, error) {
	var kept []string
	for _, path := range paths {
		switch path {
		case "", "/dev/null", "/dev/stdout", "/dev/stderr":
			continue
		}
		path = absolute(dir, path)
		for _, m := range mounts {
			if within(m.target, path) || within(path, m.target) {
				return nil, fmt.Errorf("carry %s: the guest has its own %s", path, m.target)
			}
		}
		kept = append(kept, path)
	}
	return kept, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// within reports whether path is root or lies under it.
func within(root, path string) bool {
	rel, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rel)
}

// Status says, without downloading anything, how a guest would run here. The
// error says why none can, with the remedy.
func Status() (string, error) {
	if _, err := findQEMU(); err != nil {
		return "", err
	}
	how := "emulated"
	if hasKVM() {
		how = "with KVM"
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	name, err := distributionPackage("/")
	if k, ok := findPresent(cache, "/"); ok && (k.hasEveryFeature() || err != nil) {
		return fmt.Sprintf("Linux %s, %s (%s)", k.Release, how, k.Image), nil
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, %s (unpacked into %s on first use)", name, how, cache), nil
}
