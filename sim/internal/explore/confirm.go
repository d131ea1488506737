package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// confirmInRealTime plays the finding's file on fresh clusters, and on one more to see if it heals.
func (r *realSearch) confirmInRealTime(ctx context.Context, f *Finding, o *outcome) error {
	// The scenario's programs run in the folder of its file, which is yet to be written.
	if r.Out != "" {
		folder, err := userfile.OpenFolder(r.Out)
		if err != nil {
			return fmt.Errorf("keep a failing scenario: %w", err)
		}
		defer folder.Close()
	}
	sc, invalid := r.readBack(*f, o.draft)
	if invalid != nil {
		f.Message += "; and the scenario is not valid: " + invalid.Error()
		return nil
	}
	var mu sync.Mutex
	var playing sync.WaitGroup
	var err error
	replay := func() {
		on := r.pool.take(true)
		run := &report.Run{Scenario: sc, Result: on.Replay(ctx, sc, nil)}
		r.pool.put(on)
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		if f.Replays++; run.Failure != nil && run.Failure.Symptom == f.Symptom {
			f.Repeats, f.Replay = f.Repeats+1, run
		}
		f.Replay = cmp.Or(f.Replay, run)
	}
	playing.Go(func() { err = r.timeHealing(ctx, f, sc) })
	for round := 0; round < 2 && f.Repeats == 0; round++ {
		var round sync.WaitGroup
		for range replays {
			round.Go(replay)
		}
		round.Wait()
	}
	playing.Wait()
	if f.Confirmed = f.Repeats > 0; !f.Confirmed {
		f.HealsAfter, f.Lasts = 0, 0
	}
	return err
}

// healable leaves out the symptoms for which no wait makes up, such as an exit.
var healable = []string{scenario.Reachable, scenario.Undisturbed, scenario.ServiceBackend, scenario.NoLeaks}

// timeHealing notes in the finding whether more patience ends the failure.
func (r *realSearch) timeHealing(ctx context.Context, f *Finding, sc *scenario.Scenario) error {
	if !slices.Contains(healable, f.Symptom) {
		return nil
	}
	on := r.pool.take(true)
	defer r.pool.put(on)
	for range retries {
		run, err := on.Start(ctx, sc, nil, nil)
		if err != nil {
			return err
		}
		for _, step := range sc.Steps {
			run.Step(step)
		}
		// A path that a step's fault broke comes back when converging ends the fault, which shows no slowness.
		brokenByFault := run.Result().Failure != nil && f.Symptom == scenario.Undisturbed
		failed := !run.Converge() && slices.Contains(healable, run.Result().Failure.Symptom)
		if failed {
			began := time.Now()
			waited, healed := run.AwaitHealing(cmp.Or(r.Patience, DefaultPatience))
			// Converging does not wait for agents that declare no period.
			switch waited = max(waited, time.Since(began)); {
			case ctx.Err() != nil:
			case !healed:
				f.Lasts = waited
			case !brokenByFault:
				f.HealsAfter = waited
			}
		}
		if run.Close(); failed || ctx.Err() != nil {
			break
		}
	}
	return nil
}
