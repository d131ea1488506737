package userfile_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/internal/userfile"
)

func TestFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "junit.xml")
	require.NoError(t, userfile.Write(path, 0o666, userfile.Text("old")))
	err := userfile.Write(path, 0o666, func(w io.Writer) error {
		_, _ = io.WriteString(w, strings.Repeat("new", 1<<16))
		return &fs.PathError{Op: "write", Path: ".partial", Err: syscall.ENOSPC}
	})
	require.EqualError(t, err, "write "+path+": no space left on device")

	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestOnlyWhatIsMadeGoesToTheUserOfSudo(t *testing.T) {
	testenv.Privileged(t)
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "5678")
	top := t.TempDir()
	root, err := userfile.OpenFolder(top + "/new/out/")
	require.NoError(t, err)
	defer root.Close()
	require.NoError(t, os.Mkdir(top+"/new/out/roots", 0o777))
	require.NoError(t, userfile.WriteIn(root, "roots/run/report.txt", 0o666, userfile.Text("text")))

	owners := map[string][2]uint32{}
	require.NoError(t, fs.WalkDir(os.DirFS(top), ".", func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		owners[path] = [2]uint32{info.Sys().(*syscall.Stat_t).Uid, info.Sys().(*syscall.Stat_t).Gid}
		return nil
	}))
	user := [2]uint32{1234, 5678}
	assert.Equal(t, map[string][2]uint32{
		".": {}, "new": user, "new/out": user, "new/out/roots": {}, "new/out/roots/run": user, "new/out/roots/run/report.txt": user,
	}, owners)
}
