package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/netchurn/netchurn/internal/usercache"
)

// Build builds those of the named programs that the cache lacks. With no names it builds
// every pinned program that is not overridden.
func Build(ctx context.Context, progress io.Writer, names ...string) error {
	return pinned().build(ctx, progress, names)
}

func (c catalog) build(ctx context.Context, progress io.Writer, names []string) error {
	missing, err := c.missing(names)
	if err != nil || len(missing) == 0 {
		return err
	}
	// A missing compiler is better reported now than after minutes of building.
	if err := checkCompilers(ctx, missing); err != nil {
		return err
	}
	root, err := buildRoot()
	if err != nil {
		return err
	}
	defer usercache.KeepOwner()()
	fmt.Fprintf(progress, "Building into %s. This is done once, and can take several minutes.\n", root)
	for i, p := range missing {
		label := fmt.Sprintf("[%d/%d] %s %s", i+1, len(missing), p.Name, p.Version)
		if err := p.build(ctx, filepath.Join(root, p.folder), newMeter(progress, label)); err != nil {
			return fmt.Errorf("build %s %s: %w", p.Name, p.Version, cmp.Or(ctx.Err(), err))
		}
	}
	return nil
}

func (c catalog) missing(names []string) (catalog, error) {
	for _, name := range names {
		if _, err := c.lookup(name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(c), func(p program) bool {
		wanted := slices.Contains(names, p.Name) || len(names) == 0 && os.Getenv(Variable(p.Name)) == ""
		_, built := p.built()
		return built || !wanted
	}), nil
}

func checkCompilers(ctx context.Context, programs catalog) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("building %s needs go in PATH: install Go, and build without sudo, which changes PATH", programs[0].Name)
	}
	i := slices.IndexFunc(programs, func(p program) bool { return p.CGO })
	if i < 0 {
		return nil
	}
	ask := exec.CommandContext(ctx, "go", "env", "CC")
	ask.Dir = "/"
	setting, err := ask.Output()
	if err != nil {
		return fmt.Errorf("go env CC: %w", err)
	}
	compiler, _, _ := strings.Cut(strings.TrimSpace(string(setting)), " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return fmt.Errorf("building %s needs a C compiler, and %s is not in PATH: install gcc and the C library's headers (Debian: gcc libc6-dev), or set CC",
			programs[i].Name, compiler)
	}
	return nil
}

// build puts the program into its module's folder with one rename, so it is whole or absent.
func (p program) build(ctx context.Context, folder string, m *meter) error {
	defer m.stop()
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	held, err := lock(ctx, folder, m)
	if err != nil {
		return err
	}
	defer held.Close()
	if _, ok := p.built(); ok {
		m.finish("built by another process")
		return nil
	}
	// The holder of the lock may remove what a killed build has left.
	partial := filepath.Join(folder, "partial")
	_ = os.RemoveAll(partial)
	if err := os.MkdirAll(partial, 0o755); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	// A linker that outlived a killed build does not know this name.
	work, err := os.MkdirTemp(partial, "")
	if err != nil {
		return err
	}
	output, err := p.compile(ctx, work, m)
	if err != nil {
		return err
	}
	if err := cmp.Or(flush(output), os.Rename(output, filepath.Join(folder, p.Name))); err != nil {
		return err
	}
	m.finish("built")
	return nil
}

// compile runs go build, with all of its files in the folder work.
func (p program) compile(ctx context.Context, work string, m *meter) (output string, err error) {
	module, output := filepath.Join(work, "module"), filepath.Join(work, "program")
	if err := cmp.Or(os.Mkdir(module, 0o755),
		os.WriteFile(filepath.Join(module, "go.mod"), p.goMod, 0o644),
		os.WriteFile(filepath.Join(module, "go.sum"), p.goSum, 0o644)); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-v", "-o", output}, p.arguments()...)...)
	cmd.Dir, cmd.Stderr = module, m
	cmd.Env = slices.Concat(cmd.Environ(), p.environment(), []string{"GOTMPDIR=" + work})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// The kernel sends Pdeathsig when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	m.start()
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, m.messages())
	}
	return output, nil
}

// flush keeps a loss of power from leaving an empty file under the program's name.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// lock waits until no other process builds in a folder. Closing the file frees the lock.
func lock(ctx context.Context, folder string, m *meter) (*os.File, error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", folder, err), file.Close())
		}
		if first {
			m.say("waiting for another build")
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(100 * time.Millisecond):
		}
	}
}
