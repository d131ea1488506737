package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func (c *ControlPlane) Programs() []result.Program { return c.programs }

// noteSupportingPrograms notes the API server, its store and the CNI plugins.
func (c *ControlPlane) noteSupportingPrograms(server *kubeapi.Server) error {
	apiserver, etcd := server.Versions()
	for _, p := range []result.Program{{Name: "kube-apiserver", Version: apiserver}, {Name: "etcd", Version: etcd}} {
		p.Path, _ = tools.Find(p.Name) // The server runs.
		c.programs = append(c.programs, p)
	}
	if plugins := scenario.PluginsOf(c.world.Settings()); plugins != nil {
		for _, path := range plugins.PluginPaths() {
			if err := c.noteProgram(filepath.Base(path), &agents.Launch{Path: path}); err != nil {
				return err
			}
		}
	}
	return nil
}

// versions has those that this process has found, by the command that gives each.
var versions sync.Map

func (c *ControlPlane) noteProgram(name string, launch *agents.Launch) error {
	if slices.ContainsFunc(c.programs, func(p result.Program) bool { return p.Name == name && p.Path == launch.Path }) {
		return nil
	}
	info, err := os.Stat(launch.Path)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%q %q %v", launch.Path, launch.Version, info.ModTime())
	version, known := versions.Load(key)
	if !known {
		if version, err = versionOf(c.world.Context(), launch); err != nil {
			return fmt.Errorf("find the version of %s: %w", launch.Path, err)
		}
		versions.Store(key, version)
	}
	c.programs = append(c.programs, result.Program{Name: name, Version: version.(string), Path: launch.Path})
	return nil
}

// versionOf asks the program if its description says how, and otherwise reads its file.
func versionOf(ctx context.Context, launch *agents.Launch) (string, error) {
	if len(launch.Version) > 0 {
		if version, err := askVersion(ctx, launch); version != "" || err != nil {
			return version, err
		}
	}
	if info, err := buildinfo.ReadFile(launch.Path); err == nil && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version, nil
	}
	content, err := os.ReadFile(launch.Path)
	sum := sha256.Sum256(content)
	return fmt.Sprintf("sha256:%x", sum[:6]), err
}

var versionNumber = regexp.MustCompile(`\bv?\d+\.\d+[\w.+-]*`)

// askVersion returns the number in the first line that the program prints, or else all of that
// line. It returns nothing if the program fails.
func askVersion(ctx context.Context, launch *agents.Launch) (string, error) {
	island, err := spawn.NewIsland(ctx)
	if err != nil {
		return "", err
	}
	defer island.Close()
	ran, err := island.Run(spawn.Command{
		Path: launch.Path, Args: slices.Concat([]string{launch.Path}, launch.Version), Env: []string{"PATH=" + os.Getenv("PATH")}, Dir: "/", Timeout: launch.Ready.Within,
	})
	if err != nil || ran.Status != 0 {
		return "", err
	}
	line, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(string(ran.Stdout)), strings.TrimSpace(string(ran.Stderr))), "\n")
	return cmp.Or(versionNumber.FindString(line), line), nil
}
