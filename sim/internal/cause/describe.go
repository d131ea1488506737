package cause

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// around is how many events of each run are shown on either side of the point where they part.
const around = 4

func (s *search) describe(t *trial) *result.Cause {
	x := t.suspects[0]
	c := &result.Cause{
		Process: x.process, Item: x.Item, Step: x.From, Absent: !x.Right.Exists(), Unchanged: x.undoes, Refused: x.RefusedAfter > 0,
		Others: len(t.suspects) - 1, Proof: result.ScenarioPasses, Later: t.run.failure(), Race: x.race,
	}
	if calls := func(e trace.Event) bool { return e.Actor == x.process && e.Step == x.From }; x.process.Kind == ref.KindCNI && !slices.ContainsFunc(s.failed.events, calls) {
		// The passing story has a CNI call write it, but this one has no call then.
		c.Process = informant(x)
	}
	fields := x.Fields
	if len(fields) == 0 && x.Wrong.Exists() {
		fields = content.Differing(x.Wrong, x.Right)
	}
	if x.Right.Exists() {
		c.Right = x.Right.Text(fields)
	}
	if x.write != nil {
		c.Write, c.Made = x.write.ID, x.Wrong.Text(x.write.fields())
	}
	if t.relief != passes {
		c.Proof = result.FailureGoes
	}
	if s.failure.Symptom == result.SymptomLivelock {
		c.Proof = result.LoopEnds
	}
	passing, right := t.run, 0
	if i := slices.IndexFunc(t.run.versions[x.Item], func(v trace.Version) bool {
		return t.run.stepOf(v.Event) == x.From && content.Agree(v.Content, x.Right, x.Fields)
	}); i >= 0 && !x.undoes {
		right = t.run.versions[x.Item][i].Event
	}
	if x.source != nil {
		c.Source, passing, right = &x.source.variation, x.source, 0
		if x.model != nil && !x.undoes {
			right = x.model.ID
		}
	}
	c.Failing, c.Passing = parting(side{s.failed, c.Write}, side{passing, right}, informant(x), x.From)
	return c
}

// side is one of two runs that are compared, with its write to the item in question, or 0.
type side struct {
	*replay
	write int
}

// parting returns what a process heard and did in each run, in the step of that run's write or else in the given one.
func parting(failing, passing side, process ref.Ref, step int) (ours, theirs []result.Moment) {
	ours, theirs = failing.moments(process, step), passing.moments(process, step)
	markShared(ours, theirs)
	markShared(theirs, ours)
	return excerpt(ours), excerpt(theirs)
}

func (s side) moments(process ref.Ref, step int) (moments []result.Moment) {
	for i := range s.events {
		e := &s.events[i]
		number, added := s.numberOf(s.sc, e.Step)
		inStep := s.write == 0 && number == step && !added || s.write > 0 && e.Step == s.events[s.write-1].Step
		if inStep && (e.Type == trace.Step || (e.Actor == process || s.informantOf(e) == process) && !e.IsOutput()) {
			moments = append(moments, result.Moment{Event: *e, Decisive: e.ID == s.write})
		}
	}
	return moments
}

func markShared(moments, others []result.Moment) {
	type deed struct {
		actor ref.Ref
		text  string
	}
	theirs := map[deed]bool{}
	for _, m := range others {
		theirs[deed{m.Actor, m.Text()}] = true
	}
	for i, m := range moments {
		moments[i].Shared = theirs[deed{m.Actor, m.Text()}]
	}
}

// excerpt keeps the step, and the events around the write or, if there is none, around the first difference.
func excerpt(moments []result.Moment) []result.Moment {
	if len(moments) == 0 {
		return nil
	}
	step, rest := moments[:1], moments[1:]
	middle := slices.IndexFunc(rest, func(m result.Moment) bool { return m.Decisive })
	if middle < 0 {
		middle = slices.IndexFunc(rest, func(m result.Moment) bool { return !m.Shared })
	}
	if middle < 0 {
		middle = len(rest) - around
	}
	return slices.Concat(step, rest[max(middle-around, 0):min(middle+around+1, len(rest))])
}
