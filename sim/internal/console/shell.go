package console

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// place is a namespace that can be entered.
type place struct {
	name  ref.Ref
	about string
	netns kernel.Netns
	// pins is the folder of its node's pinned maps.
	pins string
}

func (c *console) places() (places []place) {
	for _, n := range c.world.Nodes() {
		m := n.Machine()
		places = append(places, place{ref.Node(n.Name()), m.Addresses().IP.String(), m, m.PinDir()})
		for _, pod := range c.world.Pods() {
			if netns, ok := m.Sandbox(pod.Sandbox); ok && pod.Node == n.Name() {
				about := "not running"
				if pod.Running {
					about = cmp.Or(pod.IP, pod.IPv6).String()
				}
				if link, ok := m.Interface(pod.Sandbox); ok {
					about += ", behind " + link.Name
				}
				places = append(places, place{ref.Pod(pod.Name), about, netns, m.PinDir()})
			}
		}
	}
	return append(places, place{name: ref.Internet, about: cluster.InternetIP.String(), netns: c.world.Lab.Cluster.Internet()})
}

func (c *console) list() error {
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, p := range c.places() {
		fmt.Fprintf(w, "%s\t%s\tnsenter --net=/proc/%d/fd/%d\n", p.name, p.about, os.Getpid(), p.netns.FD())
	}
	return w.Flush()
}

// find takes a bare name too, and then a node before a pod.
func (c *console) find(name string) (place, error) {
	places := c.places()
	for _, want := range []ref.Ref{ref.Parse(name), ref.Node(name), ref.Pod(name)} {
		if i := slices.IndexFunc(places, func(p place) bool { return p.name == want }); i >= 0 {
			return places[i], nil
		}
	}
	var known []string
	for _, p := range places {
		known = append(known, p.name.String())
	}
	if name == "" {
		return place{}, fmt.Errorf("shell needs a place: %s", strings.Join(known, ", "))
	}
	return place{}, errors.New(yamldoc.Unknown("place", name, known))
}

func (c *console) shell(name, command string) error {
	p, err := c.find(name)
	if err != nil {
		return err
	}
	cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
	if command != "" {
		cmd.Args = append(cmd.Args, "-c", command)
	} else {
		fmt.Fprintf(c.out, "This shell has the network of %s, and the machine's own files. Leave it with exit.\n", p.name)
	}
	// Debian's bashrc overrides PS1, but shows debian_chroot.
	name = p.name.String()
	cmd.Env = append(os.Environ(), "PS1="+name+"# ", "debian_chroot="+name, "NETCHURN_PLACE="+name, "NETCHURN_PINS="+p.pins)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.in, c.out, c.out
	cmd.WaitDelay = time.Second
	// In a group of its own, it takes Ctrl-C without ending the cluster.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGHUP}
	terminal := int(c.in.Fd())
	if group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP); err == nil && group == unix.Getpgrp() {
		cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = true, terminal
		defer reclaimTerminal(terminal, group)
	}
	if err := p.netns.Do(cmd.Start); err != nil {
		return fmt.Errorf("start a shell in %s: %w", p.name, err)
	}
	return c.pumpDuring(cmd)
}

// pumpDuring carries packets until the command ends, and then hangs up on what it
// left in the background, which would keep the namespace alive.
func (c *console) pumpDuring(cmd *exec.Cmd) error {
	group := -cmd.Process.Pid
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	err := c.pumpUntil(func() bool {
		// There is no job control here to undo a Ctrl-Z.
		var stopped unix.Siginfo
		if unix.Waitid(unix.P_PID, cmd.Process.Pid, &stopped, unix.WSTOPPED|unix.WNOHANG, nil) == nil && stopped.Signo != 0 {
			_ = unix.Kill(group, unix.SIGCONT)
		}
		return len(ended) > 0
	})
	_ = unix.Kill(group, unix.SIGHUP) // The group is usually gone.
	if err != nil {
		_ = cmd.Process.Kill()
	}
	if status := <-ended; err == nil && !errors.Is(status, exec.ErrWaitDelay) {
		return status
	}
	return err
}

func reclaimTerminal(terminal, group int) {
	// A process in the background is stopped for this, unless it ignores the signal.
	signal.Ignore(unix.SIGTTOU)
	defer signal.Reset(unix.SIGTTOU)
	_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, group)
}
