package cli

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

//go:embed starter.yaml
var starter string

// networkStarter needs none of the built-in systems.
//
//go:embed starter-network.yaml
var networkStarter string

func newInitCommand(p program) *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented starter scenario",
		Long:  "Write starter.yaml into DIR, or into the working folder. A file that is there already is never replaced.",
		Example: `  netchurn init scenarios
  sudo netchurn run --strict scenarios`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := filepath.Join(append(args, "starter.yaml")...)
			text := starter
			if systems.HasPodNetwork(p.systems) {
				text = networkStarter
			}
			if err := writeStarter(path, strings.ReplaceAll(text, "sudo netchurn ", "sudo "+report.OneLine(report.Quote(p.path))+" ")); err != nil {
				return failWith(cmd, exitUsage, err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; run it with\n  sudo %s run --strict %s\n", path, report.Quote(p.path), report.Quote(path))
			return nil
		},
	}
}

func writeStarter(path, text string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already, and is left as it is", path)
	}
	return userfile.Write(path, 0o666, userfile.Text(text))
}
