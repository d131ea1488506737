package guest

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"time"
)

// attend is the host's side of the job's port, from boot to the program's exit.
func (m *machine) attend(ctx context.Context, o *Options) (int, error) {
	port := &watchedPort{file: m.ports[jobPort], patience: maxBoot}
	decoder := gob.NewDecoder(port)
	// Until the program starts there is nothing to save.
	disarm := context.AfterFunc(ctx, m.stop)
	defer func() { disarm() }()

	// One file that cannot be written must not cost the others.
	var lost error
	for {
		var msg message
		if err := decoder.Decode(&msg); err != nil {
			return 0, m.explain(ctx, err, port.patience)
		}
		var err error
		switch msg.Kind {
		case msgStarted:
			port.patience = cmp.Or(o.silence, maxSilence)
			disarm()
			disarm = context.AfterFunc(ctx, m.interrupt)
		case msgStdout:
			_, err = o.Stdout.Write(msg.Data)
		case msgStderr:
			_, err = o.Stderr.Write(msg.Data)
		case msgFile:
			if err := receiveFile(o.Outputs, msg); err != nil {
				lost = errors.Join(lost, fmt.Errorf("copy back %s: %w", msg.Path, err))
			}
		case msgFailure:
			return 0, fmt.Errorf("in the guest: %s", msg.Data)
		case msgExit:
			return msg.Status, lost
		}
		if err != nil {
			return 0, fmt.Errorf("pass on the guest's output: %w", err)
		}
	}
}

func (m *machine) interrupt() {
	_, _ = m.ports[jobPort].Write([]byte{0}) // If the guest is gone, attend finds out.
}

// explain ends a guest whose port failed, and says why.
func (m *machine) explain(ctx context.Context, err error, patience time.Duration) error {
	m.stop()
	console := m.console.String()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the guest hung: no heartbeat for %s; its console:\n%s", patience, cmp.Or(console, "(empty)"))
	case ctx.Err() != nil:
		return fmt.Errorf("run the guest: %w", ctx.Err())
	default:
		return fmt.Errorf("the guest stopped before its program ended (%w); its console:\n%s", err, cmp.Or(console, "(empty)"))
	}
}

// watchedPort fails a read that hears nothing for too long.
type watchedPort struct {
	file     *os.File
	patience time.Duration
}

func (w *watchedPort) Read(p []byte) (n int, err error) {
	// Waiting in parts means that time spent suspended costs only one of them.
	const parts = 4
	for range parts {
		if err := w.file.SetReadDeadline(time.Now().Add(w.patience / parts)); err != nil {
			return 0, err
		}
		if n, err = w.file.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return n, err
}
