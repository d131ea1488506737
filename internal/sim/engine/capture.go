package engine

import (
	"slices"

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
func (r *Run) Frames() []trace.Frame {
	frames := slices.Clone(r.frames)
	answered := 0
	for i := range frames {
		f := &frames[i]
		if f.Event < len(r.events) && startsReply(r.events[f.Event-1].Fate, f.Data) {
			answered = f.Event
		}
		// A reply has the event after its request's.
		if f.Event == answered {
			f.Event++
		}
	}
	return frames
}

// startsReply compares by identity, since a fate shares its frames with the capture.
func startsReply(fate *kernel.Fate, frame []byte) bool {
	if fate == nil || fate.Reply == nil || len(fate.Reply.Path) == 0 {
		return false
	}
	first := fate.Reply.Path[0].Frame
	return len(first) > 0 && &first[0] == &frame[0]
}
