package scenario_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const noSteps = "steps: []"

// folderOf makes files. Text that begins with "-> " makes a symbolic link.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func TestLoadFindsScenariosInFolders(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a.yaml": "steps: []\n---\n---\nsteps: []", "deep/b.YML": noSteps, "c.json": `{"steps": []}`,
		"notes.txt": "", ".hidden/d.yaml": "", "testdata/net.json": "{}",
		"bridge.json": `{"cniVersion": "1.0.0"}`, "netchurn.schema.json": `{"$schema": "https://json-schema.org/draft/2020-12/schema"}`,
	})
	scenarios, err := registry(t).Load(dir)
	require.NoError(t, err)
	var names []string
	for _, sc := range scenarios {
		names = append(names, sc.Name)
	}
	assert.Equal(t, []string{"a #1", "a #2", "c", "b"}, names)

	_, err = registry(t).Load(t.TempDir(), filepath.Join(dir, "missing"))
	require.ErrorContains(t, err, "no .yaml, .yml or .json file")
	require.ErrorContains(t, err, "missing: no such file")
}

func TestLoadLeavesOutDescriptionsAndManifests(t *testing.T) {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
	scenarios, err := registry(t).Load(folderOf(t, map[string]string{
		"a.yaml": noSteps, "agent.yaml": "{name: mine, binary: ./mine}", "objects.yml": manifest + "\n---\n" + manifest,
	}))
	require.NoError(t, err)
	assert.Len(t, scenarios, 1)

	for _, text := range []string{"{binary: ./mine, steps: []}", "{binary: ./mine, cluster: {}}", manifest + "\n---\nsteps: []", "binary: ["} {
		_, err := registry(t).Load(folderOf(t, map[string]string{"a.yaml": noSteps, "doubtful.yaml": text}))
		assert.ErrorContains(t, err, "doubtful.yaml:1:", text)
	}
}

func TestLoadFollowsLinksAndReadsEachFileOnce(t *testing.T) {
	t.Chdir(folderOf(t, map[string]string{
		"suite/own/a.yaml": noSteps, "suite/alias": "-> own", "suite/again.yaml": "-> own/a.yaml", "suite/own/loop": "-> ..",
		"far/b.yaml": noSteps, "suite/far": "-> ../far", "suite/far-too": "-> ../far", "far/back": "-> ../suite",
		"c.yaml": noSteps, "suite/c.yaml": "-> ../c.yaml", "d.yaml": noSteps, "suite/latest": "-> ../d.yaml",
		"suite/.#lock.yaml": "-> nobody", "suite/notes": "-> ../notes.txt", "notes.txt": "",
	}))
	scenarios, err := registry(t).Load("suite")
	require.NoError(t, err)
	var files []string
	for _, sc := range scenarios {
		files = append(files, sc.File)
	}
	assert.Equal(t, []string{"suite/own/a.yaml", "suite/c.yaml", "suite/far/b.yaml", "suite/latest"}, files)
}

func TestLoadReadsAFileAsOftenAsItIsNamed(t *testing.T) {
	t.Chdir(folderOf(t, map[string]string{"suite/a.yaml": noSteps}))
	scenarios, err := registry(t).Load("suite/a.yaml", "suite/a.yaml", "suite")
	require.NoError(t, err)
	assert.Len(t, scenarios, 3)
}

func TestPathsResolveBehindALink(t *testing.T) {
	runs := func(script string) string {
		return "{cluster: {nodes: [a]}, steps: [{exec: node/a, command: [sh, " + script + "]}]}"
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"beside the real file": {
			map[string]string{"real/a.yaml": runs("x.sh"), "real/x.sh": "real", "suite/a.yaml": "-> ../real/a.yaml"},
			[]string{"real"},
		},
		"above a linked folder": {
			map[string]string{"real/sub/a.yaml": runs("../x.sh"), "real/x.sh": "real", "suite/x.sh": "other", "suite/sub": "-> ../real/sub"},
			[]string{"real"},
		},
		"beside each of two links": {
			map[string]string{
				"a.yaml":         runs("x.sh"),
				"suite/one/x.sh": "one", "suite/one/a.yaml": "-> ../../a.yaml",
				"suite/two/x.sh": "two", "suite/two/a.yaml": "-> ../../a.yaml",
			},
			[]string{"one", "two"},
		},
	} {
		scenarios, err := registry(t).Load(filepath.Join(folderOf(t, c.files), "suite"))
		require.NoError(t, err, name)
		var scripts []string
		for _, sc := range scenarios {
			for _, path := range sc.NamedFiles() {
				text, err := os.ReadFile(path)
				require.NoError(t, err, name)
				scripts = append(scripts, string(text))
			}
		}
		assert.Equal(t, c.want, scripts, name)
	}
}

func TestWhatCannotBeReadInAFolderIsNamed(t *testing.T) {
	t.Chdir(folderOf(t, map[string]string{
		"good.yaml": noSteps, "gone": "-> elsewhere", "self.yaml": "-> self.yaml", "empty.yaml": "", "locked/a.yaml": noSteps,
	}))
	require.NoError(t, unix.Mkfifo("pipe.json", 0o644))
	require.NoError(t, os.Chmod("locked", 0))
	defer func() { require.NoError(t, os.Chmod("locked", 0o755)) }()
	r, loaded := registry(t), make(chan error)
	go func() {
		// Root reads any folder, so this thread gives up its capabilities, and ends with the goroutine.
		runtime.LockOSThread()
		err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0])
		if err == nil {
			_, err = r.Load(".")
		}
		loaded <- err
	}()
	assert.EqualError(t, <-loaded, `open locked: permission denied
gone: follow the link to elsewhere: no such file or directory
self.yaml: follow the link to self.yaml: too many levels of symbolic links
empty.yaml:1:1: the file is empty
read pipe.json: not a regular file`)
}
