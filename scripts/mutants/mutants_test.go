package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const program = `package main

import "fmt"

type switches struct{}

func (switches) On(string) bool { return false }
func (switches) Info(string)    {}

const BugOne = "one"

func put(row string) { fmt.Print(row) }

func main() {
	var s switches
	s.Info("no site")
	if s.On(BugOne) {
		put("no site")
	}
	put("a")
	if s == (switches{}) {
		put("b")
	}
}
`

func TestEachMutantHasItsOneFault(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "main")
	file := filepath.Join(dir, "main.go")
	require.NoError(t, os.Mkdir(dir, 0o777))
	all, err := sitesIn(file, []byte(program))
	require.NoError(t, err)
	got := map[string]string{}
	for _, mutants := range [][]site{without(all, swapped), without(without(all, dropped), negated)} {
		build := exec.Command("go", "build", "-o", filepath.Join(dir, "program"))
		for path, source := range mutate(sources{file: []byte(program)}, mutants) {
			require.NoError(t, os.WriteFile(path, source, 0o666))
			build.Args = append(build.Args, path)
		}
		out, err := build.CombinedOutput()
		require.NoError(t, err, string(out))
		for i, s := range append([]site{{fault: "none"}}, mutants...) {
			run := exec.Command(filepath.Join(dir, "program"))
			run.Env = []string{mutantVariable + "=" + strconv.Itoa(i)}
			out, err := run.Output()
			require.NoError(t, err)
			got[string(s.fault)+" "+strconv.Itoa(s.line)] = string(out)
		}
	}
	assert.Equal(t, map[string]string{"none 0": "ab", "dropped 12": "", "dropped 20": "b", "negated 21": "a", "dropped 22": "a", "swapped 20": "ba"}, got)
}

func without(all []site, f fault) (rest []site) {
	for _, s := range all {
		if s.fault != f {
			rest = append(rest, s)
		}
	}
	return rest
}

func TestTheMutantsOfTheControlPlanesCompile(t *testing.T) {
	t.Chdir("../..")
	files, all, err := readControlPlanes()
	require.NoError(t, err)
	mutants := draw(all, 1, len(all))
	assert.Greater(t, len(mutants), 500)
	assert.NotEqual(t, mutants[:10], draw(all, 2, 10))
	_, err = build(mutate(files, mutants), t.TempDir())
	assert.NoError(t, err)
}
