package engine

import (
	"github.com/netchurn/netchurn/internal/sim/trace"
	"github.com/netchurn/netchurn/kernel"
)

func (r *Run) startCapture() {
	if !r.options.Capture {
		r.Lab.Cluster.OnFrame(nil)
		return
	}
	r.Lab.Cluster.OnFrame(func(hop kernel.Hop) {
		if sb := r.sandboxAt(hop.Place); sb != nil && sb.owner != nil {
			hop.Place = "pod/" + sb.owner.Name
		}
		// Nothing runs during a probe, so the next event is its own.
		r.frames = append(r.frames, trace.Frame{Event: len(r.events) + 1, Place: hop.Place, Point: hop.Point, Data: hop.Frame})
	})
}

// Frames are the frames of all probes so far, if Options.Capture is set.
func (r *Run) Frames() []trace.Frame { return r.frames }
