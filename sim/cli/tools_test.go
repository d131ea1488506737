package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/tools"
)

// withoutPrograms runs a command line with an empty cache and no overrides.
func withoutPrograms(t *testing.T, args ...string) (status int, output string) {
	t.Setenv("NETCHURN_TOOLS", t.TempDir())
	for _, name := range append(tools.Names(), "mine") {
		t.Setenv(tools.Variable(name), "")
	}
	var out strings.Builder
	return program{name: "netchurn"}.execute(args, &out, &out), out.String()
}

func TestDoctorReportsWhatAgentsNeed(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("PATH", folder)
	require.NoError(t, os.WriteFile("iptables", []byte("#!/bin/sh\necho 'iptables v1.8.9 (legacy)'\n"), 0o755))
	_, output := withoutPrograms(t, "doctor", "--program", "etcd=iptables", "--program", "mine=/bin/sh")
	assert.Regexp(t, `\netcd +yes +your own \(`+folder+`/iptables\)\n`, output)
	assert.Regexp(t, `\nmine +yes +your own \(/bin/sh\)\n`, output)
	assert.Regexp(t, "\nkube-proxy +no +.*run `netchurn tools`", output)
	assert.Regexp(t, `\niptables-nft +no +iptables v1.8.9 \(legacy\).*never fire`, output)
	assert.Regexp(t, `\nseccomp notification +yes`, output)
}

func TestABadProgramFlagIsAUsageError(t *testing.T) {
	for _, command := range []string{"run", "validate", "bugs", "doctor", "explore"} {
		for value, want := range map[string]string{"etcd": "want NAME=PATH", "=/bin/sh": "want NAME=PATH", "etcd=/": "/ is not an executable file"} {
			status, output := withoutPrograms(t, command, "--program", value)
			assert.Equal(t, int(exitUsage), status)
			assert.Contains(t, output, want)
		}
	}
}

func TestToolsSaysWhyItCannotBuild(t *testing.T) {
	t.Setenv("PATH", "")
	status, output := withoutPrograms(t, "tools", "etdc")
	assert.Equal(t, int(exitUsage), status)
	assert.Contains(t, output, `unknown program "etdc": netchurn builds etcd, `)
	status, output = withoutPrograms(t, "tools")
	assert.Equal(t, int(exitUnavailable), status)
	assert.Contains(t, output, "needs go in PATH")
}

func TestAProgramFlagThatChangesNothingIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(tools.Variable("mien"), "")
	t.Setenv(tools.Variable("newer"), "")
	const story = "{cluster: {nodes: [a], datapath: false, agents: [{name: x, binary: mine}]}, steps: [{restart: x/a, binary: newer}]}"
	require.NoError(t, os.WriteFile("s.yaml", []byte(story), 0o666))
	for _, command := range []string{"run", "validate", "bugs --verify", "explore", "explore --cluster"} {
		status, output := withoutPrograms(t, strings.Fields(command+" s.yaml --program mien=/bin/sh")...)
		assert.Equal(t, int(exitUsage), status)
		assert.Contains(t, output, `--program: unknown program "mien" (did you mean "mine"?)`)
	}
	status, output := withoutPrograms(t, strings.Fields("validate s.yaml --program mine=/bin/sh --program newer=/bin/sh --program etcd=/bin/sh")...)
	assert.Equal(t, int(exitPassed), status, output)
}
