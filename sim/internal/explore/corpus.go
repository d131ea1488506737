package explore

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// mostEntries bounds the corpus, and mostLeads the sightings that are kept of each entry.
	mostEntries, mostLeads = 1024, 6
	// longestStem bounds the steps that a run takes over from another.
	longestStem = 40
	// rivals is how many leads are drawn for the rarest to be followed.
	rivals = 6
)

// entry is a run that passed and showed a behaviour that none had before.
type entry struct {
	// start has the cluster and no steps. Steps are kept as text, which is a tenth of the size.
	start draft
	steps []string
	story
	leads []lead
	// file holds it, if it has been saved.
	file string
}

// story is how a run's steps were drawn.
type story struct {
	// Cluster is a hash of the cluster's file, if the search had one.
	Cluster string `yaml:"cluster"`
	// Focus is the system on which the run concentrated, and Slow says that it had slow moves.
	Focus string `yaml:"focus"`
	Slow  bool   `yaml:"slow"`
	// Cuts are the numbers of steps after which no move was half made. The first follows the set-up.
	Cuts    []int    `yaml:"cuts"`
	Changes []change `yaml:"changes"`
}

// change is a move that was drawn after so many steps. With that seed the move
// makes the same choices. In another cluster it gives what makes sense there, which a copy of the steps may not.
type change struct {
	After int    `yaml:"after"`
	Move  string `yaml:"move"`
	Seed  uint32 `yaml:"seed"`
}

// lead is a place in an entry from which to search on.
type lead struct {
	sighting
	followed int
}

// corpus is what a search has learnt. It changes only as outcomes are read.
type corpus struct {
	entries []*entry
	// runs counts those that showed each behaviour. Behaviours that share a place count as one.
	runs  [1 << 18]uint16
	known int
	// effects are kept apart by the focus of the runs, since most come from one system.
	effects map[string]effects
	// unplayed are the saved entries that this search has yet to play, and dropped the files of those that it no longer keeps.
	unplayed []*entry
	dropped  []string
	// files counts those of the folder.
	files int
}

// recipe says what a generated run is made from. With no parent, it is made from nothing.
type recipe struct {
	parent *entry
	// at is the step of the parent that showed something rare.
	at  int
	how derivation
	// borrowed are the changes of a splice.
	borrowed []change
	effects  map[string]effects
}

// derivation is a way to make a run from its parent.
type derivation int

const (
	// extend takes the parent's steps through the rare one, and draws new ones from there.
	extend derivation = iota
	// mutate takes those before it, and then makes the parent's changes under other disturbances.
	mutate
	// splice is like extend, but goes on with the changes of another entry.
	splice
	// resume takes all steps of a saved entry, and no more.
	resume
)

func (c *corpus) count(b behaviour) *uint16 { return &c.runs[uint64(b)%uint64(len(c.runs))] }

// learn takes in a generated run. One that failed is not kept, since its offspring would fail alike.
func (c *corpus) learn(o *outcome, random *rand.Rand) {
	if merged, grew := c.effects[o.entry.Focus].merged(o.effects); grew {
		c.effects = maps.Clone(c.effects)
		c.effects[o.entry.Focus] = merged
	}
	var leads []lead
	for _, s := range o.sightings {
		runs := c.count(s.behaviour)
		if *runs == 0 {
			if o.failure != nil || s.step > longestStem {
				continue
			}
			c.known++
			if i := slices.IndexFunc(leads, func(l lead) bool { return l.step == s.step }); i < 0 {
				leads = append(leads, lead{sighting: s})
			} else if s.bare {
				leads[i].sighting = s
			}
		}
		*runs = min(*runs, math.MaxUint16-1) + 1
	}
	if len(leads) == 0 {
		if o.failure == nil {
			c.drop(o.entry)
		}
		return
	}
	random.Shuffle(len(leads), func(i, j int) { leads[i], leads[j] = leads[j], leads[i] })
	slices.SortStableFunc(leads, bareFirst)
	o.entry.leads = slices.Clone(leads[:min(len(leads), mostLeads)])
	if len(c.entries) < mostEntries {
		c.entries = append(c.entries, o.entry)
		return
	}
	stalest := slices.Index(c.entries, slices.MaxFunc(c.entries, func(a, b *entry) int { return c.wear(c.freshest(a)) - c.wear(c.freshest(b)) }))
	c.drop(c.entries[stalest])
	c.entries[stalest] = o.entry
}

func bareFirst(a, b lead) int {
	switch {
	case a.bare == b.bare:
		return 0
	case a.bare:
		return -1
	}
	return 1
}

func (c *corpus) drop(e *entry) {
	if e.file != "" {
		c.dropped = append(c.dropped, e.file)
	}
}

// wear rises as a behaviour turns out to be common, and as the search makes use of it.
func (c *corpus) wear(l *lead) int { return int(*c.count(l.behaviour)) + l.followed }

func (c *corpus) freshest(e *entry) *lead {
	best := &e.leads[0]
	for i := range e.leads {
		if c.wear(&e.leads[i]) < c.wear(best) {
			best = &e.leads[i]
		}
	}
	return best
}

// recipe plans a run, which has a parent with the given chance in percent. Saved entries take every other run until all are played.
func (c *corpus) recipe(random *rand.Rand, slow bool, derivedChance int) recipe {
	r := recipe{effects: c.effects}
	if len(c.unplayed) > 0 && random.IntN(2) == 0 {
		r.parent, r.how, c.unplayed = c.unplayed[0], resume, c.unplayed[1:]
		return r
	}
	if random.IntN(100) >= derivedChance {
		return r
	}
	parent, l := c.rareLead(random, slow)
	if random.IntN(2) == 0 {
		parent, l = c.rarestDeed(slow)
	}
	if parent == nil {
		return r
	}
	l.followed++
	r.parent, r.at, r.how = parent, l.step, [...]derivation{extend, extend, mutate, mutate, splice}[random.IntN(5)]
	if r.how == splice {
		if donor, l := c.rareLead(random, slow); donor != nil {
			r.borrowed = donor.changesFrom(donor.cutBefore(l.step))
		}
	}
	return r
}

// rareLead draws a lead that is little worn, of an entry that is slow or is not. It may find none.
func (c *corpus) rareLead(random *rand.Rand, slow bool) (best *entry, bestLead *lead) {
	for try, found := 0, 0; try < 8*rivals && found < rivals && len(c.entries) > 0; try++ {
		e := c.entries[random.IntN(len(c.entries))]
		if e.Slow != slow {
			continue
		}
		if l := c.freshest(e); best == nil || c.wear(l) < c.wear(bestLead) {
			best, bestLead = e, l
		}
		found++
	}
	return best, bestLead
}

// rarestDeed returns the least worn of the bare leads. It may find none.
func (c *corpus) rarestDeed(slow bool) (best *entry, bestLead *lead) {
	for _, e := range c.entries {
		for i := range e.leads {
			if l := &e.leads[i]; l.bare && e.Slow == slow && (best == nil || c.wear(l) < c.wear(bestLead)) {
				best, bestLead = e, l
			}
		}
	}
	return best, bestLead
}

// cutBefore returns the number of steps that came before the change which led to a step. Those
// of the cluster's file always count.
func (e *entry) cutBefore(step int) (cut int) {
	drawn := 0
	for _, c := range e.Changes {
		if c.After < step {
			drawn = c.After
		}
	}
	for i, at := range e.Cuts {
		if at <= drawn || i == 0 {
			cut = at
		}
	}
	return cut
}

// cutAfter returns the first cut that keeps a step.
func (e *entry) cutAfter(step int) int {
	if i := slices.IndexFunc(e.Cuts, func(at int) bool { return at >= step }); i >= 0 {
		return e.Cuts[i]
	}
	return len(e.steps)
}

func (e *entry) changesFrom(cut int) []change {
	if i := slices.IndexFunc(e.Changes, func(c change) bool { return c.After >= cut }); i >= 0 {
		return e.Changes[i:]
	}
	return nil
}
