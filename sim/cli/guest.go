package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/netchurn/netchurn/internal/lab/guest"
)

func newGuestCommand() *cobra.Command {
	var o guest.Options
	cmd := &cobra.Command{
		Use:   "guest [flags] -- PROGRAM [ARG...]",
		Short: "Run a program, such as a Go test, on a guest kernel",
		Long: `Run a program as root in a QEMU guest, and exit with its status.

The guest sees the host's files, PATH and the NETCHURN_* variables. What the
program writes stays in the guest, unless it is in an --output, or is the
profiles and testdata of a Go test.`,
		Example: `  go test -exec "netchurn guest --" ./...`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Program, o.Args, o.Env = args[0], args[1:], guestEnvironment(os.Environ())
			o.Sources = moduleRoot()
			inputs, outputs := goTestFiles(o.Args)
			o.Named = existing(append(inputs, os.Getenv("NETCHURN_VECTORS")))
			o.Outputs = append(o.Outputs, outputs...)
			return runInGuest(cmd, o)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&o.Kernel, "kernel", guest.Auto, "the kernel to boot: auto, or the `PATH` of an image")
	addInputFlag(cmd, &o.Inputs)
	flags.StringArrayVar(&o.Outputs, "output", nil, "copy the file or folder at `PATH` back")
	return cmd
}

func addInputFlag(cmd *cobra.Command, inputs *[]string) {
	cmd.Flags().StringArrayVar(inputs, "input", nil, "copy the file or folder at `PATH` into the guest before it boots")
}

// runInGuest returns the program's exit status, or prints why the guest failed.
func runInGuest(cmd *cobra.Command, o guest.Options) error {
	o.Stdout, o.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	status, err := guest.Run(cmd.Context(), o)
	switch _, badPath := errors.AsType[*guest.PathError](err); {
	case badPath:
		return failWith(cmd, exitUsage, err)
	case errors.Is(err, context.Canceled):
		return failWith(cmd, exitInterrupted, err)
	case err != nil:
		return failWith(cmd, exitUnavailable, err)
	}
	return exitError(status)
}

func guestEnvironment(environ []string) []string {
	return slices.DeleteFunc(environ, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !strings.HasPrefix(name, "NETCHURN_") && name != "GODEBUG" && name != "GOTRACEBACK"
	})
}

func withoutKernelFlag(cmd *cobra.Command, args []string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, long := strings.CutPrefix(args[i], "--")
		flag := cmd.Flag(name)
		switch {
		case args[i] == "--":
			return append(kept, args[i:]...)
		case args[i] == "--kernel":
			i++
		case strings.HasPrefix(args[i], "--kernel="):
		case long && flag != nil && flag.NoOptDefVal == "" && i+1 < len(args):
			// The next word is this flag's value, whatever it looks like.
			kept = append(kept, args[i], args[i+1])
			i++
		default:
			kept = append(kept, args[i])
		}
	}
	return kept
}

func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
}

// moduleRoot is the nearest folder with a go.mod, if there is one.
func moduleRoot() []string {
	dir, err := syscall.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return []string{dir}
		}
	}
	return nil
}

// goTestFiles finds what a test binary reads and writes because of its flags.
func goTestFiles(args []string) (inputs, outputs []string) {
	flags := map[string]string{}
	for i, arg := range args {
		if flag, ok := strings.CutPrefix(arg, "-test."); ok {
			name, value, joined := strings.Cut(flag, "=")
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			flags[name] = value
		}
	}
	if len(flags) == 0 {
		return nil, nil
	}
	// Golden files, and the cases that property tests and fuzzing find.
	if guest.Writable("testdata") == nil {
		outputs = append(outputs, "testdata")
	}
	if _, ok := flags["artifacts"]; ok {
		outputs = append(outputs, filepath.Join(flags["outputdir"], "_artifacts"))
	}
	for _, name := range []string{"coverprofile", "cpuprofile", "memprofile", "blockprofile", "mutexprofile", "trace"} {
		if path := flags[name]; filepath.IsAbs(path) {
			outputs = append(outputs, path)
		} else if path != "" {
			outputs = append(outputs, filepath.Join(flags["outputdir"], path))
		}
	}
	for _, name := range []string{"gocoverdir", "fuzzcachedir", "testlogfile"} {
		if path := flags[name]; path != "" {
			inputs, outputs = append(inputs, path), append(outputs, path)
		}
	}
	return inputs, outputs
}
