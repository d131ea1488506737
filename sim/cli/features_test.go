package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// The tests named TestAnyKernel expect one thing of a kernel that has a feature, and
// another of one that lacks it. make test-oldest runs them on the second kind.

// withHooks has a kind that needs TCX, and a move that creates one.
var withHooks = program{name: "netchurn", path: "netchurn", systems: []sim.System{{
	Name:  "hooks",
	Kinds: []sim.Kind{{Name: "hook", Requires: func(*seam.Object) []string { return []string{"tcx"} }}},
	Moves: []sim.Move{{Name: "create a hook", Weight: 10, Make: func(g sim.Gen) []string {
		return []string{fmt.Sprint("create: hook/h", len(g.World.List("hook")))}
	}}},
}}}

func TestAnyKernelSkipsOnlyWhatItLacks(t *testing.T) {
	testenv.Privileged(t)
	dir := t.TempDir()
	const head = "{reproduces: {" + easyBug + ": no-leaks}, cluster: {nodes: 2, ipsec: true}, steps: [{update: node/n1, ip: 198.18.0.99}"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain.yaml"), []byte(head+"]}"), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hook.yaml"), []byte(head+", create: hook/h]}"), 0o666))
	for _, command := range []string{"run DIR", "explore DIR --runs 2 --out DIR/out", "bugs --verify DIR"} {
		assertSkipsWithout(t, "tcx", strings.Fields(strings.ReplaceAll(command, "DIR", dir)))
	}
}

func TestAnyKernelExploresWithTheMovesThatItCanTake(t *testing.T) {
	testenv.Privileged(t)
	assertSkipsWithout(t, "tcx", []string{"explore", "--seed", "1", "--runs", "8", "--out", t.TempDir()})
}

// assertSkipsWithout runs a command that needs a feature for a part of its work.
func assertSkipsWithout(t *testing.T, feature string, args []string) {
	t.Helper()
	var out strings.Builder
	status := withHooks.execute(append(args, "--no-skip"), &out, &out)
	if features.Check(feature) == nil {
		assert.Equal(t, 0, status, out.String())
		assert.NotContains(t, out.String(), "SKIP")
		return
	}
	assert.Equal(t, 3, status, out.String())
	out.Reset()
	assert.Equal(t, 0, withHooks.execute(args, &out, &out), out.String())
	assert.Regexp(t, "(?m)^SKIP .*: needs the feature "+feature+": the kernel lacks .*; use --kernel auto$", out.String())
}

func TestAnyKernelShowsEachFeatureInDoctor(t *testing.T) {
	testenv.Privileged(t)
	var out strings.Builder
	require.Equal(t, 0, netchurn.execute([]string{"doctor"}, &out, &out))
	for _, name := range []string{features.FIBTable, features.DropReasons, "tcx"} {
		want := "yes"
		if features.Check(name) != nil {
			want = "no +the kernel lacks .*; use --kernel auto"
		}
		assert.Regexp(t, "(?m)^"+name+" +"+want, out.String())
	}
}
