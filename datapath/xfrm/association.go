package xfrm

import (
	"errors"
	"math"
	"strings"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/espstate"
	"github.com/netchurn/netchurn/seam"
)

const replayWindow = espstate.ReplayWindow

// window remembers which of the latest sequence numbers have arrived.
type window struct {
	top  uint32
	seen uint32 // bit N stands for top-N
}

func (w *window) fresh(seq uint32) bool {
	return seq > w.top || seq != 0 && w.top-seq < replayWindow && w.seen&(1<<(w.top-seq)) == 0
}

func (w *window) record(seq uint32) {
	if seq > w.top {
		w.seen <<= seq - w.top
		w.top = seq
	}
	w.seen |= 1 << (w.top - seq)
}

// association is a state of the user-space engine.
type association struct {
	State
	key    *wire.ESPKey
	sent   uint32
	window window
}

var errSequenceSpent = errors.New("the state has no sequence number left")

func (a *association) takeSequence() (uint32, error) {
	if a.sent == math.MaxUint32 {
		return 0, errSequenceSpent
	}
	a.sent++
	return a.sent, nil
}

type associations map[StateKey]*association

func (s associations) Get(key StateKey) (State, error) {
	if a := s[key]; a != nil {
		return a.State, nil
	}
	return State{}, seam.ErrNotFound
}

func (s associations) Put(key StateKey, state State) error {
	espKey, err := validateState(key, state)
	if err != nil {
		return err
	}
	state.Key = strings.ToLower(state.Key) // as the kernel's reads back
	s[key] = &association{State: state, key: espKey}
	return nil
}

func (s associations) Delete(key StateKey) error {
	delete(s, key)
	return nil
}

func (s associations) List() ([]seam.Row[StateKey, State], error) {
	rows := make([]seam.Row[StateKey, State], 0, len(s))
	for key, a := range s {
		rows = append(rows, seam.Row[StateKey, State]{Key: key, Value: a.State})
	}
	return rows, nil
}

func (s associations) takeSequence(key StateKey) (uint32, error) {
	if a := s[key]; a != nil {
		return a.takeSequence()
	}
	return 0, seam.ErrNotFound
}

func (s associations) flush() error {
	clear(s)
	return nil
}
