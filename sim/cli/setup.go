package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// setup is what the commands that run scenarios share: which kernel, which ESP
// engine, which bugs and which programs.
type setup struct {
	program   program
	kernel    string
	inputs    []string
	esp       string
	bugNames  []string
	overrides []override

	registry *scenario.Registry
	bugs     seam.Bugs
}

func (s *setup) addKernelFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.kernel, "kernel", "", "run in a QEMU guest, which needs no root: auto, or the `PATH` of a kernel image")
	addInputFlag(cmd, &s.inputs)
	cmd.Flags().StringVar(&s.esp, "esp", "", "the ESP `ENGINE`: kernel or software (default: the kernel's, if it has one)")
	_ = cmd.RegisterFlagCompletionFunc("esp", cobra.FixedCompletions([]string{"kernel", "software"}, cobra.ShellCompDirectiveNoFileComp))
}

func (s *setup) addBugFlag(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&s.bugNames, "bug", nil, "switch the bug `NAME` back on; '"+s.program.name+" bugs' lists them")
	_ = cmd.RegisterFlagCompletionFunc("bug", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		if s.prepare() != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return s.registry.All.BugNames(), cobra.ShellCompDirectiveNoFileComp
	})
}

// prepare checks the flags. It needs no privileges.
func (s *setup) prepare() (err error) {
	if !slices.Contains([]xfrm.Engine{xfrm.None, xfrm.Kernel, xfrm.Software}, xfrm.Engine(s.esp)) {
		return fmt.Errorf("--esp is kernel or software, not %q", s.esp)
	}
	for _, input := range s.inputs {
		if _, err := os.Stat(input); err != nil {
			return fmt.Errorf("--input: %w", err)
		}
	}
	if s.registry, err = scenario.NewRegistry(systems.Extend(systems.With(xfrm.Engine(s.esp)), s.program.systems)...); err != nil {
		return err
	}
	s.bugs = seam.Bugs{}
	for _, name := range s.bugNames {
		if known := s.registry.All.BugNames(); !slices.Contains(known, name) {
			return fmt.Errorf("unknown bug %q%s; '%s bugs' lists them", name, yamldoc.Suggest(name, known), s.program.name)
		}
		s.bugs[name] = true
	}
	return nil
}

// load is read for a command that has no scenarios but these.
func (s *setup) load(cmd *cobra.Command, paths []string) ([]*scenario.Scenario, error) {
	scenarios, err := s.read(cmd, paths)
	if err != nil {
		return nil, err
	}
	return scenarios, checkOverrides(s.overrides, scenarios)
}

// read reads scenarios, and prints what is wrong with them.
func (s *setup) read(cmd *cobra.Command, paths []string) ([]*scenario.Scenario, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	scenarios, err := s.registry.Load(paths...)
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), err)
		return nil, exitUsage
	}
	return scenarios, nil
}

// ready returns the ESP engine that will run, or prints why nothing can.
func (s *setup) ready(cmd *cobra.Command) (esp string, err error) {
	if err := features.Privileges(); err != nil {
		return "", failWith(cmd, exitUnavailable, err)
	}
	engine, err := xfrm.Engine(s.esp).Resolve()
	if err != nil {
		return "", failWith(cmd, exitUnavailable, fmt.Errorf("%w; use --esp software, or --kernel auto", err))
	}
	return string(engine), nil
}

// inGuest runs the command line again in a guest.
func (s *setup) inGuest(cmd *cobra.Command, paths []string, scenarios []*scenario.Scenario, outputs ...string) error {
	named := slices.Clone(paths)
	for _, sc := range scenarios {
		named = slices.Concat(named, sc.NamedFiles(), sc.Programs())
	}
	for _, o := range s.overrides {
		named = append(named, o.path)
	}
	slices.Sort(named)
	outputs = slices.DeleteFunc(outputs, func(path string) bool { return path == "" })
	self, err := os.Executable()
	if err != nil {
		return failWith(cmd, exitUnavailable, fmt.Errorf("find this program: %w", err))
	}
	return runInGuest(cmd, guest.Options{
		Kernel:  s.kernel,
		Program: self,
		Args:    withoutKernelFlag(cmd, os.Args[1:]),
		// A scenario's programs inherit these on the host too.
		Env:    os.Environ(),
		Inputs: s.inputs,
		// The command reports a missing file in its own words.
		Named:   existing(slices.Compact(named)),
		Outputs: outputs,
	})
}

func needsPaths(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("name a scenario file or a folder of them; '%s init DIR' writes one", cmd.Root().Name())
	}
	return nil
}

// completeScenarios makes the shell offer scenario files and folders.
func completeScenarios(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
