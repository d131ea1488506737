// Command routechurn is netchurn with the route agent in it.
package main

import (
	"example.com/routeagent"

	"github.com/netchurn/netchurn/sim/cli"
)

func main() { cli.Main(routeagent.System()) }
