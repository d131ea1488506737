package explain

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// story builds a trace on node a. Each method returns its event's ID.
type story struct {
	events []trace.Event
	step   int
	// place and reason are those of its drops.
	place, reason string
}

func (s *story) add(e trace.Event) int {
	e.ID, e.Step, e.Node = len(s.events)+1, s.step, "a"
	s.events = append(s.events, e)
	return e.ID
}

func (s *story) change(kind, name string) int {
	s.step++
	return s.add(trace.Event{Actor: ref.Scenario, Type: trace.Update, Target: ref.Parse("api/" + kind), Key: name})
}

func (s *story) agent(t trace.Type, origin int) int {
	o := s.events[origin-1]
	return s.add(trace.Event{Cause: origin, Actor: ref.Parse("agent/a"), Type: t, Target: o.Target, Key: o.Key})
}

func (s *story) write(actor string, t trace.Type, table, key, columns string) int {
	return s.add(trace.Event{Actor: ref.Parse(actor), Type: t, Target: ref.Parse("table/" + table), Key: key, Detail: columns})
}

func (s *story) packet(delivered bool) int {
	return s.add(trace.Event{Actor: ref.Parse("pod/web"), Type: trace.Packet, Target: ref.Parse("10.0.0.2"), Fate: &kernel.Fate{Delivered: delivered, Place: cmp.Or(s.place, "node/a"), Reason: s.reason}})
}

// drop ends the story with a packet that looked up the rows, given as table and key.
func (s *story) drop(rows ...[2]string) *Account {
	id := s.packet(false)
	f := &result.Failure{Packet: id, Fate: s.events[id-1].Fate}
	for _, row := range rows {
		f.Rows = append(f.Rows, result.Row{Node: "a", Table: row[0], Key: row[1]})
	}
	return Failure(s.events, f)
}

func TestHeldEventIsOvertaken(t *testing.T) {
	var s story
	node := s.change("node", "b")
	held := s.agent(trace.Held, node)
	early := s.agent(trace.Watch, s.change("pod", "db"))
	s.agent(trace.Released, node)
	late := s.agent(trace.Watch, node)

	d := FindDelays(s.events)
	assert.Equal(t, map[int]int{held: late}, d.Until)
	assert.Equal(t, map[int]int{late: early}, d.Overtaken)
	assert.Equal(t, "node/b", Objects(d.Unseen(ref.Parse("agent/a"), early)))
	assert.Empty(t, d.Unseen(ref.Parse("agent/a"), late))
	assert.Empty(t, d.Unseen(ref.Parse("operator"), early))
}

func TestWaitEndsWithoutDelivery(t *testing.T) {
	for _, end := range []trace.Type{trace.Released, trace.Stop, trace.Crash} {
		var s story
		origin := s.change("node", "b")
		held := s.agent(trace.Held, origin)
		ended := s.agent(end, origin)
		s.agent(trace.Watch, s.change("node", "b"))
		assert.Equal(t, map[int]int{held: ended}, FindDelays(s.events).Until, end)
	}
}

func TestPartialReleaseKeepsTheRest(t *testing.T) {
	var s story
	first := s.change("node", "b")
	held := s.agent(trace.Held, first)
	s.agent(trace.Held, s.change("node", "b"))
	delivered := s.agent(trace.Watch, first)
	assert.Equal(t, map[int]int{held: delivered}, FindDelays(s.events).Until)
}

func TestBlindWriteIsSuspected(t *testing.T) {
	var s story
	node := s.change("node", "b")
	s.agent(trace.Held, node)
	blind := s.write("cni/web", trace.Put, "endpoints", "x", "id=1")
	s.agent(trace.Watch, node)
	last := s.write("agent/a", trace.Remove, "keys", "1", "")
	s.write("agent/a", trace.Put, "keys", "2", "")

	a := s.drop([2]string{"endpoints", "x"}, [2]string{"keys", "1"})
	assert.Equal(t, last, a.Last.ID)
	assert.Equal(t, blind, a.Suspect.ID)
}

func TestRowThatWorkedIsNotSuspected(t *testing.T) {
	var s story
	s.agent(trace.Held, s.change("node", "b"))
	s.write("agent/a", trace.Put, "ports", "web", "")
	s.write("agent/a", trace.Put, "nat", "web in", "")
	s.write("agent/a", trace.Put, "nat", "web out", "tag=1")
	worked := s.packet(true)
	wrong := s.write("agent/a", trace.Put, "nat", "web out", "")
	s.write("agent/a", trace.Put, "nat", "web in", "")
	s.write("agent/a", trace.Put, "nat", "website out", "")

	a := s.drop([2]string{"ports", "web"}, [2]string{"nat", ""})
	assert.Equal(t, worked, a.Worked.ID)
	assert.Equal(t, wrong, a.Suspect.ID)
	assert.Len(t, a.Lookups[1].Rows, 2, "another port's row is left out")
}

func TestSuspectHasChanged(t *testing.T) {
	var s story
	rows := [][2]string{{"router", "x"}, {"nat", "y"}}
	s.write("agent/a", trace.Put, "router", "x", "tag=1")
	s.write("agent/a", trace.Put, "nat", "y", "tag=1")
	s.packet(true)
	assert.Nil(t, s.drop(rows...).Suspect)
	wrong := s.write("agent/a", trace.Put, "router", "x", "")
	assert.Equal(t, wrong, s.drop(rows...).Suspect.ID)
}

func TestMissingRow(t *testing.T) {
	var s story
	s.write("agent/a", trace.Put, "endpoints", "x", "")
	a := s.drop([2]string{"endpoints", "x"}, [2]string{"node_ids", "y"})
	require.NotNil(t, a.Missing)
	assert.Equal(t, "node_ids[y]", a.Missing.String())
	assert.Nil(t, a.Suspect)
}

func TestMissOnTheWayIsNotBlamed(t *testing.T) {
	s := story{place: kernel.Underlay}
	assert.Nil(t, s.drop([2]string{"local_pods", "x"}).Missing)
}

func TestDropByAnObjectPointsAtIt(t *testing.T) {
	s := story{reason: "bpfapp/filter"}
	app := s.change("bpfapp", "filter")
	s.write("agent/a", trace.Put, "endpoints", "x", "")
	assert.Equal(t, app, s.drop([2]string{"endpoints", "x"}).Last.ID)
}

func TestRebootEmptiesRows(t *testing.T) {
	var s story
	s.write("agent/a", trace.Put, "endpoints", "x", "")
	boot := s.add(trace.Event{Actor: ref.Scenario, Type: trace.Boot, Target: ref.Parse("api/node"), Key: "a"})
	assert.Equal(t, boot, s.drop([2]string{"endpoints", "x"}).Last.ID)
}

func TestFailureWithoutRowsPointsAtWhatItNames(t *testing.T) {
	var s story
	named := s.change("pool", "blue")
	s.change("pool", "blue2")
	a := Failure(s.events, &result.Failure{Problem: "pool/blue2 is only in the prose", Objects: []ref.Ref{{Kind: "pool", Name: "blue"}}})
	require.NotNil(t, a.Last)
	assert.Equal(t, named, a.Last.ID)
}

func TestOnlyWhatWasHeldFromARealAgentIsOvertaken(t *testing.T) {
	event := func(id, cause int, kind trace.Type, name string) trace.Event {
		return trace.Event{ID: id, Cause: cause, Actor: ref.Parse("flannel/a"), Type: kind, Target: ref.API("node"), Key: name}
	}
	delays := FindDelays([]trace.Event{
		{ID: 1, Type: trace.Update}, {ID: 2, Type: trace.Update}, {ID: 3, Type: trace.Update},
		event(4, 2, trace.Held, "b"), event(5, 3, trace.Watch, "c"), event(6, 1, trace.Watch, "a"), event(7, 2, trace.Watch, "b"),
	})
	assert.Equal(t, map[int]int{7: 5}, delays.Overtaken)
}
