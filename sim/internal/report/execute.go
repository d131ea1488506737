package report

import (
	"context"
	"time"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

// Execute plays the run's scenario with its bugs, and fills in the rest. With
// options.Capture that includes Frames and Tables. alive, unless nil, is called
// with the run complete and its cluster still there.
func (r *Run) Execute(ctx context.Context, options runner.Options, alive func(*runner.Run)) {
	options.Bugs, r.Kernel = r.Bugs, features.Release()
	began := time.Now()
	r.Result = runner.Execute(ctx, r.Scenario, options, func(live *runner.Run) {
		r.Result, r.Took = live.Result(), time.Since(began)
		if options.Capture {
			r.Frames, r.Tables = live.Frames(), live.Dump()
		}
		if alive != nil {
			alive(live)
		}
	})
}
