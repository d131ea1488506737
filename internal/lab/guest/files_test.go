package guest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cavaliergopher/cpio"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/testenv"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// archived lists the files and links of an archive, relative to dir.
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
		if name := strings.TrimPrefix("/"+h.Name, dir+"/"); h.Linkname != "" {
			names = append(names, name+" -> "+h.Linkname)
		} else if !h.Mode.IsDir() {
			names = append(names, name)
		}
	}
}

func TestTreesKeepLinksWithTheirTargetsAndSourcesLeaveClutter(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	executable, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	writeFiles(t, dir, map[string]string{".git/HEAD": "", "bin/tool": string(executable), "large.pcap": strings.Repeat("x", 2*largeExecutable)})
	writeFiles(t, elsewhere, map[string]string{"a.yaml": "a"})
	for name, target := range map[string]string{"linked": elsewhere, "loop": ".", "dangling": "nowhere", "own": "/proc/version"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	common := []string{"large.pcap", "linked -> " + elsewhere, elsewhere + "/a.yaml", "loop -> .", "own -> /proc/version"}
	for source, want := range map[bool][]string{
		false: append([]string{".git/HEAD", "bin/tool"}, common...),
		true:  common,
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
	shell, err := filepath.EvalSymlinks("/bin/sh")
	require.NoError(t, err)
	assert.Subset(t, archived(t, packed.Bytes(), dir), []string{"script", shell})
}

func TestOnlyChangedFilesAreSent(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"same": "1", "changed": "1"})
	before, err := survey("", []string{dir})
	require.NoError(t, err)
	writeFiles(t, dir, map[string]string{"changed": "22", "new": "3"})

	sent := map[string]string{}
	require.NoError(t, sendChanged("", []string{dir}, before, func(m message) error {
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

func TestAFileThatComesBackReplacesTheOldOneAtOnce(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"junit.xml": "old", "out/page": "old"})
	for _, path := range []string{dir + "/junit.xml", dir + "/out/page"} {
		reader, err := os.Open(path)
		require.NoError(t, err)
		defer reader.Close()
		require.NoError(t, receiveFile([]string{dir + "/junit.xml", dir + "/out"}, message{Path: path, Mode: 0o644, Data: []byte("new")}))
		old, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, "old", string(old), "%s was written in place", path)
		assert.Equal(t, "new", readFile(t, path))
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

const sudoUser = 4321

func underSudo(t *testing.T) {
	t.Helper()
	testenv.Privileged(t)
	t.Setenv("SUDO_UID", strconv.Itoa(sudoUser))
	t.Setenv("SUDO_GID", strconv.Itoa(sudoUser))
}

func owner(t *testing.T, path string) int {
	t.Helper()
	var info unix.Stat_t
	require.NoError(t, unix.Lstat(path, &info))
	return int(info.Uid)
}

func TestWhatComesBackBelongsToTheUserOfSudo(t *testing.T) {
	underSudo(t)
	dir := t.TempDir()
	for _, path := range []string{"/reports/junit.xml", "/out/deep/page"} {
		require.NoError(t, receiveFile([]string{dir + "/reports/junit.xml", dir + "/out"}, message{Path: dir + path, Mode: 0o644}))
	}
	for _, path := range []string{"/reports", "/reports/junit.xml", "/out", "/out/deep", "/out/deep/page"} {
		assert.Equal(t, sudoUser, owner(t, dir+path), path)
	}
}

func TestUnderSudoTheCacheBelongsToTheOwnerOfItsHome(t *testing.T) {
	underSudo(t)
	t.Setenv("XDG_CACHE_HOME", "")
	for _, user := range []int{sudoUser, 0} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		require.NoError(t, os.Chown(home, user, user))
		install(t, home, "6.12.0", "")
		writeFiles(t, home, map[string]string{"lib/modules/6.12.0/kernel/veth.ko": moduleImage(t, "")})

		_, initramfs, err := assemble(t.Context(), &Options{Kernel: home + "/boot/vmlinuz-6.12.0", Program: "/bin/sh", Dir: home})
		require.NoError(t, err)
		require.NoError(t, initramfs.Close())

		files, _ := filepath.Glob(home + "/.cache/netchurn/modules/*")
		require.NotEmpty(t, files)
		for _, path := range append(files, home+"/.cache", home+"/.cache/netchurn") {
			assert.Equal(t, user, owner(t, path), path)
		}
	}
}
