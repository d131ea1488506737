// Package console lets a person look around the cluster of a failed run.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/world"
)

const help = `  ls                      nodes and pods, and how to enter them from another terminal
  tables [NODE] [TABLE]…  rows, as the kernel has them now
  get KIND[/NAME]         objects of the API store
  log PROCESS             what a real agent has printed; also: api PROCESS, kernel PROCESS
  shell PLACE [COMMAND]   a shell, or one command, in node/NAME, pod/NAME or internet
  continue                take this cluster down and go on (Ctrl-D)
  quit                    take it down and run no more scenarios
`

// ErrQuit means that no further scenario should run.
var ErrQuit = errors.New("quit")

// inputPollInterval is how long input can go unnoticed while no packet moves.
const inputPollInterval = 20 * time.Millisecond

type console struct {
	ctx   context.Context
	world *world.World
	in    *os.File
	out   io.Writer
}

// Open takes commands until the input ends or says to go on. Meanwhile packets
// move, taps and user-space ESP included, and a virtual control plane stands still.
func Open(ctx context.Context, w *world.World, in *os.File, out io.Writer) error {
	c := &console{ctx, w, in, out}
	if err := w.SyncUnderlay(); err != nil {
		return err
	}
	state := "with its control plane frozen"
	if len(w.Scenario.Agents) > 0 {
		state = "and its agents run on"
	}
	fmt.Fprintf(out, "\nThe cluster is alive, %s.\n%s", state, help)
	for {
		fmt.Fprint(out, "netchurn> ")
		line, err := c.readLine()
		if !c.onTerminal() || err != nil {
			fmt.Fprintln(out, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		command, rest := cutWord(line)
		switch command {
		case "continue", "c", "exit":
			return nil
		case "quit", "q":
			return ErrQuit
		}
		if err := c.do(command, rest); err != nil {
			fmt.Fprintln(out, err)
		}
	}
}

func cutWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimSpace(line), " ")
	return word, strings.TrimSpace(rest)
}

func (c *console) do(command, rest string) error {
	switch command {
	case "":
		return nil
	case "help", "?":
		_, err := fmt.Fprint(c.out, help)
		return err
	case "ls":
		return c.list()
	case "tables", "table", "dump":
		return c.tables(strings.Fields(rest))
	case "get":
		return c.get(ref.Parse(rest))
	case "log", "api", "kernel":
		return c.transcript(command, ref.Parse(rest))
	case "shell", "sh":
		return c.shell(cutWord(rest))
	}
	return errors.New(yamldoc.Unknown("command", command, []string{"ls", "tables", "get", "log", "api", "kernel", "shell", "continue", "quit", "help"}))
}

// readLine reads byte by byte, so that what follows is left for a shell.
func (c *console) readLine() (string, error) {
	var line []byte
	for {
		if err := c.pumpUntil(c.readable); err != nil {
			return "", err
		}
		var next [1]byte
		if _, err := c.in.Read(next[:]); err != nil && len(line) == 0 {
			return "", err
		} else if err != nil || next[0] == '\n' {
			return string(line), nil
		}
		line = append(line, next[0])
	}
}

func (c *console) readable() bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(c.in.Fd()), Events: unix.POLLIN}}, 0)
	return n > 0
}

func (c *console) onTerminal() bool {
	_, err := unix.IoctlGetTermios(int(c.in.Fd()), unix.TCGETS)
	return err == nil
}

func (c *console) pumpUntil(done func() bool) error {
	for c.ctx.Err() == nil && !done() {
		if _, err := c.world.Lab.Cluster.Pump(inputPollInterval); err != nil {
			return err
		}
	}
	return c.ctx.Err()
}

// orKind parses KIND/NAME, and takes a bare name to be of the given kind.
func orKind(word, kind string) ref.Ref {
	if r := ref.Parse(word); r.Name != "" {
		return r
	}
	return ref.Ref{Kind: kind, Name: word}
}

// tables leaves out the empty ones, unless they are asked for by name.
func (c *console) tables(words []string) error {
	known := c.world.Scenario.Language.TableNames()
	var nodes, tables []string
	for _, word := range words {
		if node := orKind(word, ref.KindNode); node.Kind == ref.KindNode && c.world.Node(node.Name) != nil {
			nodes = append(nodes, node.Name)
		} else if slices.Contains(known, word) {
			tables = append(tables, word)
		} else {
			for _, n := range c.world.Nodes() {
				known = append(known, ref.Node(n.Name()).String())
			}
			return errors.New(yamldoc.Unknown("node or table", word, known))
		}
	}
	return report.WriteTables(c.out, slices.DeleteFunc(c.world.Dump(), func(d result.Dump) bool {
		if nodes != nil && !slices.Contains(nodes, d.Node) {
			return true
		}
		return !slices.Contains(tables, d.Table) && (tables != nil || len(d.Rows) == 0 && d.Err == nil)
	}))
}

func (c *console) get(want ref.Ref) error {
	if language := c.world.Scenario.Language; language.Kinds[want.Kind] == nil {
		return errors.New(yamldoc.Unknown("kind", want.Kind, language.KindNames()))
	}
	found := yamldoc.NewMap()
	for _, o := range c.world.List(want.Kind) {
		if want.Name == "" || want.Name == o.Name {
			spec := yamldoc.EncodeSet(append(scenario.Pointers(o.Spec), &scenario.Metadata{Labels: o.Labels, Finalizers: o.Finalizers})...)
			status := yamldoc.EncodeSet(append(scenario.Pointers(o.Status), &struct{}{})...)
			found = found.With(o.Ref(), spec.With("status", status))
		}
	}
	if len(found.Entries) == 0 {
		return fmt.Errorf("there is no %s", want)
	}
	_, err := fmt.Fprint(c.out, found.Block())
	return err
}
