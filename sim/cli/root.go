// Package cli is the netchurn command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
const exitInterrupted = exitError(128 + syscall.SIGINT)

// Main runs a command line, and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process at once, which leaves nothing behind either.
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitError](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintf(stderr, "netchurn: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
	return int(exitUsage)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "netchurn",
		Short: "Find and reproduce network control-plane bugs, judged by real packets",
		Long: `netchurn runs a cluster's control plane in virtual time over a real eBPF
datapath, under node churn, restarts and late events. The kernel's verdict on
real packets decides.

Exit status: 0 all passed; 1 a scenario failed, or the explorer found a failure;
2 bad input or usage; 3 this machine could run nothing.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newInitCommand(),
		newRunCommand(),
		newValidateCommand(),
		newExploreCommand(),
		newBugsCommand(),
		newDoctorCommand(),
		newSchemaCommand(),
		newGuestCommand(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// failWith prints an error, and returns the exit status.
func failWith(cmd *cobra.Command, status exitError, err error) error {
	fmt.Fprintln(cmd.ErrOrStderr(), "netchurn:", err)
	return status
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
