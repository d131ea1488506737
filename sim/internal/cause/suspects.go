package cause

import (
	"math"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// suspect is a write that may be wrong or lacking, with the edit that puts it right.
type suspect struct {
	edit.Edit
	process ref.Ref
	// write is nil for one that never came.
	write *write
	// undoes means that the edit leaves the item as it was before the write.
	undoes bool
	ground ground
	// source is the passing replay that has the item right, or nil, and model its write.
	source *replay
	model  *write
	// race is set on a correction that never came, to the write that needed it and the one that overtook that.
	race result.Race
	// parts means that this is where the two first differ.
	parts bool
}

// isMended reports whether the passing story has the item right because of a step that it adds.
func (x suspect) isMended() bool {
	return x.model != nil && x.source.variation.Change == result.Added && (x.model.added || x.model.number > len(x.source.sc.Steps))
}

// ground is the reason to suspect a write, the weakest first. Undoing any write that the
// failure needs makes it go, so all but the weakest say that the write is wrong in itself.
type ground int

const (
	// involved means only that the failure used the item.
	involved ground = iota
	// named means that the failure is a complaint about that very row.
	named
	// interrupted means that the writer was stopped before it had finished that piece of work.
	interrupted
	// differs means that a passing story has the item otherwise.
	differs
)

const forever = math.MaxInt

// rewrite suspects a write of the failed run, and has right in its place.
func (s *search) rewrite(w *write, right content.Content, g ground) (_ suspect, ok bool) {
	fields := w.fields()
	if !w.Item().IsRow() && w.after.Exists() && right.Exists() {
		// The other fields of an object may be another process's.
		fields = slices.DeleteFunc(content.Differing(w.after, right), func(name string) bool { return !slices.Contains(w.Provenance.Changed, name) })
		if len(fields) == 0 {
			return suspect{}, false
		}
	} else if fields != nil {
		return suspect{}, false
	}
	x := suspect{
		Edit:    edit.Edit{Item: w.Item(), Wrong: w.after, Right: right, Fields: fields, From: w.number, Until: forever},
		process: w.Actor, write: w, undoes: content.Agree(right, w.before, fields), ground: g,
	}
	if x.undoes {
		// The same write may be right later on.
		x.Until = s.failure.Step
	}
	return x, !content.Agree(right, w.after, fields)
}

// supply suspects that a process should have made an item right by a step. The write is due once
// the scenario lets that process work, and any other that it waits for. If it never does, they are not at fault.
func (s *search) supply(item trace.Item, right content.Content, fields []string, step int, g ground, process ref.Ref, waitsFor ...ref.Ref) (_ suspect, ok bool) {
	waitsFor = append(waitsFor, process, ref.Agent(item.Node))
	for ; step <= s.failure.Step; step++ {
		if !slices.ContainsFunc(s.failed.after[step].hindered, func(p ref.Ref) bool { return slices.Contains(waitsFor, p) }) {
			break
		}
	}
	wrong := s.failed.final(item)
	x := suspect{
		Edit:    edit.Edit{Item: item, Wrong: wrong, Right: right, Fields: fields, From: step, Until: forever, Supplier: process},
		process: process, ground: g,
	}
	// A panic ends the run, so the rest of its step's work is lacking whoever is at fault.
	cutOff := s.failure.Symptom == result.SymptomPanic && step == s.failure.Step
	return x, step <= s.lastActing && !cutOff && !content.Agree(wrong, right, fields) && (len(fields) == 0 || wrong.Exists())
}

// standingWrite is the one that left the fields of an item as they were at the failure, or nil if no process's did.
func (s *search) standingWrite(item trace.Item, fields []string) *write {
	event := s.failed.lastChange(item, fields)
	if i, ok := slices.BinarySearchFunc(s.writes, event, func(w write, id int) int { return w.ID - id }); ok && s.writes[i].Item() == item {
		return &s.writes[i]
	}
	return nil
}

func (s *search) isHindered(process ref.Ref, step int) bool {
	return slices.Contains(s.failed.after[step].hindered, process)
}

// informant is the process whose memory a suspect's process works from.
func informant(x suspect) ref.Ref {
	switch {
	case x.write != nil:
		return x.write.informant
	case x.model != nil:
		return x.model.informant
	}
	return x.process
}
