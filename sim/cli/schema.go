package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/sim/internal/scenario/schema"
)

func newSchemaCommand(p program) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenarios, for completion in editors",
		Long: `Print the JSON Schema of scenarios. An editor that uses the YAML language
server finds it by a comment at the top of a scenario:

  # yaml-language-server: $schema=netchurn.schema.json`,
		Example:           "  netchurn schema > netchurn.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := setup{program: p}
			if err := s.prepare(); err != nil {
				return err
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", " ")
			return encoder.Encode(schema.Of(s.registry))
		},
	}
}
