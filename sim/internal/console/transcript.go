package console

import (
	"errors"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// transcript shows the log, the API requests or the kernel writes of a real process, up to the failure.
func (c *console) transcript(side string, name ref.Ref) error {
	var known []string
	for _, p := range report.Processes(c.world.Scenario, c.world.Trace.Events) {
		if known = append(known, p.Name.String()); p.Name == name {
			return map[string]report.Transcript{"log": p.Log, "api": p.API, "kernel": p.Kernel}[side].Write(c.out)
		}
	}
	if known == nil {
		return errors.New("this cluster has no real agents")
	}
	return errors.New(yamldoc.Unknown("process", name.String(), known))
}
