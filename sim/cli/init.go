package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

//go:embed starter.yaml
var starter []byte

// networkStarter needs none of the built-in systems.
//
//go:embed starter-network.yaml
var networkStarter []byte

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
			if err := writeStarter(path, text); err != nil {
				return failWith(cmd, exitUsage, err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; run it with\n  sudo %s run --strict %s\n", path, report.Quote(p.name), report.Quote(path))
			return nil
		},
	}
}

func writeStarter(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and is left as it is", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
