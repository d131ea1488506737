package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The test binary is the command when it runs under any name but its own. That
// spares a second build, which would be root's.
func TestMain(m *testing.M) {
	if !strings.HasSuffix(os.Args[0], ".test") {
		main()
	}
	os.Exit(m.Run())
}

// check runs a shell script that can call routechurn, and looks for the wanted
// texts in its output. The script's folder holds the example's scenarios.
func check(t *testing.T, script string, status int, wanted ...string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `cp "$0" "$1/routechurn" && cp -r ../../scenarios "$1" && cd "$1" || exit
		PATH=$PWD:$PATH; `+script, self, dir)
	out, err := cmd.CombinedOutput()
	const unavailable = 3
	switch got := cmd.ProcessState.ExitCode(); {
	case got == unavailable && os.Getenv("NETCHURN_NO_SKIP") == "":
		t.Skipf("%s", out)
	case got != status:
		t.Fatalf("want exit status %d, got %v:\n%s", status, err, out)
	}
	for _, text := range wanted {
		if !strings.Contains(string(out), text) {
			t.Errorf("want %q in:\n%s", text, out)
		}
	}
}

func TestCommandsKnowTheSystem(t *testing.T) {
	check(t, "routechurn validate scenarios", 0, "ok: 2 scenarios")
	check(t, "routechurn schema", 0, `"podCIDR"`, `"trusts-delete"`)
	check(t, "routechurn __complete run --bug ''", 0, "trusts-delete")
	check(t, "routechurn run scenarios", 0, "2 passed")
	check(t, "routechurn bugs --verify scenarios", 0, "1 of 1 bugs shown")
}

func TestHintsNameTheProgram(t *testing.T) {
	check(t, "routechurn run --help", 0, "/routechurn run scenarios", "'routechurn bugs'")
	check(t, "routechurn run scenarios --bug none", 2, "'routechurn bugs'", "'routechurn run --help'")
	check(t, "routechurn init new && routechurn run --strict new", 0, "/routechurn run --strict new/starter.yaml", "1 passed")
	check(t, "routechurn explore --bug trusts-delete --runs 1000", 1, "/routechurn run failures/")
}

func TestTheScriptRepeatsARun(t *testing.T) {
	check(t, `routechurn run scenarios --bug trusts-delete --out out; status=$?
		test $status = 1 || exit $status; out/late-delete/reproduce.sh`, 1,
		"/routechurn run scenarios/late-delete.yaml", "FAIL out/late-delete/",
		"last  agent/a deleted routes[0 10.244.1.0/24]",
		"cause agent/a deleted routes[0 10.244.1.0/24]  (step at line 13)\n        acting on watch node/b: delete\n  proof with that write undone, the scenario passes")
}

func TestOnAGuestKernel(t *testing.T) {
	check(t, "routechurn run scenarios --bug trusts-delete --kernel auto", 1,
		"/routechurn run scenarios/late-delete.yaml --seed 0 --bug trusts-delete --kernel auto", "1 passed, 1 failed")
}
