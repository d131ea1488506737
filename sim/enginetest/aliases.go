package enginetest

import (
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// These stand for parts of sim/internal, which tests outside sim cannot import.
type (
	Dump           = result.Dump
	Event          = trace.Event
	ExploreOptions = explore.Options
	Failure        = result.Failure
	Lab            = lab.Lab
	Options        = runner.Options
	Registry       = scenario.Registry
	Report         = report.Run
	Result         = result.Result
	Run            = runner.Run
	Scenario       = scenario.Scenario
)

// PacketEvent is the type of a probe's event.
const PacketEvent = trace.Packet

// So do these.
var (
	Explore     = explore.Explore
	Inspect     = runner.Execute
	NewLab      = lab.New
	NewRegistry = scenario.NewRegistry
	Play        = runner.Play
	Systems     = systems.All
	SystemsWith = systems.With
	TraceHash   = trace.Hash
	WriteTables = report.WriteTables
)
