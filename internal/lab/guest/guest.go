// Package guest runs a program under QEMU on another Linux kernel, and brings
// back its output, its files and its exit status. It needs no root.
//
// The calling binary goes in by initramfs and is the guest's init, so its main must
// begin with Init. Over virtio ports, init gets modules on demand and shows the host's
// files read-only. Its child, the supervisor, runs the program on top of those files
// and sends back what it gives.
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

	"github.com/netchurn/netchurn/internal/lab/guest/hostfs"
	"github.com/netchurn/netchurn/internal/usercache"
)

// Options say what to run, and what it may read and write.
type Options struct {
	// Kernel is Auto or the path of a bzImage.
	Kernel string
	// Program is a path, or a name in PATH. Its libraries go with it.
	Program string
	// Env is all that the program gets, besides HOME and the caller's PATH.
	Args, Env []string
	// Dir is the working directory, by default the caller's. Relative paths start there.
	Dir string
	// Inputs are files and folders that are copied in before the guest boots.
	Inputs []string
	// Named and Sources are inputs only for a kernel that may be unable to see the
	// host's files. Sources leave .git and large executables behind.
	Named, Sources []string
	// Outputs are files and folders in which whatever the program creates or
	// changes is copied back.
	Outputs []string
	// Stderr also hears of a kernel's download, and of emulation. Nil discards.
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
	modules, initramfs, err := assemble(ctx, &o)
	if err != nil {
		return 0, err
	}
	defer initramfs.Close()

	noKVM := checkKVM("/")
	if noKVM != nil {
		fmt.Fprintln(o.Stderr, "netchurn: the guest is emulated, and so tens of times slower:", noKVM)
	}
	m, err := boot(qemu, modules.kernel, initramfs, noKVM == nil)
	if err != nil {
		return 0, fmt.Errorf("start QEMU: %w", err)
	}
	defer m.stop()
	m.serve(modulesPort, modules.serve)
	m.serve(filesPort, serveFiles)
	return m.attend(ctx, &o)
}

// assemble makes all that a guest boots from, and is all that writes to the cache.
func assemble(ctx context.Context, o *Options) (modules *catalog, initramfs *os.File, err error) {
	defer usercache.KeepOwner()()
	kernel, err := Find(ctx, o.Kernel, o.Stderr)
	if err != nil {
		return nil, nil, err
	}
	if modules, err = openCatalog(kernel); err != nil {
		return nil, nil, fmt.Errorf("list the modules of %s: %w", kernel.Image, err)
	}
	if initramfs, err = buildInitramfs(kernel, o); err != nil {
		return nil, nil, fmt.Errorf("build the guest's files: %w", err)
	}
	return modules, initramfs, nil
}

func serveFiles(port io.ReadWriter) error {
	var hidden []string
	for _, m := range mounts {
		hidden = append(hidden, m.target)
	}
	return hostfs.Serve(port, "/", hidden)
}

// resolve makes every path absolute.
func (o *Options) resolve() (err error) {
	// A path with ".." has to start from where the working directory really is.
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
	for _, list := range []*[]string{&o.Inputs, &o.Named, &o.Sources, &o.Outputs} {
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
		// A file is replaced as a whole, which takes the right to write to its folder.
		if err := cmp.Or(Writable(output), Writable(existingDir(output))); err != nil {
			return &PathError{fmt.Errorf("write %s: %w", output, err)}
		}
	}
	o.Outputs = withoutLinks(o.Outputs)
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
	how := "with KVM"
	if err := checkKVM("/"); err != nil {
		how = "emulated: " + err.Error()
	}
	cache, err := usercache.Dir()
	if err != nil {
		return "", err
	}
	name, err := distributionPackage("/")
	if k, ok := findPresent(cache, "/"); ok && (k.hasEveryFeature() || err != nil) {
		return fmt.Sprintf("Linux %s (%s), %s", k.Release, k.Image, how), nil
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (unpacked into %s on first use), %s", name, cache, how), nil
}
