package explore

import (
	"context"
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// generatedCapacity bounds the nodes plus pods of a generated run, with room
// for those that a system's moves bring.
const generatedCapacity = 32

// bench is one goroutine's cluster, built when it is first needed and then reused.
type bench struct {
	registry  *scenario.Registry
	bugs      seam.Bugs
	capacity  int
	fullTrace bool
	lab       *lab.Lab
	// serves says which systems and files have left their mark on the lab.
	serves string
}

func (s *search) newBench() bench {
	b := bench{registry: s.Registry, bugs: s.Bugs}
	for _, sc := range s.Scenarios {
		b.capacity = max(b.capacity, sc.Capacity)
	}
	if len(s.Scenarios) == 0 {
		b.capacity = generatedCapacity
	}
	return b
}

func (b *bench) start(ctx context.Context, sc *scenario.Scenario, options runner.Options) (*runner.Run, error) {
	if err := b.prepare(sc); err != nil {
		return nil, err
	}
	options.InvariantsOnly, options.Terse = true, !b.fullTrace
	return runner.Start(ctx, b.lab, sc, options), nil
}

// prepare resets the lab. Programs stay attached through that, so a scenario with
// other systems, or a cluster that loads other files, gets a new one.
func (b *bench) prepare(sc *scenario.Scenario) (err error) {
	bare := *sc
	bare.Doc = sc.Doc.Without("steps")
	serves := strings.Join(bare.NamedFiles(), " ")
	for _, system := range sc.Language.Systems {
		serves += " " + system.Name
	}
	if b.lab != nil && serves == b.serves {
		if err := b.lab.Reset(); err != nil {
			return fmt.Errorf("reset the cluster: %w", err)
		}
		return nil
	}
	if err := b.close(); err != nil {
		return err
	}
	b.serves = serves
	b.lab, err = lab.New(cluster.Options{Capacity: b.capacity, Reuse: true})
	return err
}

// play runs a whole story. One that is not valid fails with the symptom error.
func (b *bench) play(ctx context.Context, st story, options runner.Options) *outcome {
	sc, err := b.registry.Parse(st.document())
	if err != nil {
		return &outcome{story: st, failure: refusal(err)}
	}
	run, err := b.start(ctx, sc, options)
	if err != nil {
		return &outcome{err: err}
	}
	defer run.Close()
	clashed := false
	for _, step := range sc.Steps {
		ok := run.Step(step)
		if clashed = clashed || clash(run.World()); !ok {
			break
		}
	}
	run.Converge()
	o := summarize(run, st)
	o.clashed = clashed
	return o
}

func (b *bench) options() runner.Options { return runner.Options{Bugs: b.bugs} }

func refusal(err error) *result.Failure {
	return &result.Failure{Symptom: result.SymptomError, Title: "read the scenario", Problem: err.Error()}
}

// summarize leaves out the steps that a failure kept from running.
func summarize(run *runner.Run, st story) *outcome {
	result := run.Result()
	st.steps = st.steps[:min(len(st.steps), result.Steps)]
	return &outcome{story: st, failure: result.Failure, steps: result.Steps, packets: result.Packets, reached: reachedBy(result.Events)}
}

// clash reports whether two machines have one address.
func clash(w sim.World) bool {
	nodes := w.Nodes()
	for i, one := range nodes {
		for _, other := range nodes[:i] {
			a, b := one.Machine().Addresses(), other.Machine().Addresses()
			if a.IP == b.IP || a.IPv6 == b.IPv6 || a.RouterIP == b.RouterIP {
				return true
			}
		}
	}
	return false
}

func (b *bench) close() error {
	if b.lab == nil {
		return nil
	}
	lab := b.lab
	b.lab = nil
	return lab.Close()
}
