package runner

import (
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// capture keeps every frame that crosses an interface during a probe.
type capture struct{ seen []trace.Frame }

func startCapture(w *world.World, wanted bool) *capture {
	c := &capture{}
	w.Lab.Cluster.OnFrame(nil)
	if wanted {
		w.Lab.Cluster.OnFrame(func(hop kernel.Hop) {
			// Nothing runs during a probe, so the next event is its own.
			c.seen = append(c.seen, trace.Frame{Event: w.Trace.Latest() + 1, Place: w.PodPlace(hop.Place), Point: hop.Point, Data: hop.Frame})
		})
	}
	return c
}

// AddCapture adds the frames so far, and the tables as they are now, to the result of a run with Options.Capture.
func (r *Run) AddCapture(res *result.Result) {
	res.Frames, res.Tables = r.capture.frames(res.Events), r.world.Dump()
	res.Wireshark = forWireshark(r.world, res.Frames)
}

// frames returns the frames of all probes so far, each with the event of its probe.
func (c *capture) frames(events []trace.Event) (frames []trace.Frame) {
	answered := 0
	for _, f := range c.seen {
		var fate *kernel.Fate
		if f.Event <= len(events) {
			fate = events[f.Event-1].Fate
		}
		// A new interface reports its multicast groups by a timer, so by chance during a probe.
		if multicast := f.Data[0]&1 != 0; multicast && !onPath(fate, f.Data) {
			continue
		}
		// A reply has the event after its request's.
		if fate != nil && f.Event < len(events) && onPath(fate.Reply, f.Data) {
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

// forWireshark asks the systems what Wireshark needs to read the frames.
func forWireshark(w *world.World, frames []trace.Frame) (all []sim.Wireshark) {
	data := make([][]byte, len(frames))
	for i, f := range frames {
		data[i] = f.Data
	}
	for _, s := range w.Systems() {
		if s.Wireshark != nil {
			all = append(all, s.Wireshark(w, data))
		}
	}
	return all
}
