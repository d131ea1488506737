// Command netchurn finds and reproduces the bugs that a network control plane
// has under node churn, restarts and out-of-order events.
package main

import (
	"os"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim/cli"
)

func main() {
	guest.Init()
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
