package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeExecutable(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return path
}

func TestEachPinnedVersionIsTheOneInItsModule(t *testing.T) {
	require.NotEmpty(t, pinned())
	for _, p := range pinned() {
		var version string
		for line := range strings.Lines(string(p.goMod)) {
			if words := strings.Fields(line); len(words) > 1 && strings.HasPrefix(p.Package+"/", words[0]+"/") {
				version = words[1]
			}
		}
		assert.Equal(t, p.Version, version, p.Name)
		if len(p.LDFlags) > 0 {
			assert.Contains(t, p.LDFlags[0], "="+version, p.Name)
		}
	}
}

func TestFindNeverSearchesPath(t *testing.T) {
	c := tinyCatalog(t, "- {name: sh, version: v1, module: tiny}")
	_, err := c.find("sh")
	require.ErrorIs(t, err, ErrMissing)
	assert.EqualError(t, err, "sh v1 is not built: run `netchurn tools` (or make tools), or name your own with --program sh=PATH")
	_, err = c.find("ls")
	assert.ErrorIs(t, err, ErrUnknown)
}

func TestAnyNameCanBeOverridden(t *testing.T) {
	t.Chdir(t.TempDir())
	want, err := filepath.Abs(writeExecutable(t, "agent", ""))
	require.NoError(t, err)
	t.Setenv("NETCHURN_PROGRAM_MY_AGENT_V2", "agent")
	path, err := Find("my-agent.v2")
	require.NoError(t, err)
	assert.Equal(t, want, path)
}

func TestABadOverrideIsNotAMissingProgram(t *testing.T) {
	name := Names()[0]
	for path, cause := range map[string]string{"tools.go": " is not an executable file", "pinned": " is not an executable file", "absent": ": no such file or directory"} {
		t.Setenv(Variable(name), path)
		_, err := Find(name)
		assert.EqualError(t, err, Variable(name)+": "+path+cause)
		assert.NotErrorIs(t, err, ErrMissing)
	}
}

func TestUnderSudoTheUsersBuildIsFound(t *testing.T) {
	c, home := tinyCatalog(t, hello), t.TempDir()
	want := writeExecutable(t, filepath.Join(home, ".cache/netchurn/tools", c[0].folder, "hello"), "")
	t.Setenv(folderVariable, "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_HOME", home)
	path, err := c.find("hello")
	require.NoError(t, err)
	assert.Equal(t, want, path)
}
