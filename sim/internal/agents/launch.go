package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Launch is how a process is started. The verbs start and restart can change it.
type Launch struct {
	Binary  *yamldoc.Value    `yaml:"binary" help:"A path, or the name of a program that netchurn builds or that is in PATH."`
	Args    []string          `yaml:"args" help:"They come before the flags."`
	Flags   map[string]string `yaml:"flags" help:"Each becomes --NAME=VALUE."`
	Env     map[string]string `yaml:"env"`
	Files   map[string]string `yaml:"files" help:"Text by its path on the node, written before each start."`
	Ready   Ready             `yaml:"ready" help:"When it has finished starting; once it watches something, if not given."`
	Periods Periods           `yaml:"periods"`
	Version []string          `yaml:"version" help:"The arguments that make it print its version and exit."`
	Exits   []string          `yaml:"exits" help:"Text that it prints when it exits on purpose, so as to be started anew."`

	// Path is the binary's. It is empty if this machine lacks the program.
	Path    string `yaml:"-"`
	missing error
}

// Ready holds the signs that a process has finished starting. All that are given must show.
type Ready struct {
	HTTP    string        `yaml:"http" help:"A URL on the node's loopback that answers 200."`
	Matches string        `yaml:"matches" help:"A regular expression that the answer must match."`
	File    string        `yaml:"file" help:"A file on the node that it writes or touches at each start."`
	Log     string        `yaml:"log" help:"Text that it prints."`
	Within  time.Duration `yaml:"within" help:"How long that may take; 30s if not given."`
}

// Periods are the timers of a process, which no evidence shows.
type Periods struct {
	Debounce time.Duration `yaml:"debounce" help:"How long it may sit on an event before it acts. Settling waits for that."`
	Retry    time.Duration `yaml:"retry" help:"How soon it repeats work that failed. Converging waits for that."`
	Sync     time.Duration `yaml:"sync" help:"How often it does all its work anew. Converging waits for that."`
	Shutdown time.Duration `yaml:"shutdown" help:"The time between SIGTERM and SIGKILL; 2s if not given."`
}

const maxPeriod = 10 * time.Minute

// Changed returns the launch with a step's fields laid over it.
func (l Launch) Changed(fields *yamldoc.Value, once bool) (*Launch, error) {
	if err := yamldoc.Update(fields, &l); err != nil {
		return nil, err
	}
	return &l, l.complete(fields, once)
}

// Missing returns why this machine cannot start the binary, with the remedy, or nil.
func (l *Launch) Missing() error { return l.missing }

func (l *Launch) complete(at *yamldoc.Value, once bool) error {
	l.Ready.Within, l.Periods.Shutdown = cmp.Or(l.Ready.Within, 30*time.Second), cmp.Or(l.Periods.Shutdown, 2*time.Second)
	for _, d := range []time.Duration{l.Ready.Within, l.Periods.Debounce, l.Periods.Retry, l.Periods.Sync, l.Periods.Shutdown} {
		if d < 0 || d > maxPeriod {
			return at.Errorf("%s is not a time that a run can wait for: the periods and within are from 0 to %s", d, maxPeriod)
		}
	}
	if slices.Contains(l.Exits, "") {
		return at.Errorf("exits: an empty text would excuse every exit; say allow: [agent-exit] for that")
	}
	for _, name := range slices.Sorted(maps.Keys(l.Flags)) {
		if strings.HasPrefix(name, "-") {
			return at.Errorf("write the flag %s without its dashes, or put it in args", name)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(l.Files)) {
		if err := checkNodePath(at, "files", path); err != nil {
			return err
		}
	}
	if err := cmp.Or(l.Ready.check(), l.checkPlaceholders(once)); err != nil {
		return at.Errorf("%v", err)
	}
	return l.findBinary(at)
}

// writableFolders are those of which a node has its own.
var writableFolders = []string{"/etc/", "/opt/", "/run/", "/tmp/", "/var/"}

func checkNodePath(at *yamldoc.Value, field, path string) error {
	if !slices.ContainsFunc(writableFolders, func(folder string) bool { return strings.HasPrefix(filepath.Clean(path), folder) }) {
		return at.Errorf("%s: %s is not under one of the node's own folders, %s", field, path, strings.Join(writableFolders, " "))
	}
	return nil
}

func (r Ready) check() error {
	if _, err := regexp.Compile(r.Matches); err != nil {
		return fmt.Errorf("ready: matches: %w", err)
	}
	switch {
	case r.File != "" && !filepath.IsAbs(r.File):
		return fmt.Errorf("ready: the file %s is on the node, so its path must be absolute", r.File)
	case r.HTTP == "" && r.Matches != "":
		return errors.New("ready: matches goes with http")
	case r.HTTP == "":
		return nil
	}
	if u, err := url.Parse(r.HTTP); err == nil && u.Scheme == "http" {
		if addr, err := netip.ParseAddr(u.Hostname()); err == nil && addr.IsLoopback() {
			return nil
		}
	}
	return fmt.Errorf("ready: want a URL on the loopback, such as http://127.0.0.1:8080/readyz, not %q", r.HTTP)
}
