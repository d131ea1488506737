package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

func newToolsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tools [NAME...]",
		Short: "Build the pinned programs that scenarios with real agents need",
		Long: `Build the named programs, or all that are missing, into your cache. They are
unmodified, and at pinned versions: ` + strings.Join(tools.Names(), ", ") + `.

This needs Go and a C compiler, but not root. A run under sudo finds what you
have built. NETCHURN_TOOLS names another folder than the cache.`,
		ValidArgs: tools.Names(),
		RunE: func(cmd *cobra.Command, names []string) error {
			switch err := tools.Build(cmd.Context(), cmd.ErrOrStderr(), names...); {
			case errors.Is(err, tools.ErrUnknown):
				return err
			case errors.Is(err, context.Canceled):
				return failWith(cmd, exitInterrupted, err)
			case err != nil:
				return failWith(cmd, exitUnavailable, err)
			}
			return nil
		},
	}
}

// An override is one use of --program. Its path is absolute.
type override struct{ name, path string }

// addProgramFlag adds --program, which takes effect as it is parsed.
func addProgramFlag(cmd *cobra.Command, overrides *[]override) {
	cmd.Flags().Func("program", "take an agent's or a server's program from a file of your own, as `NAME=PATH`; may be repeated", func(value string) error {
		name, path, _ := strings.Cut(value, "=")
		if name == "" || path == "" {
			return fmt.Errorf("want NAME=PATH, such as %s=./bin/%[1]s", tools.Names()[0])
		}
		path, err := tools.Override(name, path)
		*overrides = append(*overrides, override{name, path})
		return err
	})
}

// checkOverrides refuses a --program that would change nothing, as a misspelt one would.
func checkOverrides(overrides []override, scenarios []*scenario.Scenario) error {
	names := tools.Names()
	for _, sc := range scenarios {
		names = append(names, sc.ProgramNames()...)
	}
	slices.Sort(names)
	for _, o := range overrides {
		if !slices.ContainsFunc(names, func(name string) bool { return tools.Variable(name) == tools.Variable(o.name) }) {
			return fmt.Errorf("--program: %s", yamldoc.Unknown("program", o.name, slices.Compact(names)))
		}
	}
	return nil
}
