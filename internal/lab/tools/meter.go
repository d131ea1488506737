package tools

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A meter reads what go build -v prints, and shows how far one program has come. On a
// terminal it rewrites one line each second. Elsewhere it adds a line now and then.
type meter struct {
	out      io.Writer
	label    string
	terminal bool
	began    time.Time
	stopped  chan struct{}
	ticking  sync.WaitGroup

	mu                  sync.Mutex
	unfinished          string
	downloads, packages int
	others              []string
	// lineOpen says that the terminal's cursor is at the end of a line of the meter's.
	lineOpen bool
}

func newMeter(out io.Writer, label string) *meter {
	m := &meter{out: out, label: label, began: time.Now(), stopped: make(chan struct{})}
	if file, ok := out.(*os.File); ok {
		_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
		m.terminal = err == nil
	}
	return m
}

func (m *meter) Write(data []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lines := strings.Split(m.unfinished+string(data), "\n")
	m.unfinished = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		switch {
		case strings.HasPrefix(line, "go: downloading "):
			m.downloads++
		case line != "" && !strings.ContainsAny(line, " \t:"):
			m.packages++
		default:
			m.others = append(m.others, line)
		}
	}
	return len(data), nil
}

// messages returns the last lines that were not progress, which are go's errors.
func (m *meter) messages() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.TrimSpace(strings.Join(m.others[max(0, len(m.others)-20):], "\n") + "\n" + m.unfinished)
}

// start shows progress until stop or finish.
func (m *meter) start() {
	m.say("building")
	period := 20 * time.Second
	if m.terminal {
		period = time.Second
	}
	m.ticking.Go(func() {
		for {
			select {
			case <-m.stopped:
				return
			case <-time.After(period):
				m.say(m.counts() + ", " + m.elapsed())
			}
		}
	})
}

func (m *meter) counts() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.packages == 0 && m.downloads > 0 {
		return fmt.Sprintf("downloading module %d", m.downloads)
	}
	return fmt.Sprintf("%d packages compiled", m.packages)
}

func (m *meter) elapsed() string { return time.Since(m.began).Round(time.Second).String() }

func (m *meter) say(state string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lineOpen = m.terminal; m.terminal {
		fmt.Fprintf(m.out, "\r\x1b[K%s: %s", m.label, state)
	} else {
		fmt.Fprintf(m.out, "%s: %s\n", m.label, state)
	}
}

// finish shows the last state, which stays on the screen.
func (m *meter) finish(state string) {
	m.stopTicking()
	m.say(state + " in " + m.elapsed())
}

// stop ends the meter's output with a whole line.
func (m *meter) stop() {
	m.stopTicking()
	if m.lineOpen {
		fmt.Fprintln(m.out)
	}
}

func (m *meter) stopTicking() {
	select {
	case <-m.stopped:
	default:
		close(m.stopped)
	}
	m.ticking.Wait()
}
