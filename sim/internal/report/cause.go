package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// CauseFacts say what the replays of a failed run showed: a cause with its proof, or else a lead.
func (r *Run) CauseFacts() (facts []Fact) {
	q := r.Inquiry
	switch {
	case q == nil:
		return nil
	case q.Cause != nil:
		facts = []Fact{{"cause", r.accusation(q.Cause) + "\n" + r.condition(q.Cause)}, {"proof", proof(q.Cause)}}
	case q.Lead != nil:
		facts = []Fact{{"lead", r.accusation(q.Lead) + "\n" + proof(q.Lead)}}
	default:
		facts = []Fact{{"lead", noCause(q)}}
	}
	if len(q.Needs) > 0 {
		facts = append(facts, Fact{"works", variations(q.Needs)})
	}
	return facts
}

func noCause(q *result.Inquiry) string {
	switch q.Ended {
	case result.NotRepeated:
		return "no cause was sought, since a replay of the run went otherwise"
	case result.CannotReplay:
		return "no cause was found before the replays were cut short"
	case result.OutOfReplays:
		return fmt.Sprintf("no cause was found in %s; netchurn run --replays allows more", count(q.Replays, "replay"))
	}
	return fmt.Sprintf("no cause was found in %s", count(q.Replays, "replay"))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// accusation says who wrote what, or left it unwritten.
func (r *Run) accusation(c *result.Cause) string {
	if c.Write > 0 {
		e := r.Events[c.Write-1]
		if e.Type == trace.Update && c.Made != "" {
			e.Detail = c.Made
		}
		return deed(&e)
	}
	if c.Process == (ref.Ref{}) {
		state := map[bool]string{true: "has", false: "lacks"}[c.Absent]
		return strings.TrimSuffix(fmt.Sprintf("node/%s %s %s: %s", c.Item.Node, state, c.Item, shorten(c.Right)), ": ")
	}
	verb, place, right := "never wrote", "", shorten(c.Right)
	if c.Absent {
		verb, right = "never deleted", ""
	}
	if c.Item.IsRow() && c.Process.Name != c.Item.Node {
		place = " on node/" + c.Item.Node
	}
	text := strings.TrimSuffix(fmt.Sprintf("%s %s %s%s: %s", c.Process, verb, c.Item, place, right), ": ")
	return fmt.Sprintf("%s  (step at line %d)", text, r.stepEvent(c.Step).Line)
}

// stepEvent is the one that began a step.
func (r *Run) stepEvent(step int) *trace.Event {
	return &r.Events[max(slices.IndexFunc(r.Events, func(e trace.Event) bool { return e.Step == step }), 0)]
}

// condition says what the process was acting on, and what it did not know.
func (r *Run) condition(c *result.Cause) string {
	if c.Race.Lost > 0 {
		lost, to := &r.Events[c.Race.Lost-1], &r.Events[c.Race.To-1]
		return fmt.Sprintf("it %s, on a read from before %s wrote %s", shorten(lost.Text()), to.Actor, to.Item())
	}
	if c.Write == 0 && c.Step > len(r.Scenario.Steps) {
		return "it was due once every disturbance had ended"
	} else if c.Write == 0 {
		return "it was due after " + shorten(r.stepEvent(c.Step).Detail)
	}
	write := &r.Events[c.Write-1]
	trigger := &r.Events[write.Cause-1]
	text := "acting on " + shorten(trigger.Text())
	if held := explain.FindDelays(r.Events).UnseenBy(write); len(held) > 0 {
		text += fmt.Sprintf(", while events of %s were held from %s", explain.Objects(held), held[0].Actor)
	}
	for _, e := range r.Events[:r.endOfStep(write.Step)] {
		if e.Actor == write.Actor && e.Cause == write.Cause && slices.Contains([]trace.Type{trace.Crash, trace.Pause, trace.Failed, trace.FailedRead}, e.Type) {
			order := map[bool]string{true: ", after ", false: ", and then came "}[e.ID < write.ID]
			return text + order + interruption(&e)
		}
	}
	return text
}

func interruption(e *trace.Event) string {
	switch e.Type {
	case trace.Crash, trace.Pause:
		return fmt.Sprintf("a %s at %s", e.Type, e.Item())
	case trace.Failed:
		return "a failed write of " + e.Item().String()
	}
	return "a failed read of " + e.Item().String()
}

// endOfStep counts the events up to the end of a step.
func (r *Run) endOfStep(step int) int {
	end, _ := slices.BinarySearchFunc(r.Events, step+1, func(e trace.Event, step int) int { return e.Step - step })
	return end
}

// proof tells the experiment.
func proof(c *result.Cause) string {
	switch c.Proof {
	case result.LoopEnds:
		return "it is written again and again; with that refused, the processes come to rest"
	case result.NeverComes:
		return "the failure is for want of that row, and no restart, wait or other order brings it"
	case result.StateDiffers:
		has := cmp.Or(shorten(c.Right), "that row")
		if c.Absent && c.Right == "" {
			has = "no such row"
		}
		return fmt.Sprintf("%s this failure does not come, and the kernel then has %s", variation(*c.Source), has)
	}
	var text string
	switch {
	case c.Write == 0:
		text = "with that write added"
	case c.Refused:
		text = "with that write refused"
	case c.Unchanged || c.Absent:
		text = "with that write undone"
	default:
		text = "with " + cmp.Or(shorten(c.Right), "the row kept") + " in that write"
	}
	if c.Others > 0 {
		text += fmt.Sprintf(", and %s like it", count(c.Others, "other"))
	}
	switch {
	case c.Proof == result.ScenarioPasses:
		text += ", the scenario passes"
	case c.Later.Title == result.ConvergeTitle:
		text += fmt.Sprintf(", this failure does not come, though converging then fails (%s)", c.Later.Symptom)
	default:
		text += fmt.Sprintf(", this failure does not come, though line %d then fails (%s)", c.Later.Line, c.Later.Symptom)
	}
	if c.Source != nil {
		text += "\nas in the run " + variation(*c.Source)
	}
	return text
}

// OtherRun names the run that a cause's Passing is of.
func OtherRun(c *result.Cause) string {
	if c.Source == nil {
		return "The replay with that put right"
	}
	return "The run that gets past it, " + variation(*c.Source)
}

// variation is worded to follow a verb.
func variation(v result.Variation) string {
	step := fmt.Sprintf("%s (line %d)", v.Title, v.Line)
	switch v.Change {
	case result.Without:
		return "without " + step
	case result.Swapped:
		return "with " + step + " one step sooner"
	case result.Split:
		return "with the steps of " + step + " in turn"
	case result.Added:
		if v.Afterwards {
			return "with " + v.Title + " afterwards"
		}
		return "with " + v.Title + " added"
	}
	return fmt.Sprintf("with seed %d", v.Seed)
}

// variations leaves out all but the first few.
func variations(all []result.Variation) string {
	const most = 4
	var texts []string
	for _, v := range all {
		if text := variation(v); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if len(texts) > most {
		texts = append(texts[:most], "in "+count(len(texts)-most, "other way"))
	}
	return strings.Join(texts, ", or ")
}
