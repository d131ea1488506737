package tools

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"
)

//go:embed pinned
var pinnedFiles embed.FS

var pinned = sync.OnceValue(func() catalog {
	c, err := readCatalog(pinnedFiles)
	if err != nil {
		panic(err) // The files are part of this program.
	}
	return c
})

// A program is an entry of programs.yaml.
type program struct {
	Name    string   `yaml:"name"`
	Version string   `yaml:"version"`
	Module  string   `yaml:"module"`
	Package string   `yaml:"package"`
	LDFlags []string `yaml:"ldflags"`
	CGO     bool     `yaml:"cgo"`

	goMod, goSum []byte
	// folder is the name of the module's folder in the cache. It changes with the
	// module's files, and with the way in which any of its programs is built.
	folder string
}

// A catalog is the programs that can be built, in the order of building.
type catalog []program

func readCatalog(files fs.FS) (catalog, error) {
	text, err := fs.ReadFile(files, "pinned/programs.yaml")
	if err != nil {
		return nil, err
	}
	var c catalog
	if err := yaml.UnmarshalWithOptions(text, &c, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("read programs.yaml: %w", err)
	}
	for i := range c {
		p := &c[i]
		if p.goMod, err = fs.ReadFile(files, "pinned/"+p.Module+".mod"); err != nil {
			return nil, err
		}
		if p.goSum, err = fs.ReadFile(files, "pinned/"+p.Module+".sum"); err != nil {
			return nil, err
		}
		key := sha256.New()
		fmt.Fprintf(key, "%s\x00%s\x00", p.goMod, p.goSum)
		for _, other := range c {
			if other.Module == p.Module {
				fmt.Fprintf(key, "%q %q %q\n", other.Name, other.arguments(), other.environment())
			}
		}
		p.folder = fmt.Sprintf("%s-%x", p.Module, key.Sum(nil)[:8])
	}
	return c, nil
}

// arguments are those of go build.
func (p program) arguments() []string {
	ldflags := strings.Join(append([]string{"-s", "-w"}, p.LDFlags...), " ")
	return []string{"-trimpath", "-gcflags=all=-dwarf=false", "-ldflags", ldflags, p.Package}
}

// environment overrides the settings that a user may have made for their own code.
func (p program) environment() []string {
	cgo := "CGO_ENABLED=0"
	if p.CGO {
		cgo = "CGO_ENABLED=1"
	}
	return []string{cgo, "GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH, "GOWORK=off", "GOFLAGS=-mod=readonly -buildvcs=false"}
}

func (c catalog) names() []string {
	names := make([]string, len(c))
	for i, p := range c {
		names[i] = p.Name
	}
	return names
}

func (c catalog) lookup(name string) (program, error) {
	i := slices.IndexFunc(c, func(p program) bool { return p.Name == name })
	if i < 0 {
		return program{}, fmt.Errorf("%w %q: netchurn builds %s; name any other with --program %s=PATH",
			ErrUnknown, name, strings.Join(c.names(), ", "), name)
	}
	return c[i], nil
}
