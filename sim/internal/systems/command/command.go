// Package command is the verb exec, which runs a user's program in a node or a pod.
package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/mention"
	"github.com/netchurn/netchurn/sim/internal/nodefiles"
)

// System has the verb, and nothing else.
func System() sim.System {
	const help = "Runs a program in a node or a pod, and checks its status and output. It runs as root, so trust a scenario file as you would a script."
	return sim.System{Name: "exec", Verbs: []sim.Verb{sim.NewVerb("exec", help, []string{seam.KindNode, seam.KindPod}, run)}}
}

type options struct {
	Command []string      `yaml:"command,required" help:"The program and its arguments, as a list. No shell reads it. ${pod/NAME} and ${node/NAME} stand for addresses, and with :6 for IPv6 ones."`
	Stdin   string        `yaml:"stdin"`
	Timeout time.Duration `yaml:"timeout" help:"In real time; 30s if not given."`
	Status  uint8         `yaml:"status,asserts" help:"The exit status that it must have; 0 if not given."`
	Stdout  []string      `yaml:"stdout,asserts" help:"Text that the standard output must contain."`
	Stderr  []string      `yaml:"stderr,asserts" help:"Text that the standard error must contain."`
	Lacks   []string      `yaml:"lacks,asserts" help:"Text that neither may contain."`
	Matches string        `yaml:"matches,asserts" help:"A regular expression that the standard output must match."`

	dir string
}

func (o *options) Validate(s sim.Settings) error {
	if len(o.Command) == 0 || o.Command[0] == "" {
		return errors.New("command needs a program")
	}
	if o.dir = s.Dir; strings.ContainsAny(o.Command[0], " \t\n") && o.Programs() == nil {
		return fmt.Errorf("command is a list, which no shell reads: write [%s]", strings.Join(strings.Fields(o.Command[0]), ", "))
	}
	if strings.Contains(strings.Join(o.Command, ""), "\x00") {
		return errors.New("a word of a command cannot hold a zero byte")
	}
	// The program is not kept, since it can be a thousand times the size of its text.
	if _, err := regexp.Compile(o.Matches); err != nil {
		return fmt.Errorf("matches: %w", err)
	}
	return nil
}

// NamedFiles are the words of the command that name files beside the scenario.
func (o *options) NamedFiles() (paths []string) {
	for _, word := range o.Command {
		path := filepath.Join(o.dir, word)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(word) {
			paths = append(paths, path)
		}
	}
	return paths
}

// UsedFiles are those that the command's words, its input and its scripts mention.
func (o *options) UsedFiles(dir string) []string {
	search := mention.From(dir)
	search.Arguments(o.Command...)
	search.Text(o.Stdin)
	return search.Paths
}

// Programs is what a guest needs besides.
func (o *options) Programs() []string {
	if program, err := spawn.Find(o.dir, o.Command[0]); err == nil {
		return []string{program}
	}
	return nil
}

func run(w sim.World, subject string, o options) (err error) {
	for _, texts := range []*[]string{&o.Command, &o.Stdout, &o.Stderr, &o.Lacks} {
		if *texts, err = withAddresses(w, *texts); err != nil {
			return err
		}
	}
	c := spawn.Command{Args: o.Command, Stdin: []byte(o.Stdin), Dir: o.dir, Timeout: cmp.Or(o.Timeout, spawn.DefaultTimeout)}
	// The node's own /tmp would hide ../x from a scenario that lies in the host's.
	c.Folders = o.UsedFiles(o.dir)
	if c.Path, err = spawn.Find(o.dir, o.Command[0]); err != nil {
		return err
	}
	kind, name, _ := strings.Cut(subject, "/")
	if pod := w.Pod(name); kind == seam.KindPod && pod != nil {
		name, c.Sandbox, c.Inside = pod.Node, pod.Sandbox, true
	}
	node := w.Node(name)
	if node == nil || c.Inside != (kind == seam.KindPod) {
		return fmt.Errorf("%s does not exist", subject)
	}
	files, err := nodefiles.Of(w, node)
	if err != nil {
		return err
	}
	machine, ok := node.Machine().(interface{ WithPeersOnLink(func() error) error })
	if !ok {
		return fmt.Errorf("a %T cannot run commands", node.Machine())
	}
	return machine.WithPeersOnLink(func() error { return o.judge(files, c) })
}

// judge runs the command, and holds its status and all of its output to the options.
func (o *options) judge(files *spawn.Files, c spawn.Command) error {
	stdout, stderr := newStream(slices.Concat(o.Stdout, o.Lacks)), newStream(slices.Concat(o.Stderr, o.Lacks))
	matcher, finish := matchStream(regexp.MustCompile(o.Matches))
	c.Stdout, c.Stderr = io.MultiWriter(stdout, matcher), stderr
	result, err := files.Run(c)
	matched, output := finish(), stdout.show("stdout")+stderr.show("stderr")
	if errors.Is(err, spawn.ErrTimeout) {
		return &sim.Mismatch{Want: fmt.Sprintf("exit status %d", o.Status), Got: err.Error() + output}
	} else if err != nil {
		return err
	}
	if want := o.unmet(result.Status, stdout, stderr, matched); want != "" {
		return &sim.Mismatch{Want: want, Got: fmt.Sprintf("exit status %d%s", result.Status, output)}
	}
	return nil
}

var addressPattern = regexp.MustCompile(`\$\{((?:pod|node)/[\w.-]+|internet)(:6)?\}`)

// NamedAddresses returns the addresses that the step fills in.
func (o *options) NamedAddresses() (addresses []sim.Address) {
	for _, text := range slices.Concat(o.Command, o.Stdout, o.Stderr, o.Lacks) {
		for _, parts := range addressPattern.FindAllStringSubmatch(text, -1) {
			addresses = append(addresses, sim.Address(parts[1]))
		}
	}
	return addresses
}

func withAddresses(w sim.World, texts []string) (filled []string, err error) {
	for _, text := range texts {
		filled = append(filled, addressPattern.ReplaceAllStringFunc(text, func(ref string) string {
			parts, family := addressPattern.FindStringSubmatch(ref), 4
			if parts[2] != "" {
				family = 6
			}
			addr, unresolved := w.Resolve(sim.Address(parts[1]), family)
			err = cmp.Or(err, unresolved)
			return addr.String()
		}))
	}
	return filled, err
}

// unmet describes the first wish that the result does not meet.
func (o *options) unmet(status int, stdout, stderr *stream, matched bool) string {
	if status != int(o.Status) {
		return fmt.Sprintf("exit status %d", o.Status)
	}
	for _, text := range o.Stdout {
		if !stdout.found[text] {
			return fmt.Sprintf("%q in stdout", text)
		}
	}
	for _, text := range o.Stderr {
		if !stderr.found[text] {
			return fmt.Sprintf("%q in stderr", text)
		}
	}
	for _, text := range o.Lacks {
		if stdout.found[text] || stderr.found[text] {
			return fmt.Sprintf("no %q in the output", text)
		}
	}
	if !matched {
		return "stdout that matches " + o.Matches
	}
	return ""
}
