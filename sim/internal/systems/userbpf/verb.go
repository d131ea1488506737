package userbpf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// step is the verb bpf under way.
type step struct {
	options
	env    env
	loaded *loaded
	m      *liveMap
}

func runVerb(w sim.World, subject string, o options) error {
	node := w.Node(strings.TrimPrefix(subject, "node/"))
	if node == nil {
		return fmt.Errorf("%s does not exist", subject)
	}
	r, err := residentOf(w, node.Machine())
	if err != nil {
		return err
	}
	if o.Upgrade != nil {
		return runUpgrade(w, node, r, o)
	}
	if err := o.parse(r.loaded.object); err != nil {
		return fmt.Errorf("%s runs %s: %w", subject, r.loaded.object.File.Text, err)
	}
	if o.writesMap() || o.Set != nil {
		sim.State[deliveries](w).noteWrite(subject)
	}
	s := step{options: o, env: env{w, node.Machine()}, loaded: r.loaded}
	phases := []func() error{s.setVariables, s.checkVariables}
	if o.Map != nil {
		s.m = s.loaded.maps[o.Map.Text]
		phases = append(phases, s.delete, s.put, s.check)
	}
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

// match is a row with its names resolved.
type match struct {
	key, value ctype.Bits
	program    string
}

func (s *step) resolve(r row) (m match, err error) {
	if m.program = r.program; r.key != nil {
		m.key, err = r.key.Resolve(s.env)
	}
	if err == nil && r.value != nil {
		m.value, err = r.value.Resolve(s.env)
	}
	return m, err
}

func (m match) matches(e entry) bool {
	return m.key.Matches(e.key) && m.value.Matches(e.value) && (m.program == "" || m.program == e.program)
}

func keep(entries []entry, wanted func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !wanted(e) })
}

func (s *step) delete() error {
	if !s.Clear && s.deletes == nil {
		return nil
	}
	entries, err := s.m.entries()
	if err != nil {
		return err
	}
	var matches []match
	for _, r := range s.deletes {
		m, err := s.resolve(r)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(entries, m.matches) {
			return &sim.Mismatch{Want: fmt.Sprintf("an entry %s to delete from %s", r.source, s.Map.Text), Got: s.m.describe(entries)}
		}
		matches = append(matches, m)
	}
	for _, e := range entries {
		if s.Clear || slices.ContainsFunc(matches, func(m match) bool { return m.matches(e) }) {
			if err := s.m.remove(e.key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *step) put() error {
	for _, r := range s.puts {
		m, err := s.resolve(r)
		if err != nil {
			return err
		}
		if err := s.m.put(entry{m.key.Data, m.value.Data, m.program}); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) check() error {
	if s.Rows == nil && s.has == nil && s.lacks == nil {
		return nil
	}
	entries, err := s.m.entries()
	if err != nil {
		return err
	}
	mismatch := func(want string, got []entry) error {
		return &sim.Mismatch{Want: want + " in " + s.Map.Text, Got: s.m.describe(got)}
	}
	if s.Rows != nil && *s.Rows != len(entries) {
		return mismatch(fmt.Sprintf("%d entries", *s.Rows), entries)
	}
	for i, r := range slices.Concat(s.has, s.lacks) {
		m, err := s.resolve(r)
		if err != nil {
			return err
		}
		switch found, wanted := keep(entries, m.matches), i < len(s.has); {
		case wanted && len(found) == 0:
			if sameKey := keep(entries, match{key: m.key}.matches); len(sameKey) > 0 {
				entries = sameKey
			}
			return mismatch("an entry "+r.source.String(), entries)
		case !wanted && len(found) > 0:
			return mismatch("no entry "+r.source.String(), found)
		}
	}
	return nil
}

func (s *step) variable(a assignment) (want ctype.Bits, got []byte, err error) {
	if want, err = a.Resolve(s.env); err != nil {
		return want, nil, err
	}
	got = make([]byte, len(want.Data))
	return want, got, s.loaded.collection.Variables[a.name].Get(got)
}

func (s *step) setVariables() error {
	for _, a := range s.sets {
		want, old, err := s.variable(a)
		if err == nil {
			err = s.loaded.collection.Variables[a.name].Set(want.Over(old))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *step) checkVariables() error {
	for _, a := range s.variables {
		want, got, err := s.variable(a)
		if err != nil {
			return err
		}
		if !want.Matches(got) {
			return &sim.Mismatch{Want: a.name + " = " + a.Source.String(), Got: ctype.Format(s.loaded.object.variableType(a.name), got).String()}
		}
	}
	return nil
}
