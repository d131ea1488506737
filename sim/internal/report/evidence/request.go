package evidence

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// scriptVariables are those of the environment by which a script speaks to the program that it
// starts. Users keep scripts, so the names and their meanings must stay.
type scriptVariables struct{ Systems, Script, Test, Call, WholeTest, From, Status string }

var variables = scriptVariables{
	Systems:   "NETCHURN_REPRODUCE_SYSTEMS",
	Script:    "NETCHURN_REPRODUCE_SCRIPT",
	Test:      "NETCHURN_REPRODUCE_TEST",
	Call:      "NETCHURN_REPRODUCE_CALL",
	WholeTest: "NETCHURN_REPRODUCE_WHOLE_TEST",
	From:      "NETCHURN_REPRODUCE_FROM",
	Status:    "NETCHURN_REPRODUCE_STATUS",
}

// CheckSystems refuses a script's run if the program lacks one of its systems, since it might then pass.
func (o Origin) CheckSystems() error {
	for name := range strings.SplitSeq(os.Getenv(variables.Systems), ", ") {
		if name != "" && !slices.Contains(o.Systems, name) {
			return fmt.Errorf("%s lacks the system %s, which the run of reproduce.sh had: set NETCHURN to a program that has it, "+
				"or leave NETCHURN unset and run the script from within a checkout of your module", os.Args[0], name)
		}
	}
	return nil
}

// Request is what a script asks of the test that it has started.
type Request struct {
	Call
	// From is the folder from which the script was run.
	From string
	// StatusFile tells the script that the call was reached. Unless it is empty, it holds the exit status.
	StatusFile string
}

// Requested returns nil unless a script has started this test.
func Requested() *Request {
	number, err := strconv.Atoi(os.Getenv(variables.Call))
	if err != nil {
		return nil
	}
	return &Request{
		Call: Call{Name: os.Getenv(variables.Test), Number: number, WholeTest: os.Getenv(variables.WholeTest) != ""},
		From: os.Getenv(variables.From), StatusFile: os.Getenv(variables.Status),
	}
}
