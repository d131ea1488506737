// Package explore searches for scenarios that break an invariant, and shrinks them.
//
//  1. Workers play numbered runs, each on its own player.Player. The seed, the number
//     and the corpus decide all choices of a run.
//  2. A run is generated (generate.go), is a variation of a given scenario (vary.go), or is
//     a given scenario with one crash (crashes.go). Its steps are kept as a draft.
//  3. The generator chooses each step against the live cluster. It draws changes, such as
//     deleting a pod, and patterns, which make changes during a disturbance such as a hold.
//  4. Outcomes are read in the order of their numbers. A run that shows a new behaviour
//     (novelty.go) joins the corpus, from which later runs are derived (derive.go).
//  5. A failure with a new signature is shrunk: edits propose simpler drafts, and one is kept
//     if it has the same signature.
//  6. If no earlier Finding has its cause, it is written, and replayed on a fresh cluster.
//
// Real agents are not exact, so their runs are read as they end (realtime.go), and their causes
// are told apart by the defects in the kernel's state (inquiry.go).
//
// The package knows the systems only through package sim, and no choice that it makes in
// a run depends on which bugs are switched on.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Options describe a search. Only Registry is required, but with neither Runs
// nor For a search without Crashes goes on until its context ends.
type Options struct {
	Registry *scenario.Registry
	Bugs     seam.Bugs
	// Scenarios, if any, are varied in turn. Otherwise runs are generated.
	Scenarios []*scenario.Scenario
	// Cluster, unless nil, is where every generated run starts: its cluster, and then its steps.
	Cluster *scenario.Scenario
	// Known are scenarios that say how they fail. Their causes are counted, and are no findings.
	Known []*scenario.Scenario
	// Patience is how long a failure of real agents is given to heal: DefaultPatience if 0.
	Patience time.Duration
	// Crashes tries a crash before every write of the scenarios.
	Crashes bool

	// NoFeedback makes every generated run from nothing, and none from an earlier one.
	NoFeedback bool
	// CorpusDir, unless empty, is the folder from which feedback resumes, and to which it is saved.
	CorpusDir string

	// Seed, with Workers and the corpus, decides all runs. Without feedback, it does so alone.
	Seed uint64
	// Runs bounds the numbers of the runs, over all shards together.
	Runs int
	// For is how long new runs are started. Shrinking may take 30 s more, or minutes for real agents.
	For time.Duration
	// Shard, from 0, takes every Shards-th run.
	Shard, Shards int
	// Workers is the number of clusters: if 0, one for each CPU, or several for real agents.
	Workers int
	// NoSlowMoves leaves out the moves that are marked as slow.
	NoSlowMoves bool

	// MaxFailures ends the search at that many causes, unless it is 0.
	MaxFailures int
	// KeepGoing goes on once every bug of Bugs has been reproduced.
	KeepGoing bool
	// Out is the folder for failing scenarios. If it is empty, none is written.
	Out string

	// Progress is called after each run and each try at shrinking, and Found once
	// for each cause. No two calls overlap.
	Progress func(*Report)
	Found    func(*Finding)
}

// sources are the scenarios that runs are made from.
func (o *Options) sources() []*scenario.Scenario {
	if o.Cluster != nil {
		return []*scenario.Scenario{o.Cluster}
	}
	return o.Scenarios
}

// InRealTime reports whether the search is of real agents.
func (o *Options) InRealTime() bool {
	return slices.ContainsFunc(o.sources(), func(sc *scenario.Scenario) bool { return len(sc.Agents) > 0 })
}

// Report is the state of a search.
type Report struct {
	Runs, Steps, Packets int
	// Verdicts counts the packets of all runs.
	Verdicts result.Tally
	// Warnings are those of each given scenario as it is written, or else of the search as
	// a whole. A single made-up run may well test little, so it has none of its own.
	Warnings []Warning
	// Planned is the number of runs that this shard has to do, or 0 for no bound.
	Planned int
	// Failing counts the runs that failed.
	Failing int
	// Unexplained counts the failed runs of real agents that have a defect which no finding or
	// known scenario has, as when the search ended before it had looked into them.
	Unexplained int
	// Derailed counts the runs in which a step of the scenario or of a saved run was not possible,
	// and Derailment tells of the first.
	Derailed   int
	Derailment string
	// Unplayed are the given scenarios that this shard should have tested, and did not.
	Unplayed []*scenario.Scenario
	// Lacking are the kernel features for want of which generated runs left moves out.
	Lacking []string
	Took    time.Duration
	// Shrinking is the length of the failing scenario at hand, or 0.
	Shrinking int
	Findings  []*Finding
	// Recognised has a finding for each known scenario, whose File is that scenario's.
	Recognised []*Finding
	Coverage   Coverage
	// Behaviours counts those that feedback has told apart, Kept the runs of its corpus, and
	// Resumed those that it began with.
	Behaviours, Kept, Resumed int
	Unread                    []Unread
}

// Gaps says what a search that ran to its end has left untested.
func (r *Report) Gaps() (gaps []string) {
	if r.Runs == 0 {
		return []string{"no run was made: give the search more time or more runs, or use fewer shards"}
	}
	if r.Runs == r.Derailed {
		return []string{"every run ended early, the first at " + r.Derailment}
	}
	if r.Unexplained > 0 {
		gaps = append(gaps, "not every failed run was looked into: give the search more time")
	}
	for _, sc := range r.Unplayed {
		gaps = append(gaps, fmt.Sprintf("%s:%d was never played: give the search more time or more runs", sc.File, sc.Doc.Pos.Line))
	}
	return gaps
}

// Warning is a warning of a scenario file, or of the search if File is empty.
type Warning struct {
	File string `json:"file,omitempty"`
	result.Warning
}

type search struct {
	Options
	Report
	began time.Time
	given []*given
	// player plans crashes and shrinks failures. Each worker gets another from newPlayer.
	player    player.Player
	newPlayer func() player.Player
	// plannedWorkers is the number for which runs are planned ahead. The machine has no say in it.
	plannedWorkers int
	// causes maps each signature seen so far to the findings that have had it.
	causes map[signature][]*Finding
	// corpus is nil unless runs are generated with feedback.
	corpus *corpus
	// unpinned has the warnings about maps that every run has had which passed.
	unpinned []result.Warning
}

// Explore searches until a bound of the options is reached or ctx ends, which is
// no error. The report is valid even with an error.
func Explore(ctx context.Context, newPlayer player.Factory, o Options) (*Report, error) {
	workers := runtime.GOMAXPROCS(0)
	if o.InRealTime() {
		workers *= realWorkersPerCPU
	}
	s := &search{Options: o, began: time.Now(), causes: map[signature][]*Finding{}, plannedWorkers: cmp.Or(o.Workers, 2)}
	s.Shards, s.Workers = max(o.Shards, 1), cmp.Or(o.Workers, workers)
	s.Known = s.knownFor()
	capacity := 0
	if o.Cluster != nil {
		capacity = o.Cluster.Capacity + generatedCapacity
	}
	for i, sc := range o.Scenarios {
		s.given = append(s.given, &given{Scenario: sc, first: i + 1})
		capacity = max(capacity, sc.Capacity)
	}
	capacity = cmp.Or(capacity, generatedCapacity)
	for _, sc := range s.Known {
		capacity = max(capacity, sc.Capacity)
	}
	s.newPlayer = func() player.Player { return newPlayer(capacity) }
	s.player, s.Coverage = s.newPlayer(), Coverage{Drops: Tally{}, Crashes: Tally{}}
	err := errors.Join(s.search(ctx), s.player.Close())
	if s.corpus != nil && o.CorpusDir != "" {
		err = errors.Join(err, s.saveCorpus())
	}
	if len(o.Scenarios) == 0 && s.Verdicts.Judged == 0 {
		s.Warnings = append(s.Warnings, Warning{Warning: result.Warning{Name: scenario.NothingJudged, Message: "the search judged no packet"}})
	}
	if o.Cluster != nil {
		for _, w := range s.unpinned {
			w.Line = o.Cluster.Doc.Pos.Line
			s.Warnings = append(s.Warnings, Warning{o.Cluster.File, w})
		}
	}
	s.Took, s.Unplayed = time.Since(s.began), s.unplayed()
	return &s.Report, err
}

func (s *search) search(ctx context.Context) (err error) {
	if s.Shard < 0 || s.Shard >= s.Shards {
		return fmt.Errorf("there is no shard %d of %d: they count from 0", s.Shard, s.Shards)
	}
	if err := checkMoves(s.Registry.Systems); err != nil {
		return err
	}
	if s.InRealTime() && slices.ContainsFunc(s.Scenarios, func(sc *scenario.Scenario) bool { return len(sc.Agents) == 0 }) {
		return errors.New("scenarios with agents run in real time, so they need a search of their own")
	}
	for _, sc := range s.Scenarios {
		for _, w := range s.player.Replay(ctx, sc, s.Bugs).Warnings {
			s.Warnings = append(s.Warnings, Warning{sc.File, w})
		}
	}
	plan, limit, err := s.plan(ctx)
	if err != nil || ctx.Err() != nil {
		return err
	}
	if limit > 0 {
		s.Planned = (limit - s.Shard + s.Shards - 1) / s.Shards
	}
	if s.InRealTime() {
		return s.searchInRealTime(ctx, plan, limit)
	}
	if err := s.learnKnown(ctx); err != nil {
		return err
	}
	workers := s.startWorkers(ctx, plan, limit)
	defer func() { err = errors.Join(err, workers.stop()) }()
	for o := workers.outcome(); o != nil && !o.abandoned; o = workers.outcome() {
		if o.derailed && o.given != nil {
			o = s.blameFile(ctx, o)
		}
		if o.err != nil {
			return fmt.Errorf("run %d: %w", o.number, o.err)
		}
		if s.count(o) {
			if err := s.investigate(ctx, o); err != nil {
				return err
			}
		}
		if s.progress(); s.enough() || ctx.Err() != nil {
			break
		}
	}
	return nil
}

// plan returns what plans a run, and the number of the last one, or 0.
func (s *search) plan(ctx context.Context) (_ planFunc, limit int, err error) {
	switch {
	case s.Crashes && len(s.Scenarios) == 0:
		return nil, 0, errors.New("trying every crash needs a scenario")
	case s.Crashes:
		points, err := s.planCrashes(ctx)
		return func(number int) playFunc {
			return func(ctx context.Context, p player.Player) *outcome {
				o := s.playCrash(ctx, p, points[number-1])
				o.given = points[number-1].given
				return o
			}
		}, min(len(points), cmp.Or(s.Options.Runs, len(points))), err
	case len(s.Scenarios) > 0:
		return func(number int) playFunc {
			return func(ctx context.Context, p player.Player) *outcome { return s.vary(ctx, p, number) }
		}, s.Options.Runs, nil
	case !s.NoFeedback:
		s.corpus = &corpus{effects: map[string]effects{}}
		if s.CorpusDir != "" {
			err = s.loadCorpus()
		}
	}
	return s.planGenerated, s.Options.Runs, err
}

// count adds a run to the report, and reports whether it failed.
func (s *search) count(o *outcome) (failed bool) {
	s.Report.Runs++
	s.Steps += o.steps
	s.Packets += o.packets
	s.Verdicts.Add(o.verdicts)
	s.Coverage.add(o.reached)
	if o.entry != nil {
		s.corpus.learn(o, s.random(-o.number))
		s.Behaviours, s.Kept = s.corpus.known, len(s.corpus.entries)
	}
	for _, name := range o.lacking {
		include(&s.Lacking, name)
	}
	if o.given != nil && !o.derailed {
		o.given.played = true
	}
	switch {
	case o.derailed:
		s.Derailed++
		s.Derailment = cmp.Or(s.Derailment, o.failure.Title+": "+o.failure.Error())
	case o.failure != nil:
		s.Failing++
		return true
	case s.Report.Runs-s.Failing-s.Derailed == 1:
		s.unpinned = o.unpinned
	default:
		s.unpinned = slices.DeleteFunc(s.unpinned, func(w result.Warning) bool { return !slices.Contains(o.unpinned, w) })
	}
	return false
}

func (s *search) progress() {
	s.Took = time.Since(s.began)
	if s.Progress != nil {
		s.Progress(&s.Report)
	}
}

func (s *search) enough() bool {
	if s.MaxFailures > 0 && len(s.Findings) >= s.MaxFailures {
		return true
	}
	for bug := range s.Bugs {
		if !slices.ContainsFunc(s.Findings, func(f *Finding) bool { return f.Reproduces(bug) }) {
			return false
		}
	}
	return len(s.Bugs) > 0 && !s.KeepGoing
}
