package kubeapi

import (
	"fmt"
	"strings"
	"sync"

	"github.com/netchurn/netchurn/internal/lab/spawn"
)

// logLines is how much of a log an error shows.
const logLines = 15

// A process is etcd or kube-apiserver, with the end of its log.
type process struct {
	name   string
	daemon *spawn.Daemon

	mu    sync.Mutex
	lines []string
}

func startProcess(island *spawn.Files, name string, command spawn.DaemonCommand) (_ *process, err error) {
	p := &process{name: name}
	// The environment is not inherited, since etcd would take settings from it.
	command.Args, command.Env, command.OnLine = append([]string{name}, command.Args...), []string{"PATH=/usr/bin:/bin"}, p.record
	if p.daemon, err = island.StartDaemon(command); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

func (p *process) record(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines[max(0, len(p.lines)-logLines+1):], line)
}

// log describes the end of the log, for an error.
func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.lines) == 0 {
		return p.name + " has logged nothing"
	}
	return "the log of " + p.name + " ends:\n  " + strings.Join(p.lines, "\n  ")
}

// exited returns nil while the process runs.
func (p *process) exited() error {
	select {
	case <-p.daemon.Exited():
		return fmt.Errorf("%s exited with status %d; %s", p.name, p.daemon.Status(), p.log())
	default:
		return nil
	}
}
