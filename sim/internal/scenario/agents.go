package scenario

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/service"
)

// MaxRealAdvance bounds the sum of all advances in a cluster with agents, where they really wait.
const MaxRealAdvance = 3 * time.Minute

// IsProcess reports whether a name is that of a process in the scenario's cluster.
func (sc *Scenario) IsProcess(name ref.Ref) bool {
	return name.IsProcess() || sc.Agents.Named(name.Kind) != nil
}

// ProcessesOn returns the processes that a node runs, but for its CNI calls.
func (sc *Scenario) ProcessesOn(node string) (processes []ref.Ref) {
	if len(sc.Agents) == 0 {
		return []ref.Ref{ref.Agent(node)}
	}
	for _, a := range sc.Agents {
		if !a.Once() {
			processes = append(processes, a.Process(node))
		}
	}
	return processes
}

// ProcessesOnce returns the processes that run once for the whole cluster.
func (sc *Scenario) ProcessesOnce() (processes []ref.Ref) {
	if len(sc.Agents) == 0 {
		return []ref.Ref{ref.Operator}
	}
	for _, a := range sc.Agents {
		if a.Once() {
			processes = append(processes, a.Process(""))
		}
	}
	return processes
}

// realProcess reads the name of a process in a cluster with agents.
func (p *parser) realProcess(v *yamldoc.Value) (ref.Ref, error) {
	process := ref.Parse(v.Text)
	a := p.agents.Named(process.Kind)
	if a == nil || v.Kind != yamldoc.Scalar || process.String() != v.Text || a.Once() != (process.Name == "") {
		var known []string
		for _, a := range p.agents {
			known = append(known, a.Process("NODE").String())
		}
		return process, v.Errorf("%s is not a process of this cluster: want %s or cni/POD", v, strings.Join(known, ", "))
	}
	if !a.Once() {
		p.names.useLater(v, ref.Node(process.Name))
	}
	return process, nil
}

// relaunch reads the options of start and restart for a real process. Changes add up, from step to step.
func (p *parser) relaunch(a *agents.Agent, process ref.Ref, options *yamldoc.Value) (_ *agents.Launch, err error) {
	if len(options.Entries) == 0 {
		return nil, nil
	}
	launch := p.launches[process]
	if launch == nil {
		launch = &a.Launch
	}
	p.launches[process], err = launch.Changed(options, a.Once())
	return p.launches[process], err
}

// checkRealRelease refuses the forms of release that a real client decides for itself.
func checkRealRelease(r *Release, options *yamldoc.Value) error {
	switch {
	case r.Deletes != "":
		return options.Get("deletes").Errorf("a real agent orders a relist itself: recent client-go puts deletes first, and last with KUBE_FEATURE_InOrderInformers=false in its env")
	case r.As == "relist" && (r.Count > 0 || len(r.Only) > 0):
		return options.Get("as").Errorf("a real agent gets a relist whole, so it cannot go with count or only")
	}
	return nil
}

// realTargets returns what the faults of a real process can be narrowed to.
func (p *parser) realTargets(a *agents.Agent) []string {
	targets := []string{Any, ref.KindAPI}
	if !a.Once() {
		targets = append(targets, ref.KindTable)
		for _, name := range slices.Concat(agents.KernelTables, p.agents.Maps()) {
			targets = append(targets, ref.Table(name).String())
		}
	}
	for _, name := range p.KindNames() {
		targets = append(targets, ref.API(name).String())
	}
	return targets
}

var (
	apiName     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	serviceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
)

// checkAPIName refuses a name that the real API server would.
func checkAPIName(at *yamldoc.Value, object ref.Ref) error {
	switch {
	case object.Kind == ref.KindService && (!serviceName.MatchString(object.Name) || object.Name == "kubernetes"):
		return at.Errorf("%q cannot name a Service: use up to 63 lower-case letters, digits and dashes, starting with a letter, and not kubernetes", object.Name)
	case object.Kind == seam.KindNode && len(object.Name) > 63, !apiName.MatchString(object.Name):
		return at.Errorf("%q is not a name that Kubernetes takes: use lower-case letters, digits, dots and dashes, up to 63 for a node", object.Name)
	}
	return nil
}

// checkRealWrite refuses a step's write to an object that a cluster with agents cannot make.
func (p *parser) checkRealWrite(subject, options *yamldoc.Value, o *seam.Object) error {
	switch {
	case len(p.agents) == 0:
		return nil
	case o.Kind == ref.KindEndpointSlice:
		return subject.Errorf("netchurn writes each EndpointSlice from its Service and the pods: change those, or hold the kind")
	case o.Kind == ref.KindService:
		if err := service.Check(o); err != nil {
			return options.Errorf("%v", err)
		}
	}
	return checkAPIName(subject, ref.Ref{Kind: o.Kind, Name: o.Name})
}

// checkRealCluster refuses the fields of a cluster that do not go with agents.
func checkRealCluster(cluster *yamldoc.Value) error {
	if v := cluster.Get("operator"); given(v) {
		return v.Errorf("a cluster with agents has no operator: give an agent runs: once, and stop it in a step")
	}
	if nodes := cluster.Get("nodes"); given(nodes) {
		for _, item := range nodes.Items {
			if err := checkAPIName(item, ref.Node(item.Text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMoves reads the steps of the agents' moves, with samples for their placeholders.
func checkMoves(sc *Scenario) error {
	kinds := slices.DeleteFunc(sc.Language.KindNames(), func(kind string) bool { return kind == ref.KindEndpointSlice })
	for _, a := range sc.Agents {
		for _, move := range a.Moves {
			samples, err := move.Samples(kinds)
			for i := 0; err == nil && i < len(samples); i++ {
				_, err = newParser(sc, newReading()).steps(samples[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ProgramNames returns, sorted, the names for which --program may change what the scenario runs.
func (sc *Scenario) ProgramNames() []string {
	if len(sc.Agents) == 0 {
		return nil
	}
	names := tools.Names()
	for _, a := range sc.Agents {
		names = append(names, a.ProgramName())
	}
	for _, launch := range launches(sc.Steps) {
		names = append(names, launch.ProgramName())
	}
	if plugins := PluginsOf(sc.Settings); plugins != nil {
		for _, path := range plugins.PluginPaths() {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// launches returns those that steps give to real processes.
func launches(steps []Step) (all []*agents.Launch) {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case *Together:
			all = append(all, launches(action.Steps)...)
		case *Signal:
			if action.Launch != nil {
				all = append(all, action.Launch)
			}
		}
	}
	return all
}
