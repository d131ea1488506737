package runner

import (
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/trace"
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
func (r *Run) Frames() (frames []trace.Frame) {
	answered := 0
	for _, f := range r.frames {
		var fate *kernel.Fate
		if f.Event <= len(r.events) {
			fate = r.events[f.Event-1].Fate
		}
		// A new interface reports its multicast groups by a timer, so by chance during a probe.
		if multicast := f.Data[0]&1 != 0; multicast && !onPath(fate, f.Data) {
			continue
		}
		// A reply has the event after its request's.
		if fate != nil && f.Event < len(r.events) && onPath(fate.Reply, f.Data) {
			answered = f.Event
		}
		if f.Event == answered {
			f.Event++
		}
		frames = append(frames, f)
	}
	return frames
}

// onPath compares by identity, since a fate shares its frames with the capture.
func onPath(fate *kernel.Fate, frame []byte) bool {
	return fate != nil && slices.ContainsFunc(fate.Path, func(h kernel.Hop) bool { return len(h.Frame) > 0 && &h.Frame[0] == &frame[0] })
}
