package simtest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/console"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// These are the exit statuses of netchurn run, but for statusOfTest, which leaves the status to the test.
const (
	statusOfTest = iota - 1
	statusPassed
	statusFailed
	statusUsage
	statusUnavailable
	statusInterrupted = 128 + int(syscall.SIGINT)
)

// runCommand is netchurn run for one scenario, inside a test. It cannot call package cli, whose
// modules every user of this package would then have to require.
type runCommand struct {
	*config
	request *evidence.Request

	file, esp, kernel, out, junit string
	inputs                        []string
	json, verbose, pause          bool
}

// parse reads the scenario's file and then flags. Their paths start from where the script was run.
func (r *runCommand) parse(args []string) error {
	if len(args) == 0 {
		return errors.New("reproduce.sh gave the test no scenario")
	}
	path := func(value string) string {
		if filepath.IsAbs(value) || value == "" {
			return value
		}
		return filepath.Join(r.request.From, value)
	}
	flags := flag.NewFlagSet("reproduce.sh", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	each := func(name string, take func(value string)) {
		flags.Func(name, "", func(value string) error { take(value); return nil })
	}
	r.file, r.bugs, r.seed = args[0], seam.Bugs{}, flags.Uint64("seed", 0, "")
	each("bug", func(value string) { Bugs(strings.Split(value, ",")...)(r.config) })
	each("out", func(value string) { r.out = path(value) })
	each("junit", func(value string) { r.junit = path(value) })
	each("input", func(value string) { r.inputs = append(r.inputs, path(value)) })
	each("kernel", func(value string) {
		if r.kernel = value; value != guest.Auto {
			r.kernel = path(value)
		}
	})
	flags.Func("program", "", func(value string) error {
		name, file, _ := strings.Cut(value, "=")
		if name == "" || file == "" {
			return errors.New("want NAME=PATH")
		}
		_, err := tools.Override(name, path(file))
		return err
	})
	flags.StringVar(&r.esp, "esp", "", "")
	flags.Func("replays", "", func(value string) (err error) {
		if r.replays, err = strconv.Atoi(value); err != nil || r.replays < 1 {
			return errors.New("want 1 or more; --no-cause replays nothing")
		}
		return nil
	})
	flags.DurationVar(&r.patience, "patience", 0, "")
	for name, on := range map[string]*bool{"strict": &r.strict, "json": &r.json, "v": &r.verbose, "verbose": &r.verbose, "break": &r.pause, "no-cause": &r.noCause, "no-skip": new(bool)} {
		flags.BoolVar(on, name, false, "")
	}
	err, needsScenario := flags.Parse(args[1:]), ""
	flags.Visit(func(f *flag.Flag) {
		if !slices.Contains([]string{"kernel", "input", "program"}, f.Name) {
			needsScenario = f.Name
		}
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w; reproduce.sh takes the flags of netchurn run", err)
	case flags.NArg() > 0:
		return fmt.Errorf("%s: the script of a test takes flags, and no further scenario", flags.Arg(0))
	case r.request.WholeTest && needsScenario != "":
		return fmt.Errorf("--%s: this script runs all of %s, since the scenario alone does not fail so, and takes only --kernel, --input and --program", needsScenario, r.call.Name)
	case r.patience < 0:
		return fmt.Errorf("--patience %s: a time to wait cannot be negative", r.patience)
	case !slices.Contains([]xfrm.Engine{xfrm.None, xfrm.Kernel, xfrm.Software}, xfrm.Engine(r.esp)):
		return fmt.Errorf("--esp is kernel or software, not %q", r.esp)
	case r.pause && r.kernel != "":
		return errors.New("--break cannot be used with --kernel, since the guest has no shell and no terminal; use --out")
	}
	return nil
}

func (r *runCommand) execute(ctx context.Context, args []string) (status int, err error) {
	if err := r.parse(args); err != nil {
		return statusUsage, err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	if r.kernel != "" && !guest.Inside() {
		return r.inGuest(ctx)
	}
	if err := features.Privileges(); err != nil {
		return statusUnavailable, err
	}
	if r.request.WholeTest {
		return statusOfTest, nil
	}
	return r.play(ctx)
}

// inGuest starts the test again in a guest, where it comes to this call anew.
func (r *runCommand) inGuest(ctx context.Context) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return statusUnavailable, fmt.Errorf("find this program: %w", err)
	}
	status, err := guest.Run(ctx, guest.Options{
		Kernel: r.kernel, Program: self, Args: os.Args[1:], Env: append(os.Environ(), report.KernelVariable+"="+r.kernel), Dir: evidence.StartFolder,
		Inputs: r.inputs, Named: []string{filepath.Dir(r.file)}, Stdout: os.Stdout, Stderr: os.Stderr,
		Outputs: slices.DeleteFunc([]string{r.request.StatusFile, r.out, r.junit}, func(path string) bool { return path == "" }),
	})
	if err != nil {
		return statusUnavailable, err
	}
	written, err := os.ReadFile(r.request.StatusFile)
	switch {
	case len(written) > 0:
		_, err = fmt.Sscan(string(written), &status)
	case !r.request.WholeTest:
		return statusUnavailable, errors.Join(errors.New("in the guest, the test ended before it played the scenario"), err)
	}
	return status, err
}

func (r *runCommand) play(ctx context.Context) (int, error) {
	esp, err := xfrm.Engine(r.esp).Resolve()
	if err != nil {
		return statusUnavailable, fmt.Errorf("%w; use --esp software, or --kernel auto", err)
	}
	if err := errors.Join(r.origin().CheckSystems(), r.register(systems.With(xfrm.Engine(r.esp)))); err != nil {
		return statusUsage, err
	}
	scenarios, err := r.registry.Load(r.file)
	if err != nil {
		return statusUsage, err
	}
	run := r.newRun(scenarios[0], r.bugs)
	run.Scenario.Seed, run.ESP, run.ForcedESP = *r.seed, string(esp), r.esp != ""
	run.Again = r.origin().Again(run)
	if err := run.Scenario.Unmet(); err != nil {
		run.Outcome, run.Skipped = result.Skip, err.Error()
		return statusUnavailable, r.tell(run)
	}
	options := r.capturing(r.bugs)
	options.Provenance = r.out != ""
	if r.verbose {
		options.OnEvent = report.Logger(os.Stderr)
	}
	paused := false
	run.Result = runner.Execute(ctx, run.Scenario, options, func(live *runner.Run, played result.Result) {
		if paused = r.pause && played.Failure != nil && ctx.Err() == nil; paused {
			run.Result = played
			r.findCause(ctx, run)
			err = errors.Join(r.tell(run), r.lookAround(ctx, live))
		}
	})
	if !paused && ctx.Err() == nil {
		r.findCause(ctx, run)
		err = r.tell(run)
	}
	switch {
	case ctx.Err() != nil:
		return statusInterrupted, err
	case run.Outcome == result.Skip, run.Failure != nil && run.Failure.MachineFault:
		return statusUnavailable, err
	case run.Outcome != result.Pass && run.Outcome != result.Known:
		return statusFailed, err
	case err != nil:
		return statusUsage, err
	}
	return statusPassed, nil
}

func (r *runCommand) lookAround(ctx context.Context, live *runner.Run) error {
	out := os.Stdout
	if r.json {
		out = os.Stderr
	}
	if err := console.Open(ctx, live.World(), os.Stdin, out); err != nil && !errors.Is(err, console.ErrQuit) {
		return fmt.Errorf("--break: %w", err)
	}
	return nil
}

// tell sends the result wherever the flags ask for it.
func (r *runCommand) tell(run *report.Run) error {
	write := run.WriteText
	if r.json {
		write = run.WriteJSON
	}
	return errors.Join(r.writeFolder(run), r.writeJUnit(run), write(os.Stdout))
}

func (r *runCommand) writeFolder(run *report.Run) error {
	if r.out == "" {
		return nil
	}
	folder, err := evidence.Open(r.out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	folder.Origin = r.origin()
	return errors.Join(folder.Add(run), folder.Close())
}

func (r *runCommand) writeJUnit(run *report.Run) error {
	if r.junit == "" {
		return nil
	}
	junit, err := report.OpenJUnit(r.junit)
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	junit.Add(run)
	return junit.Close()
}
