package guest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cavaliergopher/cpio"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// archived lists the files of an archive, relative to dir.
func archived(t *testing.T, packed []byte, dir string) (names []string) {
	t.Helper()
	folders := map[string]bool{".": true}
	for r := cpio.NewReader(bytes.NewReader(packed)); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return names
		}
		require.NoError(t, err)
		require.True(t, folders[filepath.Dir(h.Name)], "%s comes before its folder", h.Name)
		folders[h.Name] = h.Mode.IsDir()
		if h.Mode.IsRegular() {
			names = append(names, strings.TrimPrefix("/"+h.Name, dir+"/"))
		}
	}
}

func TestTreesFollowLinksAndSourcesLeaveClutter(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	executable, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	writeFiles(t, dir, map[string]string{".git/HEAD": "", "bin/tool": string(executable), "large.pcap": strings.Repeat("x", 2*largeExecutable)})
	writeFiles(t, elsewhere, map[string]string{"a.yaml": "a"})
	for name, target := range map[string]string{"linked": elsewhere, "loop": ".", "dangling": "nowhere"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	for source, want := range map[bool][]string{
		false: {".git/HEAD", "bin/tool", "large.pcap", "linked/a.yaml"},
		true:  {"large.pcap", "linked/a.yaml"},
	} {
		var packed bytes.Buffer
		a := newArchive(&packed)
		require.NoError(t, errors.Join(a.addTree(dir, source), a.addTree(dir, source), a.Close()))
		assert.Equal(t, want, archived(t, packed.Bytes(), dir))
	}
}

func TestAScriptBringsItsInterpreter(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"script": "#!/bin/sh -e\n"})
	script := filepath.Join(dir, "script")
	var packed bytes.Buffer
	a := newArchive(&packed)
	require.NoError(t, errors.Join(a.addProgram(script, script), a.Close()))
	assert.Subset(t, archived(t, packed.Bytes(), dir), []string{"script", "/bin/sh"})
}

func TestOnlyChangedFilesAreSent(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"same": "1", "changed": "1"})
	before, err := survey([]string{dir})
	require.NoError(t, err)
	writeFiles(t, dir, map[string]string{"changed": "22", "new": "3"})

	sent := map[string]string{}
	require.NoError(t, sendChanged([]string{dir}, before, func(m message) error {
		if !m.Mode.IsDir() {
			sent[filepath.Base(m.Path)] = string(m.Data)
		}
		return nil
	}))
	assert.Equal(t, map[string]string{"changed": "22", "new": "3"}, sent)
}

func TestFilesComeBackOnlyInsideTheOutputs(t *testing.T) {
	dir := t.TempDir()
	outputs := []string{dir + "/out"}
	require.NoError(t, receiveFile(outputs, message{Path: dir + "/out/empty", Mode: fs.ModeDir}))
	assert.DirExists(t, dir+"/out/empty")
	require.NoError(t, os.Symlink("..", dir+"/out/up"))

	for _, path := range []string{dir + "/stray", dir + "/outer", dir + "/out/../stray", dir + "/out/up/stray", "out/stray"} {
		assert.Error(t, receiveFile(outputs, message{Path: path, Mode: 0o644}), path)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}
