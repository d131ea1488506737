package cause

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// comparedStories bounds the replays of a cluster of real programs, each of which takes seconds.
const comparedStories = 4

// difference is a row that the kernel has otherwise after a passing story than at the failure.
type difference struct {
	trace.Item
	// had and has are its columns at the failure and after that story. Either is nil if it is absent.
	had, has *yamldoc.Value
}

// comparison is the inquiry into a failure of real programs.
type comparison struct {
	failure  *result.Failure
	failed   *replay
	involved []trace.Item
}

// compareState plays the nearest stories until one passes and shows a cause.
func compareState(p *replayer, res result.Result) *result.Inquiry {
	failed := &replay{story: upTo(p.sc, res.Failure.Step), sc: p.sc, events: res.Events, tables: res.Tables}
	c, inquiry := comparison{res.Failure, failed, involvedIn(res.Failure)}, &result.Inquiry{}
	for _, story := range slices.Concat(failed.omissions(disturbs), c.restarts(p.sc), failed.reorderings(), failed.omissions(changes)) {
		passing := p.play(experiment{story: story, lenient: true, dumps: true})
		if passing == nil || !passing.passes(c.failure) {
			continue
		}
		inquiry.Needs = append(inquiry.Needs, story.variation)
		differences := c.differences(passing)
		// A story that changes less ends in another state anyway.
		if len(differences) == 0 || story.omits(changes) {
			continue
		}
		found := c.describe(differences[0], passing)
		if found.Process != (ref.Ref{}) && c.hadItsChance(found) && c.decides(differences[0], differences) {
			inquiry.Cause, inquiry.Lead = found, nil
			break
		}
		inquiry.Lead = cmp.Or(inquiry.Lead, found)
	}
	return inquiry
}

// restarts have the agents of the node where the failure showed start afresh just before it.
func (c comparison) restarts(sc *scenario.Scenario) (stories []story) {
	if len(sc.Agents) == 0 || len(c.failure.Rows) == 0 {
		return nil
	}
	for _, process := range sc.ProcessesOn(c.failure.Rows[len(c.failure.Rows)-1].Node) {
		stories = append(stories, c.failed.adding(restartStep(process), c.failed.judged()))
	}
	return stories
}

func rowsOf(tables []result.Dump) map[trace.Item]*yamldoc.Value {
	rows := map[trace.Item]*yamldoc.Value{}
	for _, dump := range tables {
		for i, key := range dump.Keys {
			rows[trace.ItemOn(dump.Node, ref.Table(dump.Table), key)] = dump.Rows[i]
		}
	}
	return rows
}

// differences returns those in the rows and tables that the failure involves, the most telling first.
func (c comparison) differences(passing *replay) (found []difference) {
	had, has := rowsOf(c.failed.tables), rowsOf(passing.tables)
	all := maps.Clone(had)
	maps.Copy(all, has)
	for _, item := range slices.SortedFunc(maps.Keys(all), trace.Item.Compare) {
		if c.closeness(item) > 0 && (had[item] == nil || has[item] == nil || had[item].String() != has[item].String()) {
			found = append(found, difference{item, had[item], has[item]})
		}
	}
	rank := func(d difference) int {
		if d.had == nil || d.has == nil {
			return 2*c.closeness(d.Item) + 1
		}
		return 2 * c.closeness(d.Item)
	}
	slices.SortStableFunc(found, func(a, b difference) int { return rank(b) - rank(a) })
	return found
}

// closeness is 3 for the row that an invariant found fault with, 2 for another that the failure
// names, 1 for one in a table that it names, and otherwise 0.
func (c comparison) closeness(row trace.Item) int {
	switch {
	case rowOf(row) == c.failure.WrongRow:
		return 3
	case slices.Contains(c.involved, row):
		return 2
	case slices.Contains(c.involved, row.Whole()):
		return 1
	}
	return 0
}

// decides reports whether a difference can be told from chance. Real programs choose MACs and
// the like at random, so columns differ between any two runs, and so may the keys of a table.
func (c comparison) decides(d difference, all []difference) bool {
	opposite := func(other difference) bool {
		return other.Whole() == d.Whole() && (other.had == nil) != (d.had == nil) && (other.had == nil || other.has == nil)
	}
	return rowOf(d.Item) == c.failure.WrongRow || (d.had == nil || d.has == nil) && !slices.ContainsFunc(all, opposite)
}

// columns shows those of a row, which may be nil, that are set and no part of its key.
func columns(row *yamldoc.Value, key string) string {
	if row == nil {
		return ""
	}
	var shown []string
	for _, e := range row.Entries {
		if text := e.Value.String(); !slices.Contains([]string{"0", `""`, "false", "[]", "null"}, text) && (e.Value.Text == "" || !strings.Contains(key, e.Value.Text)) {
			shown = append(shown, e.Key+"="+text)
		}
	}
	return strings.Join(shown, " ")
}

// lastWrite returns nil if no real agent has written the row.
func lastWrite(r *replay, row trace.Item) *trace.Event {
	for i := len(r.events) - 1; i >= 0; i-- {
		if e := &r.events[i]; e.IsWrite() && e.Actor != ref.Scenario && explain.Writes(e.Item(), row) {
			return e
		}
	}
	return nil
}

// hadItsChance is false of a write that never came, if its process was still down, paused or held when its step ended.
func (c comparison) hadItsChance(found *result.Cause) bool {
	end, running := c.failed.endOf(found.Step), true
	for _, e := range c.failed.events[:end] {
		if e.Actor == found.Process && slices.Contains([]trace.Type{trace.Start, trace.Resume, trace.Stop, trace.Crash, trace.Pause}, e.Type) {
			running = e.Type == trace.Start || e.Type == trace.Resume
		}
	}
	return found.Write > 0 || running && len(explain.FindDelays(c.failed.events).Unseen(found.Process, end+1)) == 0
}

// describe blames the failed run's last write to the row, unless the passing run has a later one.
func (c comparison) describe(d difference, passing *replay) *result.Cause {
	found := &result.Cause{Item: d.Item, Right: columns(d.has, d.Key), Absent: d.has == nil, Source: &passing.variation, Proof: result.StateDiffers}
	ours, theirs, model := lastWrite(c.failed, d.Item), lastWrite(passing, d.Item), 0
	if theirs != nil {
		// The kernel may have made the row anew, as it does a tracked connection.
		found.Process, found.Absent, model = theirs.Actor, found.Absent || theirs.Type == trace.Remove, theirs.ID
		// The two stories are the same up to the step that is varied.
		found.Step = min(max(passing.stepOf(theirs.ID), passing.varied.number), c.failure.Step)
		if passing.variation.Change == result.Added {
			found.Step = passing.varied.number
		}
		found.Step = lastActing(c.failed.sc, found.Step)
	}
	if ours != nil && (theirs == nil || ours.Step >= found.Step) && (ours.Type == trace.Remove) == (d.had == nil) {
		found.Process, found.Write, found.Step = ours.Actor, ours.ID, ours.Step
	}
	for found.Step < c.failure.Step && !c.hadItsChance(found) {
		found.Step++
	}
	if found.Process != (ref.Ref{}) {
		found.Failing, found.Passing = parting(side{c.failed, found.Write}, side{passing, model}, found.Process, found.Step)
	}
	return found
}
