package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Player is a player.Player that builds a lab when it first needs one, and then reuses it.
type Player struct {
	Capacity int
	// FullTrace gives the trace of `netchurn run`, with the values that were written and every
	// packet of every probe, which is slower.
	FullTrace bool
	lab       *lab.Lab
	// loaded names the files and systems whose programs are attached in the lab.
	loaded []string
	// last is the trace of the latest run.
	last *trace.Recorder
}

// NewPlayer is a player.Factory.
func NewPlayer(capacity int) player.Player { return &Player{Capacity: capacity} }

func (p *Player) Start(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs, onEvent func(*trace.Event)) (player.Run, error) {
	if err := p.prepare(sc); err != nil {
		return nil, err
	}
	options := Options{Bugs: bugs, OnEvent: onEvent, TellReads: true, Terse: !p.FullTrace}
	options.InvariantsOnly, options.SkipUnchanged = true, !p.FullTrace
	if p.last != nil {
		options.spareEvents = p.last.Events
	}
	r := Start(ctx, p.lab, sc, options)
	p.last = r.trace
	return playerRun{r}, nil
}

// prepare resets the lab. Programs stay attached through a reset, so a scenario with
// other systems, or whose cluster loads other files, gets a new lab.
func (p *Player) prepare(sc *scenario.Scenario) (err error) {
	bare := *sc
	bare.Doc = sc.Doc.Without("steps")
	loaded := bare.NamedFiles()
	for _, system := range sc.Language.Systems {
		loaded = append(loaded, system.Name)
	}
	if p.lab != nil && slices.Equal(loaded, p.loaded) {
		if err := p.lab.Reset(); err != nil {
			return fmt.Errorf("reset the cluster: %w", err)
		}
		return nil
	}
	if err = p.Close(); err == nil {
		p.loaded = loaded
		p.lab, err = lab.New(cluster.Options{Capacity: p.Capacity, Reuse: true})
	}
	return err
}

func (p *Player) Replay(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs) result.Result {
	return execute(ctx, sc, Options{Bugs: bugs}, nil)
}

func (p *Player) Close() (err error) {
	if p.lab != nil {
		err, p.lab = p.lab.Close(), nil
	}
	return err
}

// playerRun shows only as much of the world as a system sees.
type playerRun struct{ *Run }

func (r playerRun) World() sim.World { return r.world }
