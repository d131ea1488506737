package scenario

import (
	"sync"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// ParseStep reads a step that is not part of the file, from the inside of a flow
// map. It does not know which objects exist. A repeat gives several steps.
func (sc *Scenario) ParseStep(text string) ([]Step, error) {
	v, err := sc.Language.scanned.parse(sc.File, text)
	if err != nil {
		return nil, err
	}
	return sc.StepsOf(v)
}

// StepsOf is ParseStep for a step that is a value already.
func (sc *Scenario) StepsOf(v *yamldoc.Value) ([]Step, error) {
	return newParser(sc, newReading()).step(v)
}

// ValueOf returns a typed step as a scenario would have it.
func ValueOf(step sim.Step) *yamldoc.Value {
	o := step.Object
	head := yamldoc.NewMap().With(step.Verb, yamldoc.Text(o.Ref()))
	return yamldoc.Merge(head, yamldoc.EncodeSet(append(Pointers(o.Spec), &Metadata{o.Labels, o.Finalizers})...))
}

// scanned remembers the YAML of recent steps, since the explorer draws the same
// ones again and again. Values never change, so runs can share them.
type scanned struct {
	mu     sync.Mutex
	values map[[2]string]*yamldoc.Value
}

func (s *scanned) parse(file, text string) (*yamldoc.Value, error) {
	const most = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{file, text}
	if v := s.values[key]; v != nil {
		return v, nil
	}
	docs, err := yamldoc.Parse(file, []byte("{"+text+"}"))
	if err != nil {
		return nil, err
	}
	if s.values == nil || len(s.values) == most {
		s.values = map[[2]string]*yamldoc.Value{}
	}
	s.values[key] = docs[0]
	return docs[0], nil
}
