// Command netchurn finds and reproduces the bugs that a network control plane
// has under node churn, restarts and out-of-order events.
package main

import "github.com/netchurn/netchurn/sim/cli"

func main() { cli.Main() }
