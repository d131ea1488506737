package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newValidateCommand(p program) *cobra.Command {
	s := setup{program: p}
	cmd := &cobra.Command{
		Use:               "validate PATH...",
		Short:             "Check scenario files, without root",
		Args:              needsPaths,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, paths []string) error {
			scenarios, err := s.load(cmd, paths)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "ok: %s\n", plural(len(scenarios), "scenario"))
			}
			return err
		},
	}
	addProgramFlag(cmd, &s.overrides)
	return cmd
}
