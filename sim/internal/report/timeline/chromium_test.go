package timeline_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds each wait for the browser, so that a hang names what it waited for.
const patience = 2 * time.Minute

// chromium is a headless browser that is driven by the DevTools protocol over a pair of
// pipes. It has a network namespace of its own, so it can reach nothing but files.
type chromium struct {
	cmd      *exec.Cmd
	dir      string
	requests *os.File
	// gone is closed when the browser has closed its end of the pipe.
	gone chan struct{}

	// writing keeps each request whole. It is apart from mu, which the reader needs to
	// go on while a long request fills the pipe.
	writing sync.Mutex

	mu        sync.Mutex
	lastID    int
	replies   map[int]chan message
	listeners map[string]func(message)
}

// message is a reply if it has an ID, and otherwise an event.
type message struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *struct{ Message string }
}

type params map[string]any

// The tests share one browser, since starting it takes longer than any of them.
var (
	started       *chromium
	sharedBrowser = sync.OnceValues(func() (_ *chromium, err error) {
		started, err = startChromium()
		return started, err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if started != nil {
		if err := started.stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stop chromium:", err)
		}
	}
}

func startChromium() (*chromium, error) {
	dir, err := os.MkdirTemp("", "netchurn-chromium-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	answers, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()

	// Without the cache for going back, every page that is shown has a load event to wait for.
	cmd := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(dir, "profile"),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--no-startup-window", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-smooth-scrolling", "--disable-back-forward-cache")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Stderr, cmd.ExtraFiles = log, []*os.File{input, output}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, requests.Close(), answers.Close(), os.RemoveAll(dir))
	}
	c := &chromium{
		cmd: cmd, dir: dir, requests: requests, gone: make(chan struct{}),
		replies: map[int]chan message{}, listeners: map[string]func(message){},
	}
	go c.read(answers)
	return c, nil
}

// stop closes the pipe, which the browser takes as the order to quit.
func (c *chromium) stop() error {
	kill := time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() })
	defer kill.Stop()
	return errors.Join(c.requests.Close(), c.cmd.Wait(), os.RemoveAll(c.dir))
}

// read hands out the browser's messages, each of which ends with a zero byte.
func (c *chromium) read(answers *os.File) {
	defer close(c.gone)
	defer answers.Close()
	for reader := bufio.NewReader(answers); ; {
		data, err := reader.ReadBytes(0)
		var m message
		if err != nil || json.Unmarshal(data[:len(data)-1], &m) != nil {
			return
		}
		c.mu.Lock()
		reply, listener := c.replies[m.ID], c.listeners[m.SessionID]
		delete(c.replies, m.ID)
		c.mu.Unlock()
		if reply != nil {
			reply <- m
		} else if listener != nil {
			listener(m)
		}
	}
}

// listen passes a session's events to a function, which must not block.
func (c *chromium) listen(session string, listener func(message)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[session] = listener
}

// call runs a method in a tab's session, or in the browser if the session is empty.
func (c *chromium) call(session, method string, p params, result any) error {
	reply := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	request := params{"id": c.lastID, "method": method, "params": p}
	c.replies[c.lastID] = reply
	c.mu.Unlock()
	if session != "" {
		request["sessionId"] = session
	}
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	c.writing.Lock()
	_, err = c.requests.Write(append(data, 0))
	c.writing.Unlock()
	if err != nil {
		return fmt.Errorf("%s: %w", method, c.withLog(err))
	}
	m, err := c.await(reply)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", method, err)
	case m.Error != nil:
		return fmt.Errorf("%s: %s", method, m.Error.Message)
	case result == nil:
		return nil
	}
	return json.Unmarshal(m.Result, result)
}

func (c *chromium) await(messages <-chan message) (message, error) {
	select {
	case m := <-messages:
		return m, nil
	case <-c.gone:
		return message{}, c.withLog(errors.New("chromium has quit"))
	case <-time.After(patience):
		return message{}, c.withLog(context.DeadlineExceeded)
	}
}

func (c *chromium) withLog(err error) error {
	log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
	return fmt.Errorf("%w\n%s", err, log)
}
