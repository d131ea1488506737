package main

import (
	"os"
	"testing"

	"example.com/routeagent"

	"github.com/netchurn/netchurn/sim/simtest"
)

// The program is built in a temporary folder, as by go run, and in a checkout that is elsewhere later.
func TestTheScriptBuildsATemporaryProgramAnew(t *testing.T) {
	check(t, `mkdir go-build1 && mv routechurn go-build1 && "$PWD/go-build1/routechurn" run scenarios --bug trusts-delete --seed 3 --out out
		status=$?; test $status = 1 || exit $status
		mv out/late-delete moved && rm -r go-build1 scenarios out && script=$PWD/moved/reproduce.sh
		"$script"; echo "without a checkout: $?"
		cd "$OLDPWD" && "$script"`, 1,
		"again go run -exec sudo example.com/routeagent/cmd/routechurn run scenarios/late-delete.yaml --seed 3 --bug trusts-delete\n",
		"run this script from within a checkout, or set NETCHURN_MODULE", "without a checkout: 2",
		"moved/testdata/late-delete.yaml:14  send pod/web -> pod/db", "moved/reproduce.sh --seed 3 --bug trusts-delete\n")
}

// TestWithTheBug fails, and so runs only for TestTheScriptBuildsATestAnew.
func TestWithTheBug(t *testing.T) {
	if scenarios, asked := os.LookupEnv("ROUTECHURN_SCENARIOS"); asked {
		simtest.Run(t, scenarios, simtest.Only(routeagent.System()), simtest.Bugs(routeagent.BugTrustsDelete), simtest.Seed(3))
	}
}

func TestTheScriptBuildsATestAnew(t *testing.T) {
	check(t, `routechurn run scenarios/restart.yaml || exit
		export ROUTECHURN_SCENARIOS=scenarios NETCHURN_MODULE="$OLDPWD/../.."
		TMPDIR=$PWD "$0" -test.run '^TestWithTheBug$' >/dev/null
		mv netchurn-*/late-delete moved && rm -r scenarios netchurn-* && script=$PWD/moved/reproduce.sh && cd / || exit
		NETCHURN=$OLDPWD/routechurn "$script" --json
		"$script"`, 1,
		`"failure":{"line":14,"symptom":"no_route"`,
		"moved/testdata/late-delete.yaml:14  send pod/web -> pod/db", "moved/reproduce.sh --seed 3 --bug trusts-delete\n")
}
