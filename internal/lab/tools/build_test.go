package tools

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hello = "- {name: hello, version: v1, module: tiny, package: example.test/hello, ldflags: [-X main.version=v1]}\n"

// tinyCatalog has an empty cache, and one module, whose only dependency is testdata/hello.
func tinyCatalog(t *testing.T, programs string) catalog {
	t.Setenv(folderVariable, t.TempDir())
	source := t.TempDir()
	require.NoError(t, os.CopyFS(source, os.DirFS("testdata/hello")))
	require.NoError(t, os.WriteFile(source+"/go.mod", []byte("module example.test/hello\n"), 0o644))
	return catalogOf(t, programs, "module tiny\ngo 1.24\nrequire example.test/hello v1.0.0\nreplace example.test/hello => "+source+"\n", "")
}

func catalogOf(t *testing.T, programs, goMod, goSum string) catalog {
	c, err := readCatalog(fstest.MapFS{
		"pinned/programs.yaml": {Data: []byte(programs)},
		"pinned/tiny.mod":      {Data: []byte(goMod)},
		"pinned/tiny.sum":      {Data: []byte(goSum)},
	})
	require.NoError(t, err)
	return c
}

// mockGo puts a script before the real go. It runs in the module, and its $4 is the output.
func mockGo(t *testing.T, script string) {
	t.Setenv("PATH", filepath.Dir(writeExecutable(t, t.TempDir()+"/go", script))+":"+os.Getenv("PATH"))
}

func cached(t *testing.T) (names []string) {
	paths, err := filepath.Glob(os.Getenv(folderVariable) + "/*/*")
	require.NoError(t, err)
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestAProgramIsBuiltOnce(t *testing.T) {
	c := tinyCatalog(t, hello)
	t.Setenv("GOFLAGS", "-mod=vendor")
	var progress strings.Builder
	require.NoError(t, c.build(t.Context(), &progress, nil))
	assert.Contains(t, progress.String(), "\n[1/1] hello v1: built in ")
	assert.Equal(t, []string{"hello"}, cached(t))
	path, err := c.find("hello")
	require.NoError(t, err)
	output, err := exec.Command(path).CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, "v1\n", string(output))

	t.Setenv("PATH", "")
	progress.Reset()
	require.NoError(t, c.build(t.Context(), &progress, nil))
	assert.Empty(t, progress.String())
}

func TestEachRecipeHasItsOwnFolder(t *testing.T) {
	folders := map[string]bool{}
	for _, c := range []catalog{
		catalogOf(t, hello, "", ""),
		catalogOf(t, hello, "changed", ""),
		catalogOf(t, hello, "", "changed"),
		catalogOf(t, strings.Replace(hello, "=v1", "=v2", 1), "", ""),
		catalogOf(t, strings.Replace(hello, "}", ", cgo: true}", 1), "", ""),
	} {
		folders[c[0].folder] = true
	}
	assert.Len(t, folders, 5)
}

func TestAnOverriddenProgramIsBuiltOnlyByName(t *testing.T) {
	c := tinyCatalog(t, hello)
	mockGo(t, `cp "$0" "$4"`)
	t.Setenv(Variable("hello"), "/bin/sh")
	require.NoError(t, c.build(t.Context(), io.Discard, nil))
	assert.Empty(t, cached(t))
	require.NoError(t, c.build(t.Context(), io.Discard, []string{"hello"}))
	assert.Equal(t, []string{"hello"}, cached(t))
}

func TestAFailedBuildShowsWhyAndLeavesNothing(t *testing.T) {
	c := tinyCatalog(t, hello)
	mockGo(t, `cp "$0" "$4"; printf 'go: downloading a v1\nsome/package\nmain.go:1: no good\n' >&2; exit 1`)
	assert.EqualError(t, c.build(t.Context(), io.Discard, nil), "build hello v1: go build: exit status 1\nmain.go:1: no good")
	assert.Empty(t, cached(t))
}

func TestAMissingCompilerIsNamedBeforeAnyBuild(t *testing.T) {
	c := tinyCatalog(t, hello+"- {name: native, module: tiny, cgo: true}")
	t.Setenv("CC", "absent-cc -O2")
	assert.ErrorContains(t, c.build(t.Context(), io.Discard, nil), "building native needs a C compiler, and absent-cc is not in PATH")
	t.Setenv("PATH", "")
	assert.ErrorContains(t, c.build(t.Context(), io.Discard, nil), "building hello needs go in PATH")
	assert.Empty(t, cached(t))
}

func TestWhatAKilledBuildLeftIsRemoved(t *testing.T) {
	c := tinyCatalog(t, hello)
	writeExecutable(t, filepath.Join(os.Getenv(folderVariable), c[0].folder, "partial/1/program"), "")
	mockGo(t, `test ! -e ../../1 && cp "$0" "$4"`)
	require.NoError(t, c.build(t.Context(), io.Discard, nil))
	assert.Equal(t, []string{"hello"}, cached(t))
}

// buildUntil starts a build, and returns when it has printed a text.
func buildUntil(ctx context.Context, t *testing.T, c catalog, text string) <-chan error {
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- c.build(ctx, writer, nil)
		_ = writer.Close()
	}()
	for lines := bufio.NewScanner(reader); !strings.Contains(lines.Text(), text); {
		require.True(t, lines.Scan(), "the build never said %q", text)
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	return done
}

func TestASecondBuildWaitsForTheFirst(t *testing.T) {
	c := tinyCatalog(t, hello)
	mockGo(t, "exit 1")
	folder := filepath.Join(os.Getenv(folderVariable), c[0].folder)
	require.NoError(t, os.Mkdir(folder, 0o755))
	first, err := lock(t.Context(), folder, nil)
	require.NoError(t, err)
	second := buildUntil(t.Context(), t, c, "waiting for another build")
	writeExecutable(t, folder+"/hello", "")
	require.NoError(t, first.Close())
	assert.NoError(t, <-second)
}

func TestAnInterruptedBuildLeavesNothing(t *testing.T) {
	c := tinyCatalog(t, hello)
	mockGo(t, `cp "$0" "$4"; tail -f /dev/null`)
	ctx, cancel := context.WithCancel(t.Context())
	done := buildUntil(ctx, t, c, ": building")
	cancel()
	assert.ErrorIs(t, <-done, context.Canceled)
	assert.Empty(t, cached(t))
}

func TestATerminalGetsOneLineForEachProgram(t *testing.T) {
	var out bytes.Buffer
	m := newMeter(&out, "hello")
	m.terminal = true
	fmt.Fprint(m, "go: downloading a v1\nfm")
	m.say(m.counts())
	fmt.Fprint(m, "t\nnet/http\n")
	m.say(m.counts())
	m.stop()
	assert.Equal(t, "\r\x1b[Khello: downloading module 1\r\x1b[Khello: 2 packages compiled\n", out.String())
}
