// Package cli is the netchurn command line. A program of your own gets every
// command, with your systems in it, from one call:
//
//	func main() { cli.Main(mysystem.System()) }
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
)

// Main runs the process's command line, and exits. The given systems join the
// built-in ones, or replace them if one sets sim.System.PodNetwork.
//
// Call Main first thing in main: with --kernel, the program is also the first
// process of the guest.
func Main(systems ...sim.System) {
	guest.Init()
	p := program{name: "netchurn", path: pathForSudo(os.Args[0]), systems: systems}
	_, p.mainFile, _, _ = runtime.Caller(1)
	if len(systems) > 0 {
		p.name = filepath.Base(os.Args[0])
	}
	os.Exit(p.execute(os.Args[1:], os.Stdout, os.Stderr))
}

// program is netchurn, or a user's binary with further systems.
type program struct {
	// name is what help and hints tell the user to type, and path what follows sudo.
	name, path string
	systems    []sim.System
	// mainFile is the source that called Main.
	mainFile string
}

func (p program) origin() evidence.Origin {
	return evidence.Origin{Systems: evidence.NamesOf(p.systems), MainFile: p.mainFile}
}

// execute runs a command line, and returns its exit status.
func (p program) execute(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process at once, which leaves nothing behind either.
	context.AfterFunc(ctx, stop)

	root := newRootCommand(p)
	root.SetArgs(args)
	out := &output{to: stdout}
	root.SetOut(out)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	status, printed := statusOf(err, out.err != nil)
	if out.err != nil {
		fmt.Fprintln(stderr, "netchurn: print the result:", out.err)
	} else if !printed {
		fmt.Fprintf(stderr, "netchurn: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
	}
	return int(status)
}

func newRootCommand(p program) *cobra.Command {
	root := &cobra.Command{
		Use:   p.name,
		Short: "Find and reproduce network control-plane bugs, judged by real packets",
		Long: `netchurn runs a cluster's control plane in virtual time over a real eBPF
datapath, under node churn, restarts and late events. The kernel's verdict on
real packets decides.

Exit status: 0 all passed; 1 a scenario failed, or the explorer found a failure;
2 bad input or usage, or output was lost; 3 something was not tested.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newInitCommand(p),
		newRunCommand(p),
		newValidateCommand(p),
		newExploreCommand(p),
		newBugsCommand(p),
		newDoctorCommand(),
		newToolsCommand(),
		newSchemaCommand(p),
		newGuestCommand(),
	)
	for _, cmd := range root.Commands() {
		cmd.Example = p.personalize(cmd.Example)
	}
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
