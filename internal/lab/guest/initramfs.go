package guest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// buildInitramfs returns a file with no name, so that nothing is left behind
// however the run ends.
func buildInitramfs(k Kernel, o *Options) (*os.File, error) {
	modules, err := moduleArchive(k)
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("initramfs", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "initramfs")
	w := bufio.NewWriterSize(f, 1<<20)
	// The kernel unpacks one archive after another.
	_, err = w.Write(modules)
	a := newArchive(w)
	if err == nil {
		err = errors.Join(a.addSystem(), a.addJob(o))
	}
	if err == nil && !k.has(rootModules) {
		err = a.addInsteadOfHost(o)
	}
	if err == nil {
		err = errors.Join(a.Close(), w.Flush())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// addSystem adds the mount points, and this binary as init.
func (a *archive) addSystem() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(
		a.addDir("/proc"), a.addDir("/sys"), a.addDir("/dev"), a.addDir(hostDir), a.addDir(scratchDir),
		// The name may belong to a newer build by now.
		a.addProgram(self, fmt.Sprintf("/proc/%d/exe", os.Getpid())),
		a.addSymlink(initPath, self),
	)
}

func (a *archive) addJob(o *Options) error {
	// The program is root in the guest, so it gets root's tools too.
	path := strings.TrimPrefix(os.Getenv("PATH")+":/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", ":")
	hostname, err := os.Hostname()
	var encoded bytes.Buffer
	return cmp.Or(
		err,
		gob.NewEncoder(&encoded).Encode(job{
			Program: o.Program, Dir: o.Dir, Hostname: hostname, Args: o.Args, Outputs: o.Outputs, Modules: hostModules(),
			Env: slices.Concat([]string{"HOME=/root"}, o.Env, []string{"PATH=" + path}),
		}),
		a.addBytes(jobFile, encoded.Bytes()),
		a.addTrees(o.Inputs, false),
	)
}

// addInsteadOfHost adds what the job is known to need, for a guest that cannot see the host's files.
func (a *archive) addInsteadOfHost(o *Options) error {
	errs := []error{
		a.addHostDir("/tmp"), a.addHostDir("/root"), a.addHostDir("/run"), a.addHostDir("/var"), a.addHostDir(o.Dir),
		a.addProgram(o.Program, o.Program),
		a.addTrees(o.Named, false),
		a.addTrees(o.Sources, true),
		a.addBytes("/etc/hosts", []byte("127.0.0.1 localhost\n::1 localhost\n")),
	}
	for _, path := range o.Outputs {
		errs = append(errs, a.addHostDir(existingDir(path)))
	}
	return cmp.Or(errs...)
}

func (a *archive) addTrees(paths []string, source bool) error {
	for _, path := range paths {
		if err := a.addTree(path, source); err != nil {
			return &PathError{err}
		}
	}
	return nil
}

// existingDir is the deepest folder on the way to path that the host has. With
// just that in the guest, creating an output works there as it would here.
func existingDir(path string) string {
	for ; path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			break
		}
	}
	return path
}

// addProgram puts the executable from at path, with all that it needs to start.
func (a *archive) addProgram(path, from string) error {
	path, err := a.addLinks("/", path)
	if err != nil || a.seen[path] {
		return err
	}
	if err := a.addFile(path, from); err != nil {
		return err
	}
	if shell := scriptInterpreter(from); shell != "" {
		return a.addProgram(shell, shell)
	}
	libraries, err := sharedLibraries(from)
	if err != nil {
		return fmt.Errorf("find the libraries of %s: %w", path, err)
	}
	for _, library := range libraries {
		if library, err = a.addLinks("/", library); err == nil {
			err = a.addFile(library, library)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isProgram reports whether an input needs a loader or an interpreter that this host has.
func isProgram(path string) bool {
	loader, _ := elfInterpreter(path)
	_, err := os.Stat(cmp.Or(scriptInterpreter(path), loader))
	return err == nil
}

func scriptInterpreter(program string) string {
	f, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _, _ := bufio.NewReader(f).ReadLine()
	rest, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(rest); isScript && len(words) > 0 && filepath.IsAbs(words[0]) {
		return filepath.Clean(words[0])
	}
	return ""
}

// sharedLibraries asks the program's own loader, as ldd does. The answer
// includes the loader and its cache.
func sharedLibraries(program string) ([]string, error) {
	loader, err := elfInterpreter(program)
	if loader == "" {
		return nil, err
	}
	listing, err := tool(context.Background(), "", loader, "--list", program)
	if err != nil {
		return nil, err
	}
	paths := []string{loader}
	for line := range strings.Lines(listing) {
		_, found, _ := strings.Cut(line, " => ")
		if path, _, _ := strings.Cut(found, " (0x"); filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	const loaderCache = "/etc/ld.so.cache"
	if _, err := os.Stat(loaderCache); err == nil {
		paths = append(paths, loaderCache)
	}
	return paths, nil
}

// elfInterpreter is empty for a static program.
func elfInterpreter(program string) (string, error) {
	object, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer object.Close()
	for _, segment := range object.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return unix.ByteSliceToString(name), err
		}
	}
	return "", nil
}
