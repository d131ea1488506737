package ipsec

import (
	"fmt"
	"slices"
	"time"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// operator keeps the key's list of generations.
type operator struct {
	process     seam.Process
	keys, nodes seam.Cache
	queue       seam.Queue
	// idleSince is when the last node moved on from each generation.
	idleSince map[generationID]time.Duration
}

type generationID struct {
	keyUID string
	number int64
}

// StartOperator starts this system's part of the operator.
func StartOperator(p seam.Process) {
	o := &operator{process: p}
	o.queue = p.Queue("key", func(string) error { return o.reconcile() })
	o.keys = p.Client().Watch(KindKey, func(seam.Event) { o.wake() })
	o.nodes = p.Client().Watch(seam.KindNode, func(e seam.Event) {
		rotating := len(seam.Status[KeyStatus](o.keys.Get(KeyName)).Generations) > 1
		if rotating && !AnnouncementOf(e.Old).equal(AnnouncementOf(e.New)) {
			o.wake()
		}
	})
	o.nodes.OnSynced(o.wake)
}

func (o *operator) wake() { o.queue.Add(KeyName) }

func (o *operator) reconcile() error {
	key := o.keys.Get(KeyName)
	if key == nil {
		return nil
	}
	status := seam.Status[KeyStatus](key)
	next := accept(key, o.retire(key.UID, status.Generations))
	if next.Reason == status.Reason && slices.Equal(next.Generations, status.Generations) {
		return nil
	}
	_, err := seam.Mutate(o.process.Client(), KindKey, KeyName, func(live *seam.Object) *seam.Object {
		if live.ResourceVersion != key.ResourceVersion {
			return nil // its event is on the way
		}
		return seam.WithStatus(live, next)
	})
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("write the key's status: %w", err)
	}
	return nil
}

// accept adds the key's spec as a new generation, or says why not.
func accept(key *seam.Object, generations []Generation) KeyStatus {
	spec := seam.Spec[KeySpec](key)
	status := KeyStatus{Generations: generations}
	holder := slices.IndexFunc(generations, func(g Generation) bool { return int(g.SPI) == spec.SPI })
	switch {
	case spec.SPI < 1 || spec.SPI > datapath.MaxKey:
		status.Reason = ReasonInvalidSPI
	case spec.Secret == "":
		status.Reason = ReasonEmptySecret
	case holder < 0:
		status.Generations = append(status.Generations, Generation{Number: key.Generation, SPI: uint8(spec.SPI), Secret: spec.Secret})
	case holder < len(generations)-1 || generations[holder].Secret != spec.Secret:
		status.Reason = ReasonSPIInUse
	}
	return status
}

// retire returns a copy of the list in which generations that have been idle for
// KeyGrace are retired, and retired ones that no node announces are gone.
func (o *operator) retire(keyUID string, generations []Generation) []Generation {
	if !o.nodes.Synced() {
		return slices.Clone(generations)
	}
	now := o.process.Clock().Now()
	idleSince := map[generationID]time.Duration{}
	var kept []Generation
	for i, g := range generations {
		announced, needed := o.use(keyUID, g.Number)
		if !g.Retired && !needed && i < len(generations)-1 {
			id := generationID{keyUID, g.Number}
			since, ok := o.idleSince[id]
			if !ok {
				since = now
				o.process.Clock().AfterFunc(KeyGrace, o.wake)
			}
			idleSince[id] = since
			g.Retired = now-since >= KeyGrace
		}
		if !g.Retired || announced {
			kept = append(kept, g)
		}
	}
	o.idleSince = idleSince
	return kept
}

// use reports whether any node announces a generation, and whether any has yet
// to move past it.
func (o *operator) use(keyUID string, generation int64) (announced, needed bool) {
	for _, node := range o.nodes.List() {
		a := AnnouncementOf(node)
		announced = announced || a.has(keyUID, generation)
		needed = needed || a.KeyUID == keyUID && a.Sending <= generation
	}
	return announced, needed
}
