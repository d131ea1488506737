// Package tools builds and finds the outside programs that real agents need, at pinned
// versions and unmodified. The folder pinned says which they are, and how each is built.
package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/netchurn/netchurn/internal/usercache"
)

var (
	// ErrMissing is in the error for a pinned program that has not been built.
	ErrMissing = errors.New("is not built")
	// ErrUnknown is in the error for a name that is neither pinned nor overridden.
	ErrUnknown = errors.New("unknown program")
)

// folderVariable names a folder that takes the place of the one in the user's cache.
const folderVariable = "NETCHURN_TOOLS"

// Names lists the pinned programs.
func Names() []string { return pinned().names() }

// Version is the pinned version of a program, or empty if it has none.
func Version(name string) string {
	p, _ := pinned().lookup(name)
	return p.Version
}

// Variable is the environment variable that overrides the file of a program.
func Variable(name string) string {
	return "NETCHURN_PROGRAM_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

// Override makes Find return a file for a name, in this process and those that it starts.
// It returns the file's absolute path.
func Override(name, path string) (string, error) {
	path, err := executable(path)
	if err != nil {
		return "", err
	}
	return path, os.Setenv(Variable(name), path)
}

// Overridden returns the absolute path of the file that a program's variable names, if it is usable.
func Overridden(name string) (path string, ok bool) {
	path, err := executable(os.Getenv(Variable(name)))
	return path, err == nil
}

// Find returns the absolute path of a program: the file that its variable names, or else
// the pinned build. It never searches PATH, where any version might be.
func Find(name string) (path string, err error) { return pinned().find(name) }

func (c catalog) find(name string) (string, error) {
	if override := os.Getenv(Variable(name)); override != "" {
		path, err := executable(override)
		if err != nil {
			return "", fmt.Errorf("%s: %w", Variable(name), err)
		}
		return path, nil
	}
	p, err := c.lookup(name)
	if err != nil {
		return "", err
	}
	if path, ok := p.built(); ok {
		return path, nil
	}
	return "", fmt.Errorf("%s %s %w: run `netchurn tools` (or make tools), or name your own with --program %s=PATH",
		name, p.Version, ErrMissing, name)
}

// built looks for the program in this user's cache, and then in that of the user who ran sudo.
func (p program) built() (path string, ok bool) {
	var roots []string
	if own, err := buildRoot(); err == nil {
		roots = append(roots, own)
	}
	if cache, ok := usercache.BehindSudo(); ok && os.Getenv(folderVariable) == "" {
		roots = append(roots, filepath.Join(cache, "tools"))
	}
	for _, root := range roots {
		if path, err := executable(filepath.Join(root, p.folder, p.Name)); err == nil {
			return path, true
		}
	}
	return "", false
}

// buildRoot is the folder into which this process builds.
func buildRoot() (string, error) {
	if folder := os.Getenv(folderVariable); folder != "" {
		return filepath.Abs(folder)
	}
	cache, err := usercache.Dir()
	return filepath.Join(cache, "tools"), err
}

// executable checks a path, and makes it absolute.
func executable(path string) (string, error) {
	info, err := os.Stat(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s: %w", path, failed.Err)
	}
	if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return "", fmt.Errorf("%s is not an executable file", path)
	}
	return filepath.Abs(path)
}
