package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/testenv"
)

// The tests named TestAnyKernel expect one thing of a kernel that has a feature, and
// another of one that lacks it. scripts/check-oldest-kernel runs them on the second kind.

func TestAnyKernelSkipsOnlyWhatItLacks(t *testing.T) {
	testenv.Privileged(t)
	dir := t.TempDir()
	const head = "{reproduces: {" + easyBug + ": no-leaks}, cluster: {nodes: 2, ipsec: true}, steps: [{update: node/n1, ip: 198.18.0.99}"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain.yaml"), []byte(head+"]}"), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "vpc.yaml"), []byte(head+", {create: vpc/red, subnets: [10.1.0.0/24]}]}"), 0o666))
	for _, command := range []string{"run DIR", "explore DIR --runs 2 --out DIR/out", "bugs --verify DIR"} {
		assertSkipsWithout(t, features.FIBTable, strings.Fields(strings.ReplaceAll(command, "DIR", dir)))
	}
}

func TestAnyKernelExploresWithTheMovesThatItCanTake(t *testing.T) {
	testenv.Privileged(t)
	assertSkipsWithout(t, features.FIBTable, []string{"explore", "--seed", "SEED", "--runs", "1", "--out", t.TempDir()})
}

// assertSkipsWithout runs a command that needs a feature for a part of its work.
func assertSkipsWithout(t *testing.T, feature string, args []string) {
	t.Helper()
	var out strings.Builder
	status := netchurn.execute(append(args, "--no-skip"), &out, &out)
	if features.Check(feature) == nil {
		assert.Equal(t, 0, status, out.String())
		assert.NotContains(t, out.String(), "SKIP")
		return
	}
	assert.Equal(t, 3, status, out.String())
	out.Reset()
	assert.Equal(t, 0, netchurn.execute(args, &out, &out), out.String())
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
