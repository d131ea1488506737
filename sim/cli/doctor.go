package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab/guest"
)

func newDoctorCommand() *cobra.Command {
	var overrides []override
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine can run, and the remedy for what it cannot",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return doctor(cmd, overrides) },
	}
	addProgramFlag(cmd, &overrides)
	return cmd
}

func doctor(cmd *cobra.Command, overrides []override) error {
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "kernel\t%s\t\n", features.Release())
	privileges := features.Privileges()
	if privileges != nil {
		fmt.Fprintf(w, "namespaces, BPF\tno\t%v\n", privileges)
	} else {
		fmt.Fprint(w, "namespaces, BPF\tyes\t\n")
		for _, name := range features.Names() {
			switch err := features.Check(name); {
			case err == nil:
				fmt.Fprintf(w, "%s\tyes\t\n", name)
			case name == "esp":
				fmt.Fprintf(w, "%s\tno\t%v; the user-space engine stands in, and --kernel auto has the real one\n", name, err)
			default:
				fmt.Fprintf(w, "%s\tno\t%v; use --kernel auto\n", name, err)
			}
		}
	}
	if status, err := guest.Status(); err != nil {
		fmt.Fprintf(w, "--kernel auto\tno\t%v\n", err)
	} else {
		fmt.Fprintf(w, "--kernel auto\tyes\t%s\n", status)
	}
	reportAgentNeeds(cmd.Context(), w, overrides)
	_ = w.Flush() // The command's output keeps the error.
	if privileges != nil {
		return exitUnavailable
	}
	return nil
}
